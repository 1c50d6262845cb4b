#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "mgl/core/interval_map.hpp"

namespace MGL::detail {

/// For each byte of a buffer, the task that wrote it last and those that have read it since. The
/// dependencies between tasks follow from it. So that it does not grow, it drops the nodes that say
/// that they no longer matter, through `is_forgettable_reader()` and `is_forgettable_writer()`.
template <class Node>
class History {
 public:
  using Pointer = std::shared_ptr<Node>;

  /// Calls `visit(node)` for the last writers of `bytes`. A node may come more than once.
  template <class Visit>
  void for_each_writer(Interval bytes, const Visit& visit) const {
    cells_.for_each(bytes, [&](Interval, const Cell& cell) {
      if (cell.writer) visit(*cell.writer);
    });
  }

  /// The same for all that a new writer must follow: the last writers and the readers since.
  template <class Visit>
  void for_each_user(Interval bytes, const Visit& visit) const {
    cells_.for_each(bytes, [&](Interval, const Cell& cell) {
      if (cell.writer) visit(*cell.writer);
      for (const Pointer& reader : cell.readers) visit(*reader);
    });
  }

  void add_reader(Interval bytes, const Pointer& node) {
    cells_.update(bytes, [&](Cell& cell) {
      if (cell.readers.size() == cell.readers.capacity()) {
        forget_readers(cell);
        cell.readers.reserve(2 * cell.readers.size());
      }
      cell.readers.push_back(node);
    });
    compact_if_due();
  }

  void add_writer(Interval bytes, const Pointer& node) {
    if (bytes.empty()) return;
    Cell& cell = cells_.join(bytes);
    cell.writer = node;
    cell.readers.clear();
    compact_if_due();
  }

  [[nodiscard]] std::size_t cells() const { return cells_.runs(); }

 private:
  struct Cell {
    bool operator==(const Cell&) const = default;

    Pointer writer;
    std::vector<Pointer> readers;
  };

  static void forget_readers(Cell& cell) {
    std::erase_if(cell.readers, [](const Pointer& node) { return node->is_forgettable_reader(); });
  }

  void compact_if_due() {
    if (--changes_until_compaction_ != 0) return;
    cells_.compact([](Cell& cell) {
      if (cell.writer && cell.writer->is_forgettable_writer()) cell.writer.reset();
      forget_readers(cell);
    });
    changes_until_compaction_ = least_changes + cells_.runs();
  }

  static constexpr std::size_t least_changes = 1024;

  IntervalMap<Cell> cells_;
  std::size_t changes_until_compaction_ = least_changes;
};

}  // namespace MGL::detail
