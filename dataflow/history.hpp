#pragma once

#include <memory>
#include <ranges>
#include <vector>

#include "dataflow/region_map.hpp"

namespace dataflow {

/// For each byte of some memory, the node of a dependency graph that wrote it last and those that
/// have read it since. The graph's edges follow from it.
///
/// It drops a node that says `is_forgettable_reader()` or `is_forgettable_writer()`, and a reader
/// that a later one `supersedes()`, so it does not grow with finished work.
template <class Node>
class History {
 public:
  using Pointer = std::shared_ptr<Node>;

  struct Users {
    bool operator==(const Users&) const = default;

    Pointer writer;
    std::vector<Pointer> readers;
  };

  explicit History(std::uint64_t size = Range::unbounded) : cells_(size) {}

  /// Calls `visit(pointer)` for the last writers of `box`. A node may come more than once.
  template <class Visit>
  void for_each_writer(const Box& box, const Visit& visit) const {
    cells_.for_each(box, [&](const Box&, const Users& users) {
      if (users.writer) visit(users.writer);
    });
  }

  /// The same for all that a new writer must follow: the last writers and the readers since.
  template <class Visit>
  void for_each_user(const Box& box, const Visit& visit) const {
    cells_.for_each(box, [&](const Box&, const Users& users) {
      if (users.writer) visit(users.writer);
      for (const Pointer& reader : users.readers) visit(reader);
    });
  }

  void add_reader(const Box& box, const Pointer& node) {
    cells_.update(box, [&](Users& users) {
      if (users.writer != node) append_reader(users, node);
    });
    cells_.compact_if_due(forget);
  }

  /// `node` may be null, for a write that is over.
  void add_writer(const Box& box, const Pointer& node) {
    cells_.overwrite(box, [&](Users& users) {
      users.writer = node;
      users.readers.clear();
    });
    cells_.compact_if_due(forget);
  }

  void compact() { cells_.compact(forget); }
  [[nodiscard]] std::size_t cells() const { return cells_.cells(); }

 protected:
  RegionMap<Users> cells_;

 private:
  static void append_reader(Users& users, const Pointer& node) {
    constexpr std::ptrdiff_t recent = 8;
    for (Pointer& reader : users.readers | std::views::reverse | std::views::take(recent)) {
      if (reader != node && !node->supersedes(*reader)) continue;
      reader = node;
      return;
    }
    if (users.readers.size() == users.readers.capacity()) {
      forget(users);
      users.readers.reserve(2 * users.readers.size());
    }
    users.readers.push_back(node);
  }

  static void forget(Users& users) {
    if (users.writer && users.writer->is_forgettable_writer()) users.writer.reset();
    std::erase_if(users.readers, [](const Pointer& node) { return node->is_forgettable_reader(); });
  }
};

}  // namespace dataflow
