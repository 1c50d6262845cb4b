#include "mgl/sched/homes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace MGL::detail {
namespace {

constexpr unsigned runs_before_settling = 2;
constexpr double first_weight = 64;  // and twice as much after each move
constexpr unsigned most_doublings = 6;
constexpr std::size_t most_homes = 1 << 14;  // for one buffer

const Use* largest_output(const Work& work) {
  const Use* largest = nullptr;
  work.for_each_use([&](const Use& use) {
    if (!use.writes() || use.storage->closed) return;
    if (largest == nullptr || use.largest() > largest->largest()) largest = &use;
  });
  return largest;
}

}  // namespace

std::optional<Attachment> attachment_of(const Work& work) {
  const Use* output = largest_output(work);
  if (output == nullptr) return std::nullopt;
  const auto found = output->storage->homes.find(output->bytes.begin);
  if (found == output->storage->homes.end() || found->second.runs < runs_before_settling)
    return std::nullopt;
  const auto& [device, runs, moves, regrets] = found->second;
  return Attachment{device,
                    std::ldexp(first_weight, static_cast<int>(std::min(moves, most_doublings))) /
                        std::pow(1.0 + regrets, 2)};
}

void note_residence(const Job& job, DeviceIndex device) {
  const Use* output = largest_output(job.work);
  if (output == nullptr) return;
  auto& homes = output->storage->homes;
  if (homes.size() >= most_homes) homes.clear();
  Storage::Home& home = homes[output->bytes.begin];
  const bool stays = std::exchange(home.device, device) == device;
  if (!stays && home.runs >= runs_before_settling) ++home.moves;
  home.runs = std::min(home.runs + 1, runs_before_settling);
  home.regrets = stays && job.dispatch.would_leave ? home.regrets + 1 : 0;
}

}  // namespace MGL::detail
