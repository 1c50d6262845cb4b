#pragma once

#include <mgl/device.hpp>
#include <mgl/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/plan/operation.hpp"
#include "mgl/plan/resident.hpp"
#include "mgl/plan/timeline.hpp"

namespace MGL::detail {

/// In how many chunks so many bytes travel to a node.
std::size_t chunks_in(std::size_t bytes);

/// Keeps the copies of all buffers coherent, within the memory of the devices. What it takes to do
/// so is appended to the plan.
class Residency {
 public:
  Residency(const std::vector<DeviceInfo>& devices, Timeline& timeline, Plan& plan,
            Statistics& statistics);

  void add_device(const DeviceInfo& info);

  /// Allocations that are acquired from now on are not evicted until the next round begins.
  void begin_round() { ++round_; }

  /// The record of the buffer of `use`, made ready for its partition.
  Resident& enter(const Use& use);
  [[nodiscard]] const Resident* find(const Storage& storage) const;
  [[nodiscard]] static Allocation* find(Resident& buffer, DeviceIndex device, const Layout& layout);

  /// Makes room on `device`, if need be by sending what was used longest ago to the host. Unless
  /// `overwritten`, bytes that were never written are zeroed.
  Allocation& allocate(Resident& buffer, DeviceIndex device, const Layout& layout,
                       bool overwritten);
  /// Counts as a use in this round.
  void touch(Allocation& allocation);

  /// Makes `segment` current in `target`, or on the host if that is null.
  void fetch(Resident& buffer, const Segment& segment, Allocation* target);

  /// Frees the copies that lie within `bytes`, without saving them, and a closed buffer's record.
  void forget(const Storage& storage, Interval bytes);
  /// The same for all copies on a device.
  void lose(DeviceIndex device);
  /// Takes back what a transfer was to deliver.
  void undo(const Transfer& transfer);
  /// Takes back an allocation that could not be made or filled.
  void undo(AllocationId allocation);

  [[nodiscard]] std::vector<std::shared_ptr<Storage>> buffers() const;

 private:
  friend class Salvage;

  struct Device {
    DeviceInfo info;
    std::uint64_t used = 0;
    std::list<Allocation*> by_age;  // the longest unused comes first
  };

  [[nodiscard]] Holder choose_source(std::span<const Holder> holders, std::size_t bytes,
                                     const Allocation* target) const;
  static Transfer transfer_of(const Resident& buffer, const Box& box, const Holder& from,
                              const Holder& to);
  void transfer(Resident& buffer, const Directory::Gap& gap, const Holder& to);
  void count(std::size_t bytes, const Allocation* from, const Allocation* to);
  void make_room(Resident& buffer, DeviceIndex device, std::size_t size);
  /// What would be lost with an allocation.
  static std::vector<Directory::Gap> only_in(const Allocation& allocation);
  void evict(Allocation& allocation);
  void release(Allocation& allocation);

  std::deque<Device> devices_;  // which must stay put, since allocations point into their lists
  bool several_nodes_ = false;
  Timeline& timeline_;
  Plan& plan_;
  Statistics& statistics_;
  std::unordered_map<const Storage*, Resident> buffers_;
  std::unordered_map<AllocationId, Allocation*> allocations_;
  std::uint64_t last_id_ = 0;
  std::uint64_t round_ = 1;
};

}  // namespace MGL::detail
