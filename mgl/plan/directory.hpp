#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "mgl/core/region.hpp"

namespace MGL::detail {

struct Allocation;
class Storage;

/// A copy of some of a buffer's bytes. One allocation may hold a byte in two places, as a periodic
/// halo does, so the view is part of its identity.
struct Holder {
  bool operator==(const Holder&) const = default;

  Allocation* allocation = nullptr;  ///< Null for the host.
  View view;
};

/// Who has the current value of some bytes.
struct Holding {
  bool operator==(const Holding&) const = default;
  [[nodiscard]] bool is_lost() const { return !blank && holders.empty() && !spare; }

  boost::container::small_vector<Holder, 2> holders;  ///< The writer comes first.
  /// Never written, so every copy has them by starting as zeros.
  bool blank = false;
  bool given_up = false;  ///< They are lost, and no recovery is to make them again.
  /// An image that has them, since a recovery may not write the program's memory unasked.
  std::shared_ptr<Storage> spare;
};

/// Knows where each byte of one buffer is current.
class Directory {
 public:
  /// Bytes to fetch, and from whom.
  struct Gap {
    Box box;
    Holder source;
    std::shared_ptr<Storage> spare;  ///< Stands in for the host.
  };
  using ChooseSource = std::function<Holder(std::span<const Holder> holders, std::size_t bytes)>;

  /// All is blank, or else on the host.
  Directory(std::size_t size, bool blank);

  /// The length of the rows that boxes count in.
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  /// Changes it. Only holders whose views have no pitch of their own may be left.
  void set_pitch(std::size_t pitch);

  /// A normal segment itself or, if it has another pitch, the run that spans it.
  [[nodiscard]] Segment cover(const Segment& segment) const {
    const bool fits = segment.global_pitch == 0 || segment.global_pitch == pitch_;
    return fits ? segment : run_of(global_span(segment), 0);
  }

  /// Calls `visit(box, holding)` for the cells of a normal segment.
  template <class Visit>
  void for_each(const Segment& segment, const Visit& visit) const {
    for (const Piece& piece : pieces_of(segment, pitch_)) cells_.for_each(piece.box, visit);
  }

  /// What `target` lacks of `box`, in as few boxes as joining neighbours gives. Sets `lost` if
  /// some of it is nowhere.
  [[nodiscard]] std::vector<Gap> gaps(const Box& box, const Holder& target,
                                      const ChooseSource& choose, bool& lost) const;

  /// `holder` has come to hold `box` too.
  void add(const Box& box, const Holder& holder);
  /// `holder` has written `box`, so all other copies are out of date.
  void claim(const Box& box, const Holder& holder);
  /// Replaces all that is known of `box`.
  void reset(const Box& box, const Holding& holding) { cells_.assign(box, holding); }
  /// `allocation`, or the host, no longer holds `box`.
  void remove(const Box& box, const Allocation* allocation);

 private:
  std::size_t size_;
  std::size_t pitch_ = flat;
  RegionMap<Holding> cells_;
};

}  // namespace MGL::detail
