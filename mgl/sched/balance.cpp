#include "mgl/sched/spread.hpp"

#include <algorithm>

namespace MGL::detail {
namespace {

constexpr double fading = 0.95;
constexpr double least_frequency = 0.02;
constexpr std::size_t most_members = 16;

}  // namespace

void Spread::join(const std::shared_ptr<Spread>& spread, const Work& work) {
  work.for_each_divided([&](const Use& use) {
    if (use.storage->spread == spread) return;
    use.storage->spread = spread;
    spread->data.push_back({use.storage, static_cast<double>(use.bytes.size())});
    spread->must_review = true;
  });
}

void Spread::note_written(const Work& work) {
  work.for_each_divided([&](const Use& use) {
    if (!use.writes()) return;
    for (Data& each : data) each.written |= each.storage.lock() == use.storage;
  });
}

void Spread::add_member(const Booking& booking) {
  for (Member& member : members) member.frequency *= fading;
  std::erase_if(members, [](const auto& member) { return member.frequency < least_frequency; });
  auto found = std::ranges::find(members, booking.model, &Member::model);
  if (found == members.end()) {
    if (members.size() == most_members) {
      members.erase(std::ranges::min_element(members, {}, &Member::frequency));
    }
    found = members.insert(members.end(), {booking.model, 0, 0});
    must_review = true;
  }
  found->items = booking.items;
  found->frequency += 1;
}

}  // namespace MGL::detail
