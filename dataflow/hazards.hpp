#pragma once

#include "dataflow/history.hpp"

namespace dataflow {

/// A sequence of operations that end in the order in which they were planned.
enum class Lane : std::uint64_t { none = 0 };

/// How far an operation has come: all that planning knows of it. Its executor keeps it up to date.
struct Completion {
  [[nodiscard]] bool pending() const { return status > 0; }
  [[nodiscard]] bool failed() const { return status < 0; }

  [[nodiscard]] bool is_forgettable_reader() const { return !pending(); }
  [[nodiscard]] bool is_forgettable_writer() const { return status == 0; }
  [[nodiscard]] bool supersedes(const Completion& earlier) const {
    return lane != Lane::none && lane == earlier.lane;
  }

  std::int32_t status = 1;  ///< As in OpenCL: positive while pending, then 0 or an error code.
  Lane lane = Lane::none;
};

using CompletionRef = std::shared_ptr<Completion>;

/// What an operation must wait for. One may be listed more than once.
struct Dependencies {
  using List = std::vector<CompletionRef>;

  /// These leave out an operation that is null or can no longer matter.
  void need(const CompletionRef& other);
  void follow(const CompletionRef& other);
  void add(const Dependencies& more);

  [[nodiscard]] bool empty() const { return needs.empty() && after.empty(); }

  List needs;  ///< Their failure is its failure.
  List after;
};

/// Orders the operations on one piece of memory. Bytes whose writer has failed are *poisoned*: they
/// fail every reader until they are overwritten.
class Hazards : History<Completion> {
 public:
  using History::cells;
  using History::History;

  /// These record an access, and add what it must wait for to `dependencies`.
  void read(const Box& box, const CompletionRef& reader, Dependencies& dependencies);
  void write(const Box& box, const CompletionRef& writer, Dependencies& dependencies);

  /// What a read of `box`, or a write, would have to wait for.
  [[nodiscard]] Dependencies writers(const Box& box) const;
  [[nodiscard]] Dependencies users(const Box& box) const;
  [[nodiscard]] Dependencies users() const { return users(cells_.whole()); }

  /// Whether a read of any byte of `box` would need the same writer, or none, as a read of all.
  [[nodiscard]] bool has_one_writer(const Box& box) const;

  /// The parts of `box` whose writer has failed.
  [[nodiscard]] std::vector<Box> poisoned(const Box& box) const;
  /// The bytes have been made right in some other way.
  void clear_poison(const Box& box);

  /// Whether it holds enough to be worth a `trim`.
  [[nodiscard]] bool is_crowded() const { return latest_ != nullptr; }
  /// Forgets the operations that have ended. It does nothing, and returns false, while the latest
  /// is pending.
  bool trim();

 private:
  Box tracked(const Box& box);
  void note(const CompletionRef& operation);

  CompletionRef latest_;            // null unless it is crowded
  std::size_t trim_postponed_ = 0;  // for so many more accesses
};

}  // namespace dataflow
