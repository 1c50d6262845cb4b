// The OpenCL program of a MapReduce, and the tasks that run its kernels.
#pragma once

#include <mgl/map_reduce.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "mgl/patterns/outline.hpp"
#include "mgl/patterns/pairs.hpp"

namespace MGL::patterns {

/// The user's source, checked, with the definitions that go before it.
struct MapSource {
  /// Throws ERROR_ARGUMENT for a function or a type that is missing.
  MapSource(std::string source, const MapReduceOptions& options, detail::Type key,
            detail::Type value);

  std::string text;
  std::string build_options;
  std::string prelude;
  std::vector<Declaration> parameters;  ///< Of `map`, after the first two.
  PairSize size;
  std::size_t private_keys = 0;  ///< That a work-item has room for.
};

/// A run of plain pairs.
struct PairRange {
  const PairBuffer* buffer;
  std::size_t first;
  std::size_t count;
};

class MapProgram {
 public:
  /// `strides` has, for each parameter, the bytes of a record's share, or zero if all share it.
  MapProgram(const MapSource& source, std::span<const std::size_t> strides);

  [[nodiscard]] const Kernel& map_kernel() const { return map_; }

  /// Maps `count` records from `first` into `log`. The arguments have been cut to those records.
  [[nodiscard]] Task map(std::vector<Argument> arguments, std::size_t first, std::size_t count,
                         std::size_t records_per_item, const PairBuffer& log) const;

  /// Reduces maps' logs into `result`, which has room for all their pairs, sorted into `parts`.
  [[nodiscard]] Task combine(std::span<const PairBuffer> logs, const PairBuffer& result,
                             std::size_t parts) const;

  /// Reduces plain pairs into `result`, which has room for all of them.
  [[nodiscard]] Task reduce(std::span<const PairRange> ranges, const PairBuffer& result) const;

 private:
  MapProgram(const MapSource& source, const std::string& text);

  void extract(Task& task, const PairBuffer& log, const PairBuffer& result,
               std::size_t parts) const;

  PairSize size_;
  Kernel map_;
  Kernel fold_;
  Kernel link_;
  Kernel extract_;
};

}  // namespace MGL::patterns
