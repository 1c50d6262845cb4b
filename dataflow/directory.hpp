#pragma once

#include <boost/container/small_vector.hpp>

#include "dataflow/allocation.hpp"

namespace dataflow {

/// A current copy of some bytes. One allocation may hold a byte in two places, as a periodic halo
/// does, so the view is part of its identity.
struct Replica {
  [[nodiscard]] bool on_host() const { return allocation->on_host(); }
  [[nodiscard]] bool is(const Allocation& at, const View& placed) const {
    return allocation == &at && view == placed;
  }
  /// False if the transfer that was to bring it has failed, or its device is lost.
  [[nodiscard]] bool is_sound() const {
    return !(arrival && arrival->failed()) && (on_host() || !allocation->device->is_lost());
  }
  bool operator==(const Replica&) const = default;

  Allocation* allocation = nullptr;
  View view;
  CompletionRef arrival;  ///< Null if it was written there, or is known to have arrived.
};

/// Who has the current value of some bytes.
struct Replicas {
  [[nodiscard]] bool is_lost() const { return list.empty() && !backup; }
  /// The first on a device, or on the host if that is null.
  [[nodiscard]] const Replica* on(const Device* device) const;
  [[nodiscard]] const Replica* on_any_device() const;
  bool operator==(const Replicas&) const = default;

  boost::container::small_vector<Replica, 2> list;  ///< The oldest comes first.
  /// Another buffer, whose host memory has them at the same offsets. A recovery leaves its results
  /// there, since it may not write the program's memory unasked.
  std::shared_ptr<Buffer> backup;
  bool abandoned = false;  ///< They are lost, and no recovery is to make them again.
};

/// Knows where each byte of one buffer is current. Reads replicate and writes invalidate.
class Directory {
 public:
  explicit Directory(std::uint64_t size) : cells_(size) {}

  /// Calls `test(box, replicas)` for the cells of `box`, until one fails. `replicas` is null for
  /// bytes that were never written, and lasts until the next change.
  template <class Test>
  [[nodiscard]] bool all_of(const Box& box, const Test& test) const {
    return cells_.all_of(
        box, [&](const Box& cell, const Entry& entry) { return test(cell, entry.replicas.get()); });
  }

  /// Calls `visit(box, replicas)` for the cells of `box` that have been written.
  template <class Visit>
  void for_each(const Box& box, const Visit& visit) const {
    cells_.for_each(box, [&](const Box& cell, const Entry& entry) {
      if (entry.replicas) visit(cell, *entry.replicas);
    });
  }

  /// Makes visits of boxes like `box` cheap, if it can. See RegionMap::align.
  void align(const Box& box) { cells_.align(box); }
  [[nodiscard]] std::uint64_t pitch() const { return cells_.pitch(); }
  [[nodiscard]] std::size_t cells() const { return cells_.cells(); }
  [[nodiscard]] std::uint64_t host_bytes() const { return host_bytes_; }

  /// Whether `allocation` needs no transfer for `piece`. Asking again costs O(1).
  bool holds(Allocation& allocation, const Piece& piece);

  /// `replica` has come to hold what has been written of `box`.
  void add(const Box& box, const Replica& replica);
  /// `allocation` has written `piece`, so all other copies are out of date.
  void claim(Allocation& allocation, const Piece& piece);
  /// `allocation` no longer holds `box`.
  void remove(const Box& box, const Allocation& allocation);
  /// Replaces all that is known of `box`.
  void reset(const Box& box, Replicas replicas);
  /// `box` counts as never written.
  void clear(const Box& box) { assign(box, nullptr); }

 private:
  /// Cells share their values, which makes them small and cheap to split.
  struct Entry {
    bool operator==(const Entry& other) const {
      return replicas == other.replicas ||
             (replicas && other.replicas && *replicas == *other.replicas);
    }
    std::shared_ptr<const Replicas> replicas;
  };

  template <class Change>
  void change(const Box& box, const Change& change);
  void assign(const Box& box, const std::shared_ptr<const Replicas>& replicas);
  [[nodiscard]] std::uint64_t host_bytes_in(const Box& box) const;
  void compact_if_due();

  RegionMap<Entry> cells_;
  std::uint64_t host_bytes_ = 0;
  std::uint64_t version_ = 1;  // changes whenever a copy may have been dropped
};

}  // namespace dataflow
