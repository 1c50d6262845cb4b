#include "vcl-icd/merge/calibration.hpp"

#include "common/text.hpp"
#include "vcl-icd/merge/helper_kernels.hpp"
#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::merge {
namespace {

using namespace icd;

/// One model's calibration, in a context of its own.
class Trial {
 public:
  explicit Trial(const std::shared_ptr<Device>& device)
      : device_(*device),
        context_(std::make_shared<Context>(std::vector<cl_context_properties>(), nullptr)) {
    context_->add({device});
    program_ = OwnProgram::start(context_->members(device_), calibration_source);
  }

  // The first launch wakes the device, and has a driver compile the kernel.
  void launch() {
    program_->built->await();
    const std::shared_ptr<Executable> executable = program_->result.executable;
    require(executable != nullptr, program_->result.error);
    const auto queue = std::make_shared<Queue>(*context_, device_, CL_QUEUE_PROFILING_ENABLE,
                                               std::vector<cl_queue_properties>());
    const auto out = std::make_shared<Memory>(
        *context_, Memory::Description{CL_MEM_READ_WRITE, {}, sizeof(cl_float)}, nullptr);
    const Launch launch{.program = executable->id, .global = {items(), 1, 1}};
    for (int round = 0; round < 2; ++round) {
      last_ = queue->enqueue(
          LaunchRequest{executable, launch, {View{}}, Footprint::writing({out, out->whole()})}, {},
          {.observed = true, .timed = true}, {});
    }
    last_->want();
  }

  /// In work-items for each nanosecond.
  [[nodiscard]] double speed() const {
    require(last_ != nullptr, CL_BUILD_PROGRAM_FAILURE);
    last_->await();
    require(!last_->failed(), last_->status);
    return static_cast<double>(items()) /
           static_cast<double>(1 + last_->end_time - last_->start_time);
  }

 private:
  [[nodiscard]] std::uint64_t items() const {
    return std::uint64_t{512} * std::max(1U, device_.fact<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
  }

  Device& device_;
  std::shared_ptr<Context> context_;
  std::shared_ptr<const OwnProgram> program_;
  CommandRef last_;
};

std::string cache_key(const std::string& model) { return calibration_source + model; }

/// A model that cannot be timed is left out.
std::map<std::string, double> speeds_of(
    const std::map<std::string, std::shared_ptr<Device>>& models) {
  std::map<std::string, double> speeds;
  std::map<std::string, Trial> trials;
  for (const auto& entry : models) {
    const auto known =
        text::to_number<double>(client_cache().find(cache_key(entry.first)).value_or(""));
    if (known > 0) speeds[entry.first] = *known;
    if (!speeds.contains(entry.first)) attempt([&] { trials.emplace(entry.first, entry.second); });
  }
  for (auto& entry : trials) attempt([&] { entry.second.launch(); });
  for (const auto& entry : trials) {
    attempt([&] {
      const double speed = entry.second.speed();
      speeds[entry.first] = speed;
      client_cache().store(cache_key(entry.first), fmt::format("{}", speed));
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
  std::ranges::stable_sort(merged.members, std::greater(), &Device::speed);
}

}  // namespace vcl::merge
