// What a task asks for, copied at enqueue so that the user's later changes do not affect it.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/device.hpp>
#include <mgl/kernel.hpp>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mgl/task.hpp>
#include <optional>
#include <variant>
#include <vector>

#include "mgl/core/kernel_source.hpp"
#include "mgl/core/partition.hpp"
#include "mgl/core/storage.hpp"

namespace MGL::detail {

struct BuiltKernel;
class KernelAnalysis;
struct Loop;

/// A place in the context's list of devices.
using DeviceIndex = std::uint32_t;
/// Stands for the host's threads, where a task with two implementations is placed.
inline constexpr DeviceIndex on_host = ~DeviceIndex{0};
/// The index of a device in a table that has the host first.
constexpr std::size_t table_index(DeviceIndex device) {
  return static_cast<DeviceIndex>(device + 1);
}
using DeviceList = boost::container::small_vector<DeviceIndex, 8>;

/// As OpenCL describes an image.
struct ImageFormat {
  std::uint32_t channel_order = 0;
  std::uint32_t channel_type = 0;
  std::array<std::size_t, 3> size{};  ///< Zero along an axis that it does not have.
};

/// A buffer as one argument of a task.
struct Use {
  [[nodiscard]] bool reads() const { return (access & INPUT) != 0; }
  [[nodiscard]] bool writes() const { return (access & OUTPUT) != 0; }

  /// Each part gets a share of its own.
  [[nodiscard]] bool is_divided() const { return partition && !partition->uniform; }

  [[nodiscard]] bool is_windowed() const { return partition && partition->is_windowed; }

  /// The bytes by which tasks are ordered. Only a block's have gaps.
  [[nodiscard]] Box box() const {
    if (!partition || !partition->uniform || partition->pitch == 0) return Box::of(bytes);
    const Layout& layout = partition->shares.front().layout;
    return layout.has_halo() ? Box::of(bytes) : layout.read.global();
  }

  /// What `part` gets. `whole` is room for the answer when there is no partition to hold it.
  [[nodiscard]] const Share& share(std::size_t part, Share& whole) const {
    if (partition) return partition->share(part);
    whole.layout = Layout::of(bytes);
    return whole;
  }

  /// The most bytes that a part gets.
  [[nodiscard]] std::size_t largest() const {
    return partition ? partition->largest : bytes.size();
  }

  std::shared_ptr<Storage> storage;
  Range bytes;  ///< Covers all the bytes that it touches.
  Access access = INOUT;
  std::shared_ptr<const Partition> partition;
  Type element;
  bool stated = true;  ///< The access was given for this task, and is not just the buffer's.
  std::shared_ptr<const Reduction> reduction;  ///< Until its stage has been expanded.
  std::shared_ptr<const ImageFormat> image;
  bool is_only_swapped =
      false;  ///< The kernel reads it, and it is written only in its partner's role.
};

using Operand = std::variant<Use, ValueArgument, LocalArgument>;

/// One call of a kernel or a host function, which each part makes.
struct Stage {
  /// Calls `visit(use)` for each buffer among the operands.
  template <class Visit>
  void for_each_use(const Visit& visit) const {
    for (const Operand& operand : operands) {
      if (const auto* use = std::get_if<Use>(&operand)) visit(*use);
    }
  }

  /// The launch of `part`: the first handler's that gives one, in the task's own work-groups.
  [[nodiscard]] Grid grid_of(std::size_t part) const {
    for (const Operand& operand : operands) {
      const auto* use = std::get_if<Use>(&operand);
      if (use == nullptr || !use->partition) continue;
      Grid given = use->partition->share(part).grid;
      if (given.dimensions == 0) continue;
      if (grid.local_dimensions != 0) {
        given.local_dimensions = grid.local_dimensions;
        given.local = grid.local;
      }
      return given;
    }
    return grid;
  }

  [[nodiscard]] bool reduces() const {
    bool found = false;
    for_each_use([&](const Use& use) { found |= use.reduction != nullptr; });
    return found;
  }

  /// Whether `part` has work-items.
  [[nodiscard]] bool has_items(std::size_t part) const {
    const Grid own = grid_of(part);
    return std::count(own.global.begin(), own.global.begin() + own.dimensions, 0) == 0;
  }

  const KernelSource* kernel = nullptr;  ///< Null for the host.
  const BuiltKernel* built = nullptr;    ///< Set by the executor that admits it.
  Grid grid;
  std::vector<Operand> operands;

  const KernelAnalysis* analysis = nullptr;  ///< Null if there is none.
  /// What runs in the kernel's place, if anything. It takes more arguments: see
  /// Analysis::source_for_parts.
  const KernelSource* rewritten = nullptr;
  bool checks_bounds = false;       ///< That has bounds checks.
  bool has_private_copies = false;  ///< They are numbered within a launch, so a part's must be one.
  /// Its parts are slabs of `grid` along this dimension, and the kernel sees all of that.
  std::optional<std::uint8_t> split_dimension;
  std::shared_ptr<const DeviceFunction> library;  ///< Then `kernel` only stands for its speed.
};

/// A task's conditions on devices.
struct Constraints {
  DeviceFilter require;
  DeviceFilter prefer;
};

struct Work {
  template <class Visit>
  void for_each_use(const Visit& visit) const {
    for (const Stage& stage : stages) stage.for_each_use(visit);
  }
  template <class Visit>
  void for_each_divided(const Visit& visit) const {
    for_each_use([&](const Use& use) {
      if (use.is_divided()) visit(use);
    });
  }

  boost::container::small_vector<Stage, 1> stages;
  std::size_t parts = 1;

  DeviceList eligible;  ///< The devices that can run it, in rising order.
  std::optional<std::size_t> set;
  double weight = 1;
  std::shared_ptr<const Constraints> constraints;  ///< Null if it has none.
  std::uint64_t registry_version = 0;  ///< The version of the device list that `eligible` is from.
  std::shared_ptr<const Loop> loop;    ///< Null unless the stages are repeated.
  bool keeps_cut = false;              ///< It is not repartitioned, whatever its handlers allow.
};

/// Calls `visit(segment)` for what must be current before a part runs, unless `use` is windowed.
template <class Visit>
void for_each_need(const Use& use, const Share& share, const Visit& visit) {
  if (use.is_windowed()) return;
  if (use.reads() && share.overlap) {
    visit(share.overlap->needs);
  } else if (use.reads()) {
    share.layout.for_each_read(visit);
  }
  const bool keeps_old_bytes = use.writes() && use.access != OVERWRITE;
  if (keeps_old_bytes && !(use.reads() && share.layout.write == share.layout.read)) {
    visit(share.layout.write);
  }
}

/// The bytes of a value that `part` gets.
inline std::string_view value_for(const ValueArgument& value, std::size_t part) {
  const std::string_view bytes = value.bytes;
  if (value.stepped) return bytes.substr(0, value.type.size);
  return value.per_part ? bytes.substr(part * value.type.size, value.type.size) : bytes;
}

}  // namespace MGL::detail
