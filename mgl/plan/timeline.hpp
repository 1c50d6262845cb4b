#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mgl/core/region.hpp"
#include "mgl/plan/operation.hpp"

namespace MGL::detail {

/// Numbers the operations of each lane, and knows which of them are done.
class Timeline {
 public:
  explicit Timeline(std::size_t devices);

  void add_device();

  OperationId next(Lane lane) { return {lane, ++issued_[lane]}; }
  void mark_done(OperationId operation) { done_[operation.lane] = operation.number; }
  [[nodiscard]] bool is_done(OperationId operation) const {
    return operation.number <= done_[operation.lane];
  }

  /// Drops the waits of `operation` that the order of the lanes already implies. Each one left
  /// may cost a message between nodes.
  void prune(Operation& operation);

 private:
  std::vector<std::uint64_t> issued_;
  std::vector<std::uint64_t> done_;
  std::vector<std::vector<std::uint64_t>> awaited_;  // by each lane, of each other
};

/// The unfinished reads and writes of one piece of memory, by the buffer's bytes that they touch.
class Hazards {
 public:
  /// Adds to `after` what must be done before `box` is read or, if `writes`, written.
  void find(const Box& box, bool writes, const Timeline& timeline, OperationList& after) const;

  /// Makes `operation` wait as find() says, and notes its access.
  void add(const Box& box, bool writes, const Timeline& timeline, Operation& operation);

  /// Takes every access to cover everything, for when the boxes change their meaning.
  void widen();

 private:
  struct Access {
    Box box;
    OperationId operation;
  };

  std::vector<Access> reads_;
  std::vector<Access> writes_;
};

}  // namespace MGL::detail
