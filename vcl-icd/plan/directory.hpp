#pragma once

#include <optional>
#include <set>

#include "vcl-icd/plan/users.hpp"
#include "vcl-wire/protocol/box.hpp"

namespace vcl::plan {

/// Somewhere that bytes can be: a device, or the client's memory.
struct Place {
  SiteId site{};
  DeviceId device{};
  friend auto operator<=>(const Place&, const Place&) = default;
};

inline constexpr Place host{};

/// A run of a box's stream, and the best place to get it from.
struct Part {
  Range positions;
  std::optional<Place> place;  ///< none if nothing was ever written there
  friend bool operator==(const Part&, const Part&) = default;
};

/// Where a transfer is to go, and what decides its source.
struct Wish {
  Place wanted;
  Place near;  ///< the next best source
  const std::set<SiteId>& lost;
};

/// For every byte of one memory object: where it is valid, and who is using each copy. It touches
/// no device. Operations are recorded in the order in which they are planned, and each waits only
/// for others at its own place, since every place has its own bytes.
///
/// A copy whose writer has failed is *poisoned*. It stays until it is overwritten, and fails those
/// that read it.
class Directory {
 public:
  /// From this size on, a replica is fetched from the newest one, which may itself still be
  /// arriving. A broadcast so becomes a pipeline.
  static constexpr std::uint64_t chain_size = std::uint64_t{1} << 20;

  /// A box of more rows than this is tracked by its hull where that moves no more data.
  static constexpr std::uint64_t exact_rows = 64;

  /// The padding of an image is in no storage, so it must never become valid.
  Directory(std::uint64_t size, bool has_padding) : size_(size), has_padding_(has_padding) {}

  [[nodiscard]] std::vector<Part> locate(const Box& box, const Wish& wish) const;

  // These record what `op` does at `place`, and add what it must wait for to `edges`.

  void read(Place place, const Box& box, const OpRef& op, Edges& edges);

  /// It makes a copy of what is valid elsewhere.
  void replicate(Place place, const Box& box, const OpRef& op, Edges& edges);

  /// What it has is found to be the same as what is valid elsewhere.
  void validate(Place place, const Box& box);
  /// All other copies become stale. `op` may be null for a write that is already done.
  void write(Place place, const Box& box, const OpRef& op, Edges& edges);

  /// It will write later, through `write`: until then the copies stay as they are.
  void reserve(Place place, const Box& box, Edges& edges) const;

  /// The ranges that would be lost without `place`.
  [[nodiscard]] std::vector<Range> only_at(Place place, const std::set<SiteId>& lost) const;

  /// The parts of `range` that are sound at `place`, by their offsets. Each has another place where
  /// it is sound, if there is one: the host, or else the oldest.
  [[nodiscard]] std::vector<Part> twins_of(Place place, Range range,
                                           const std::set<SiteId>& lost) const;
  /// Where all of the box is sound, if that is several places: the host, and then by age.
  [[nodiscard]] std::vector<Place> holders_of(const Box& box, const std::set<SiteId>& lost) const;
  [[nodiscard]] bool holds_any(Place place) const;

  /// The pending operations at `place`, or everywhere.
  [[nodiscard]] Edges users(std::optional<Place> place) const;

  /// Forgets the copies at `place`.
  void drop(Place place);

  [[nodiscard]] std::size_t runs() const { return copies_.runs(); }

 private:
  struct Copy {
    Place place;
    bool valid = false;
    Users users;

    [[nodiscard]] bool sound(const std::set<SiteId>& lost) const;
    friend bool operator==(const Copy&, const Copy&) = default;
  };
  using Copies = std::vector<Copy>;  // the valid ones are in the order in which they were made

  static std::optional<Place> best_source(const Copies& copies, const Wish& wish, bool chain);
  void locate(Range range, std::uint64_t position, const Wish& wish,
              std::vector<Part>& parts) const;
  [[nodiscard]] bool hull_is_private(Place place, const Box& box) const;

  template <class Change>
  void update(Place place, const Box& box, Change change);

  std::uint64_t size_;
  bool has_padding_;
  RangeMap<Copies> copies_;
};

}  // namespace vcl::plan
