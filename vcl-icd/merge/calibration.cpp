#include "vcl-icd/merge/calibration.hpp"

#include "common/text.hpp"
#include "vcl-icd/merge/helper_kernels.hpp"
#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/session/client_cache.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::merge {
namespace {

using namespace icd;

/// One model's calibration, in a context of its own.
class Trial {
 public:
  explicit Trial(const std::shared_ptr<Device>& device)
      : device_(*device),
        context_(std::make_shared<Context>(
            std::vector<cl_context_properties>{CL_CONTEXT_PINNED_VCL, CL_TRUE}, nullptr)) {
    context_->add({device});
    program_ = OwnProgram::start(context_->binding(device_), calibration_source);
  }

  /// In work-items for each nanosecond. Launches grow until one is long enough to tell.
  [[nodiscard]] double speed() const {
    constexpr std::uint64_t long_enough = 2'000'000;  // nanoseconds, by the device's clock
    constexpr std::uint64_t too_long = 50'000'000;    // by ours
    program_->built->await();
    require(program_->result.executable != nullptr, program_->result.error);
    const auto queue = std::make_shared<Queue>(*context_, device_, CL_QUEUE_PROFILING_ENABLE,
                                               std::vector<cl_queue_properties>());
    const std::uint64_t units = std::max(1U, device_.fact<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
    time_launch(*queue, units);  // which wakes the device, and has a driver compile the kernel
    for (std::uint64_t groups = units;; groups *= 4) {
      const std::uint64_t start = clock_now();
      const std::uint64_t time = time_launch(*queue, groups);
      if (time < long_enough && clock_now() - start < too_long && groups < units << 16) continue;
      return static_cast<double>(groups * group_size()) / static_cast<double>(time + 1);
    }
  }

 private:
  [[nodiscard]] std::uint64_t group_size() const {
    return std::min<std::uint64_t>(
        64, program_->result.executable->built.kernels.at(0).work_group_size);
  }

  std::uint64_t time_launch(Queue& queue, std::uint64_t groups) const {
    const std::shared_ptr<Executable>& executable = program_->result.executable;
    const auto out = make_scratch(*context_, sizeof(cl_float));
    const Launch launch{.global = {groups * group_size(), 1, 1}, .local = {group_size(), 1, 1}};
    const CommandRef command = queue.enqueue(
        LaunchRequest{executable, launch, {View{}}, Footprint::writing({out, out->whole()})}, {},
        {.observed = true, .timed = true}, {});
    command->await();
    require(!command->failed(), command->status);
    return command->end_time - command->start_time;
  }

  Device& device_;
  std::shared_ptr<Context> context_;
  std::shared_ptr<const OwnProgram> program_;
};

std::string cache_key(const std::string& model) { return calibration_source + model; }

/// A model that cannot be timed is left out.
std::map<std::string, double> speeds_of(
    const std::map<std::string, std::shared_ptr<Device>>& models) {
  std::map<std::string, double> speeds;
  std::map<std::string, Trial> trials;
  for (const auto& entry : models) {
    const auto known =
        text::to_number<double>(analysis_cache().find(cache_key(entry.first)).value_or(""));
    if (known > 0) speeds[entry.first] = *known;
    if (!speeds.contains(entry.first)) attempt([&] { trials.emplace(entry.first, entry.second); });
  }
  for (const auto& entry : trials) {
    attempt([&] {
      const double speed = entry.second.speed();
      speeds[entry.first] = speed;
      analysis_cache().store(cache_key(entry.first), fmt::format("{}", speed));
    });
  }
  return speeds;
}

}  // namespace

void rank_members(Device& merged) {
  static const Device* ranked = nullptr;
  if (std::exchange(ranked, &merged) == &merged) return;
  std::map<std::string, std::shared_ptr<Device>> models;
  for (const auto& member : merged.members) models.try_emplace(member->model(), member);
  if (models.size() == 1) return;

  std::map<std::string, double> speeds = speeds_of(models);
  if (speeds.empty()) return;
  const auto [slowest, fastest] = std::ranges::minmax(speeds | std::views::values);
  for (const auto& member : merged.members) {
    member->speed = speeds.try_emplace(member->model(), slowest).first->second / fastest;
  }
  // Members of equal speed keep their order.
  std::multimap<double, std::shared_ptr<Device>, std::greater<>> by_speed;
  for (const auto& member : merged.members) by_speed.emplace(member->speed, member);
  std::ranges::copy(by_speed | std::views::values, merged.members.begin());
}

}  // namespace vcl::merge
