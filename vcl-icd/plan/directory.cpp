#include "vcl-icd/plan/directory.hpp"

#include <algorithm>

namespace vcl::plan {
namespace {

Range hull_of(const Box& box) { return {box.offset, box.end()}; }

Box hull_box(const Box& box) { return Box::linear(box.offset, box.end() - box.offset); }

bool has_many_rows(const Box& box) {
  return !box.contiguous() && box.rows * box.slices > Directory::exact_rows;
}

void for_each_range(const Box& box, auto visit) {
  if (box.contiguous()) return visit(hull_of(box));
  box.for_each_row([&](std::uint64_t offset) { visit(Range{offset, offset + box.width}); });
}

}  // namespace

bool Directory::Copy::sound(const std::set<SiteId>& lost) const {
  return valid && !(users.writer && users.writer->failed()) && !lost.contains(place.site);
}

std::optional<Place> Directory::best_source(const Copies& copies, const Wish& wish, bool chain) {
  const auto cost = [&](const Copy& copy) {
    const int distance = copy.place == wish.wanted           ? 0
                         : copy.place == wish.near           ? 1
                         : copy.place.site == wish.near.site ? 2
                         : chain && copy.place == host       ? 4
                                                             : 3;
    return std::pair(!copy.sound(wish.lost), distance);
  };
  const Copy* best = nullptr;
  for (const Copy& copy : copies) {
    if (!copy.valid) continue;
    if (best == nullptr || cost(copy) < cost(*best) || (chain && cost(copy) == cost(*best))) {
      best = &copy;
    }
  }
  return best != nullptr ? std::optional(best->place) : std::nullopt;
}

void Directory::locate(Range range, std::uint64_t position, const Wish& wish,
                       std::vector<Part>& parts) const {
  const bool chain = range.size() >= chain_size && wish.wanted != host;
  copies_.visit(range, [&](Range run, const Copies& copies) {
    const std::optional<Place> place = best_source(copies, wish, chain);
    if (parts.empty() || parts.back().place != place)
      parts.push_back({{position, position}, place});
    parts.back().positions.end = position += run.size();
  });
}

std::vector<Part> Directory::locate(const Box& box, const Wish& wish) const {
  std::vector<Part> parts;
  if (has_many_rows(box)) {
    locate(hull_of(box), 0, wish, parts);
    if (parts.size() == 1) return {{{0, box.size()}, parts.front().place}};
    parts.clear();
  }
  std::uint64_t position = 0;
  for_each_range(box, [&](Range range) {
    locate(range, position, wish, parts);
    position += range.size();
  });
  return parts;
}

/// Calls `change(all copies, the one at place)` for each run of the box.
template <class Change>
void Directory::update(Place place, const Box& box, Change change) {
  for_each_range(box, [&](Range range) {
    copies_.update(range, [&](Copies& copies) {
      auto own = std::ranges::find(copies, place, &Copy::place);
      if (own == copies.end()) own = copies.insert(own, Copy{place});
      change(copies, own);
      for (Copy& copy : copies) copy.users.prune();
      std::erase_if(copies, [](const Copy& copy) {
        const Users& users = copy.users;
        return !copy.valid && users.readers.empty() && !(users.writer && users.writer->pending());
      });
    });
  });
}

void Directory::read(Place place, const Box& box, const OpRef& op, Edges& edges) {
  const bool by_hull = has_many_rows(box) && hull_is_private(place, box);
  update(place, by_hull ? hull_box(box) : box, [&](Copies&, Copies::iterator own) {
    if (own->valid && own->users.writer != op) edges.need(own->users.writer);
    own->users.add_reader(op);
  });
}

void Directory::replicate(Place place, const Box& box, const OpRef& op, Edges& edges) {
  update(place, box, [&](Copies& copies, Copies::iterator own) {
    own->users.overwrite(op, edges);
    own->valid = true;
    std::rotate(own, std::next(own), copies.end());
  });
}

void Directory::validate(Place place, const Box& box) {
  update(place, box, [](Copies&, Copies::iterator own) {
    own->valid = true;
    if (own->users.writer && own->users.writer->failed()) own->users.writer = nullptr;
  });
}

void Directory::write(Place place, const Box& box, const OpRef& op, Edges& edges) {
  const bool by_hull = has_many_rows(box) && hull_is_private(place, box);
  update(place, by_hull ? hull_box(box) : box, [&](Copies& copies, Copies::iterator own) {
    // It answers for the bytes between its rows too, so their poison must pass to it.
    if (by_hull && own->valid && own->users.writer != op) edges.need(own->users.writer);
    for (Copy& copy : copies) copy.valid = false;
    own->valid = true;
    if (op) {
      own->users.overwrite(op, edges);
    } else if (own->users.writer && own->users.writer->failed()) {
      own->users.writer = nullptr;
    }
  });
}

/// Whether no other place, and no poison, has any byte of the box's hull.
bool Directory::hull_is_private(Place place, const Box& box) const {
  bool alone = !has_padding_;
  copies_.visit(hull_of(box), [&](Range, const Copies& copies) {
    for (const Copy& copy : copies) {
      if (copy.valid && (copy.place != place || !copy.sound({}))) alone = false;
    }
  });
  return alone;
}

void Directory::reserve(Place place, const Box& box, Edges& edges) const {
  copies_.visit(hull_of(box), [&](Range, const Copies& copies) {
    const auto own = std::ranges::find(copies, place, &Copy::place);
    if (own == copies.end()) return;
    edges.follow(own->users.writer);
    for (const OpRef& reader : own->users.readers) edges.follow(reader);
  });
}

std::vector<Range> Directory::only_at(Place place, const std::set<SiteId>& lost) const {
  std::vector<Range> ranges;
  copies_.visit({0, size_}, [&](Range run, const Copies& copies) {
    const auto here = [&](const Copy& copy) { return copy.place == place && copy.valid; };
    const auto elsewhere = [&](const Copy& copy) {
      return copy.place != place && copy.sound(lost);
    };
    if (std::ranges::none_of(copies, here) || std::ranges::any_of(copies, elsewhere)) return;
    if (ranges.empty() || ranges.back().end != run.begin) ranges.push_back(run);
    ranges.back().end = run.end;
  });
  return ranges;
}

std::vector<Part> Directory::twins_of(Place place, Range range,
                                      const std::set<SiteId>& lost) const {
  std::vector<Part> parts;
  copies_.visit(range, [&](Range run, const Copies& copies) {
    bool here = false;
    std::optional<Place> twin;
    for (const Copy& copy : copies) {
      if (!copy.sound(lost)) continue;
      here = here || copy.place == place;
      if (copy.place != place && (!twin || copy.place == host)) twin = copy.place;
    }
    if (!here) return;
    if (parts.empty() || parts.back().positions.end != run.begin || parts.back().place != twin) {
      parts.push_back({run, twin});
    }
    parts.back().positions.end = run.end;
  });
  return parts;
}

std::vector<Place> Directory::holders_of(const Box& box, const std::set<SiteId>& lost) const {
  std::vector<Place> places;
  copies_.visit({box.offset, box.offset + 1}, [&](Range, const Copies& copies) {
    for (const Copy& copy : copies) {
      if (copy.sound(lost))
        places.insert(copy.place == host ? places.begin() : places.end(), copy.place);
    }
  });
  if (places.size() < 2) return {};
  for_each_range(box, [&](Range range) {
    copies_.visit(range, [&](Range, const Copies& copies) {
      std::erase_if(places, [&](Place place) {
        const auto copy = std::ranges::find(copies, place, &Copy::place);
        return copy == copies.end() || !copy->sound(lost);
      });
    });
  });
  return places;
}

bool Directory::holds_any(Place place) const {
  bool holds = false;
  copies_.visit({0, size_}, [&](Range, const Copies& copies) {
    for (const Copy& copy : copies) holds = holds || (copy.valid && copy.place == place);
  });
  return holds;
}

Edges Directory::users(std::optional<Place> place) const {
  Edges edges;
  copies_.visit({0, size_}, [&](Range, const Copies& copies) {
    for (const Copy& copy : copies) {
      if (place && copy.place != *place) continue;
      edges.follow(copy.users.writer);
      for (const OpRef& reader : copy.users.readers) edges.follow(reader);
    }
  });
  return edges;
}

void Directory::drop(Place place) {
  copies_.update({0, size_}, [&](Copies& copies) {
    std::erase_if(copies, [&](const Copy& copy) { return copy.place == place; });
  });
}

}  // namespace vcl::plan
