#include "kernel-analysis/split/split.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "kernel-analysis/ranges/footprint.hpp"

namespace vcl::analysis {
namespace {

bool reads(Effect effect) { return effect == Effect::read || effect == Effect::ordered_atomic; }
bool commutes(Effect effect) { return effect > Effect::ordered_atomic; }

/// What one access touches of a buffer, in one part.
struct Use {
  const Access* access;
  Boxes boxes;
};

/// Each part's uses of one buffer.
using Uses = std::vector<std::vector<Use>>;

class Splitter {
 public:
  Splitter(const KernelSummary& kernel, const Invocation& invocation, std::span<const Slab> slabs)
      : kernel_(kernel), invocation_(invocation) {
    for (const Slab& slab : slabs) add_part(slab, slabs.size());
    for (const auto& [buffer, uses] : uses_) {
      if (result.refusal.empty() && is_contended(uses)) add_contentions(buffer, uses);
      simplify(buffer);
    }
  }

  Split result;

 private:
  [[nodiscard]] const Object& object_of(std::uint32_t parameter) const {
    return *invocation_.arguments[parameter].object;
  }

  void add_part(Slab slab, std::size_t count) {
    Part& part = result.parts.emplace_back(slab, std::vector<Need>(kernel_.parameters.size()));
    for (const auto& [access, box, is_certain, is_exact] : footprint(kernel_, invocation_, slab)) {
      Need& need = part.needs[access->parameter];
      Boxes& written = is_certain ? need.overwritten : need.updated;
      (access->effect == Effect::read ? need.read : written).push_back(box);

      Uses& uses = uses_.try_emplace(object_of(access->parameter).buffer, count).first->second;
      std::vector<Use>& own = uses[result.parts.size() - 1];
      if (own.empty() || own.back().access != access) own.push_back({access});
      own.back().boxes.push_back(box);
    }
  }

  void refuse(const Access& access, std::string_view why, const Access& other) {
    if (!result.refusal.empty()) return;
    const std::string places =
        access.place == other.place ? access.place : access.place + " and " + other.place;
    result.refusal = fmt::format("{} argument '{}' ({})", why,
                                 kernel_.parameters[access.parameter].name, places);
  }

  /// Whether two parts may change the same byte. Refuses if one may read what another changes.
  bool is_contended(const Uses& uses) {
    bool is_shared = false;
    for (const std::vector<Use>& part : uses) {
      for (const Use& change : part) {
        if (change.access->effect == Effect::read) continue;
        for (const std::vector<Use>& other : uses) {
          if (&other != &part && meets(change, other)) is_shared = true;
          if (!result.refusal.empty()) return false;
        }
      }
    }
    return is_shared;
  }

  bool meets(const Use& change, const std::vector<Use>& others) {
    bool is_met = false;
    for (const auto& [access, boxes] : others) {
      if (!may_overlap(change.boxes, boxes)) continue;
      is_met = true;
      if (access->effect == Effect::ordered_atomic) {
        refuse(*access, "work-groups share an atomic whose result or order matters, on", *access);
      } else if (reads(access->effect)) {
        refuse(*access, "work-groups may read what others write in", *change.access);
      } else if (object_of(access->parameter).pixel_size != 0) {
        refuse(*access, "several work-groups may write the same pixels of", *change.access);
      }
    }
    return is_met;
  }

  void add_contentions(std::size_t buffer, const Uses& uses) {
    struct Zone {
      const Access* first;
      Contention contention;
      Range hull;
    };
    std::map<std::pair<Effect, std::uint32_t>, Zone> zones;
    for (std::size_t part = 0; part < uses.size(); ++part) {
      for (const auto& [access, boxes] : uses[part]) {
        if (object_of(access->parameter).pixel_size != 0) {
          return refuse(*access, "several work-groups may write the buffer behind", *access);
        }
        if (access->effect == Effect::read) continue;
        const bool is_atomic = commutes(access->effect);
        const Contention fresh{buffer, access->parameter,
                               is_atomic ? access->effect : Effect::write, access->granule,
                               std::vector<Range>(uses.size())};
        auto& [first, contention, hull] =
            zones.try_emplace({fresh.effect, is_atomic ? access->size : 0}, access, fresh)
                .first->second;
        contention.element_size = std::min(contention.element_size, access->granule);
        contention.changed[part] = contention.changed[part].hull(hull_of(boxes));
        hull = hull.hull(hull_of(boxes));
      }
    }
    for (auto& [kind, zone] : zones) {
      for (const auto& [other_kind, other] : zones) {
        if (other_kind == kind || !zone.hull.overlaps(other.hull)) continue;
        refuse(*zone.first, "different operations may change the same bytes of", *other.first);
      }
      if (commutes(kind.first)) refuse_reads(*zone.first, zone.hull, uses);
      result.contentions.push_back(in_whole_elements(std::move(zone.contention)));
    }
  }

  /// A part's copy of these bytes has only its own contribution.
  void refuse_reads(const Access& atomic, Range bytes, const Uses& uses) {
    for (const std::vector<Use>& part : uses) {
      for (const auto& [access, boxes] : part) {
        if (!reads(access->effect) || !may_overlap(boxes, {Box::of(bytes)})) continue;
        refuse(*access, "work-groups may read what atomics change in", atomic);
      }
    }
  }

  /// A range that the buffer's end has cut may stop within an element, which no access can reach.
  static Contention in_whole_elements(Contention contention) {
    const std::uint64_t size = contention.element_size;
    for (Range& range : contention.changed) {
      range = {(range.begin + size - 1) / size * size, range.end / size * size};
      if (range.empty()) range = {};
    }
    return contention;
  }

  static Need coarse(const Need& need) {
    constexpr std::uint64_t long_row = 256;
    Need simple{coarsened(need.read), {}, joined(need.overwritten)};
    const Boxes filled = coarsened(simple.overwritten);
    if (need.updated.empty() && filled == simple.overwritten) return simple;

    // Of a matrix's interior, only the borders between the rows are needed to make it one run.
    const Box rows = simple.overwritten.empty() ? Box{} : simple.overwritten.front();
    if (need.updated.empty() && simple.overwritten.size() == 1 && rows.slices == 1 &&
        rows.width >= long_row) {
      simple.read.push_back(Box::strided(rows.offset + rows.width, rows.row_pitch - rows.width,
                                         rows.rows - 1, rows.row_pitch));
      simple.overwritten = filled;
      return simple;
    }
    simple.updated = std::exchange(simple.overwritten, {});
    simple.updated.insert(simple.updated.end(), need.updated.begin(), need.updated.end());
    simple.updated = coarsened(std::move(simple.updated));
    return simple;
  }

  /// Makes the needs for one buffer coarse, unless a part would then wait for another.
  void simplify(std::size_t buffer) {
    std::vector<std::pair<Need*, Need>> simpler;
    std::vector<Need> by_part(result.parts.size());  // all that it uses, and all that it changes
    for (std::size_t part = 0; part < result.parts.size(); ++part) {
      for (std::uint32_t parameter = 0; parameter < kernel_.parameters.size(); ++parameter) {
        const std::optional<Object>& object = invocation_.arguments[parameter].object;
        if (!object || object->buffer != buffer) continue;
        Need& need = result.parts[part].needs[parameter];
        need = {joined(need.read), joined(need.updated), joined(need.overwritten)};
        const Need& simple =
            simpler.emplace_back(&need, object->pixel_size == 0 ? coarse(need) : need).second;
        for (const Boxes* boxes : {&simple.read, &simple.updated, &simple.overwritten}) {
          std::ranges::copy(*boxes, std::back_inserter(by_part[part].read));
          if (boxes == &simple.read) continue;
          std::ranges::copy(*boxes, std::back_inserter(by_part[part].updated));
        }
      }
    }
    const bool has_copies = std::ranges::count(result.contentions, buffer, &Contention::buffer) > 0;
    for (const Need& one : by_part) {
      const auto waits = [&](const Need& other) {
        return &other != &one && may_overlap(one.updated, other.read);
      };
      if (!has_copies && std::ranges::any_of(by_part, waits)) return;
    }
    for (auto& [need, simple] : simpler) *need = std::move(simple);
  }

  const KernelSummary& kernel_;
  const Invocation& invocation_;
  std::map<std::size_t, Uses> uses_;  // by buffer
};

}  // namespace

Range Need::hull() const {
  Range all;
  for (const Boxes* boxes : {&read, &updated, &overwritten}) {
    if (!boxes->empty()) all = all.hull(hull_of(*boxes));
  }
  return all;
}

Split split(const KernelSummary& kernel, const Invocation& invocation,
            std::span<const Slab> slabs) {
  return Splitter(kernel, invocation, slabs).result;
}

}  // namespace vcl::analysis
