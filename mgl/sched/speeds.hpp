#pragma once

#include <mgl/device.hpp>

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/sched/curve.hpp"
#include "mgl/sched/speeds_file.hpp"

namespace MGL::detail {

/// The work-items of one part of all the kernels of `work`, times its weight.
double items_of(const Work& work, std::size_t part);

/// One of 64 bits, chosen by the magnitudes of the integer arguments. These often count a kernel's
/// loops, so times measured with some say little about others.
std::uint64_t variant_of(const Work& work);

/// What is known of one kernel, or of the kernels of one task together.
struct KernelModel {
  struct OnDevice {
    Curve curve;
    double measured_at = 0;
  };

  std::uint64_t digest = 0;
  std::uint64_t variants = 0;           ///< Those that have been measured,
  std::uint64_t recalled_variants = 0;  ///< and those of the last run.
  double total_seconds = 0;             ///< Of this run.
  double measured_at = 0;
  std::vector<OnDevice> devices;  // by table_index
  std::vector<Curve> kinds;
};

/// How long kernels take on each device. What a device has not measured itself is taken from its
/// kind, then from another kind by nominal speed, then from nominal speed alone. A device may be
/// `on_host`. Not thread-safe.
class Speeds {
 public:
  explicit Speeds(SavedSpeeds saved = {});

  /// The next index.
  void add_device(const DeviceInfo& device);
  /// Devices of one kind are the same model under the same driver.
  [[nodiscard]] std::size_t kind_of(DeviceIndex device) const {
    return kinds_[table_index(device)];
  }

  /// It lives as long as this.
  KernelModel& model_of(const Work& work);

  [[nodiscard]] Prediction predict(KernelModel& model, DeviceIndex device, double items) const;
  [[nodiscard]] double nominal(DeviceIndex device, double items) const {
    return items * known_kinds_[kind_of(device)].seconds_per_item;
  }
  /// For comparing devices when no kernel is named: the seconds of one work-item of the kernel that
  /// has run longest, or else the nominal ones.
  [[nodiscard]] double usual(DeviceIndex device);
  [[nodiscard]] static bool knows(const KernelModel& model, std::uint64_t variant) {
    return ((model.variants | model.recalled_variants) & variant) != 0;
  }
  /// How many runs the device itself has reported.
  [[nodiscard]] static std::size_t runs(const KernelModel& model, DeviceIndex device) {
    const std::size_t index = table_index(device);
    return index < model.devices.size() ? model.devices[index].curve.samples() : 0;
  }

  /// Returns whether predictions have changed enough to plan again.
  bool record(KernelModel& model, std::uint64_t variant, DeviceIndex device, Curve::Point sample,
              double now);

  /// Adds what this run has measured.
  void write_to(SavedSpeeds& update, std::int64_t time) const;

 private:
  struct Kind {
    std::uint64_t digest;
    double seconds_per_item;
  };

  void add_kind(const Kind& kind);
  void grow(KernelModel& model) const;

  SavedSpeeds saved_;
  std::vector<Kind> known_kinds_;
  std::vector<std::size_t> kinds_;  // by table_index
  std::unordered_map<std::uint64_t, KernelModel> models_;
};

}  // namespace MGL::detail
