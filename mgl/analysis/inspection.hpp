// What the analysis of a kernel says of one launch.
#pragma once

#include <mgl/error.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace MGL::detail {

class Expansion;

/// What a kernel does through one argument. Bytes count from the argument's start.
struct Reach {
  bool reads = false;
  bool writes = false;
  bool surely_writes = false;
  bool covers = true;          ///< It surely writes all that it is given to write.
  bool follows_data = false;   ///< Some address depends on what is in memory.
  std::uint64_t end = 0;       ///< No access goes past this.
  std::uint64_t sure_end = 0;  ///< Some access surely gets this far.
  /// The same downwards, where 0 is the argument's start. Unset if it makes no such access.
  std::optional<std::int64_t> begin{};
  std::optional<std::int64_t> sure_begin{};
};

struct Inspection {
  std::vector<Reach> reaches;                  ///< By argument.
  std::optional<Error> mistake;                ///< That would surely give a wrong result.
  bool splits = false;                         ///< It was to be split, and can be.
  std::shared_ptr<const Expansion> expansion;  ///< Null if it runs as it is.
};

/// The parts of a 1-dimensional grid with no work-group size meet at multiples of this.
std::size_t granule_of(std::size_t items);

}  // namespace MGL::detail
