#pragma once

#include <mgl/kernel.hpp>
#include <mgl/scatter_handler.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataflow/layout.hpp"
#include "mgl/core/cut.hpp"

namespace MGL::detail {

inline constexpr int most_parts = 1 << 16;
/// No buffer is as large, and sums of a few such numbers cannot overflow.
inline constexpr std::size_t most_bytes = std::size_t{1} << 60;

using dataflow::Layout;
using dataflow::Range;

/// Some bytes that a part uses, counted from the start of its argument.
struct Touch {
  dataflow::Box box;
  bool reads;  ///< They must be current before, which holds too for what it only may write.
  bool writes;
};

/// What one part gets of a buffer.
struct Share {
  /// As MGL::Overlap, in normal form.
  struct Overlap {
    dataflow::Segment needs;
    dataflow::Segment computes;
  };
  Layout layout;
  std::optional<Overlap> overlap;
  Grid grid;

  // In a windowed Partition these stand for the layout, of which only the size is set.
  std::vector<Touch> touches;
  Range hull;  ///< What its window must have, counted as the touches are.
};

/// A built-in handler whose data MGL may repartition.
class DivisibleHandler : public ScatterHandler {
 public:
  using ScatterHandler::ScatterHandler;

  /// Null if this instance must keep its cut.
  [[nodiscard]] virtual std::shared_ptr<const Divisible> source() const = 0;
};

/// A ScatterHandler's answers, checked; or what the analysis of a kernel has found.
///
/// The latter is *windowed*: a part needs no memory of its own, but any *window* of the buffer with
/// the bytes that it touches. The kernel is told where that starts.
struct Partition {
  explicit Partition(std::vector<Share> given);
  /// Asks `handler` about the slice of a buffer that starts at `start`.
  Partition(const ScatterHandler& handler, std::size_t start);
  /// Only those parts of `whole`, which is not uniform.
  Partition(const Partition& whole, std::span<const std::size_t> parts);

  [[nodiscard]] const Share& share(std::size_t part) const { return shares[uniform ? 0 : part]; }

  /// Lets MGL cut it anew. `given` may be null.
  void set_source(std::shared_ptr<const Divisible> given);

  /// Why `parts` parts cannot write through it, such as that two would write the same byte.
  [[nodiscard]] std::optional<std::string> find_write_fault(std::size_t parts) const;

  std::vector<Share> shares;
  bool uniform = false;      ///< There is one share, for any number of parts.
  Range span;                ///< From the first byte that any part uses to the last.
  std::size_t pitch = 0;     ///< Of its rectangles in the whole buffer, if it has any.
  std::size_t largest = 0;   ///< The size of the largest layout.
  std::string fault;         ///< What is wrong with the answers. If set, the rest means nothing.
  std::size_t offset = 0;    ///< Of the slice.
  std::uint64_t digest = 0;  ///< Of all that a kernel can see of it, and so not of `offset`.
  std::size_t element_size = 0;  ///< If its handler names one.
  bool is_windowed = false;
  /// A window must start a multiple of this from the argument's start. Zero if it must be just the
  /// argument, so that no other that overlaps it shares its memory.
  std::size_t alignment = 0;
  std::shared_ptr<const Divisible> source;  ///< Null unless it can be repartitioned.
  std::size_t step = 0;  ///< For `source`, such as the time steps since an exchange.

 private:
  mutable std::size_t writable_by_ =
      0;  // a number of parts known to have no fault; used atomically
};

/// What to say of a handler whose elements are not those of the array that `argument` names.
std::string wrong_element_size(std::string_view argument, std::size_t of_handler,
                               std::size_t of_array);

}  // namespace MGL::detail
