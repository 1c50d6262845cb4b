// What `input`, `output`, `inout` and `on` may name, and when two mentions are the same data.
#include "pragma-translator/check/rules.hpp"

#include <algorithm>

namespace mglc {
namespace {

Address start_of(const Item& item) {
  Address start = item.expression.address;
  if (item.sections.empty()) return start;
  if (const auto& first = item.sections.front().first) {
    start.terms.insert(start.terms.end(), first->terms.begin(), first->terms.end());
  }
  return start;
}

std::string length_key(const Item& item) {
  if (item.sections.empty()) return "";
  const auto& count = item.sections.front().count;
  return count ? count->key : "";
}

void check_section(const Item& item, std::size_t rank, Diagnostics& diagnostics) {
  const Section& section = item.sections[rank];
  const HostType& type = item.expression.type;
  if (section.first) check_count(*section.first, "a section's start", 0, diagnostics);
  if (section.count) check_count(*section.count, "a section's length", 0, diagnostics);
  if (type.is_dependent()) return;

  const auto first = section.first ? section.first->constant : 0;
  const std::int64_t extent = rank < type.extents.size() ? type.extents[rank] : -1;
  const auto count = section.count ? section.count->constant : extent - first.value_or(0);
  if (rank > 0) {
    if (extent < 0 || first != 0 || count != extent) {
      diagnostics.error(section.span,
                        "data must be contiguous: an inner section must be a whole array, with "
                        "constant bounds");
    }
  } else if (type.form == HostType::Form::pointer && !section.count) {
    diagnostics.error(section.span, "a section of a pointer needs a length");
  } else if (extent >= 0 &&
             (first.value_or(0) > extent ||
              count.value_or(0) > extent - std::max<std::int64_t>(first.value_or(0), 0))) {
    diagnostics.error(section.span, "the section passes the end of '{}', which has {} elements",
                      item.expression.code, extent);
  }
}

}  // namespace

void check_item(const Item& item, Diagnostics& diagnostics) {
  const Expression& data = item.expression;
  const HostType& type = data.type;
  if (type.form == HostType::Form::object && !item.sections.empty()) {
    diagnostics.error(data.span,
                      "'{}' has no sections: its type '{}' is not an array, "
                      "a pointer or a contiguous container",
                      data.code, type.name);
    return;
  }
  const bool is_plain = type.is_dependent() || type.element;
  if (!is_plain && type.form == HostType::Form::object) {
    diagnostics.error(data.span,
                      "'{}' of type '{}' is neither plain data nor a contiguous container",
                      data.code, type.name);
  } else if (!is_plain) {
    diagnostics.error(data.span, "the elements of '{}' have type '{}', which is not plain data",
                      data.code, type.element_name);
  }
  for (std::size_t rank = 0; rank < item.sections.size(); ++rank) {
    check_section(item, rank, diagnostics);
  }
}

void check_reduced(const Item& item, Diagnostics& diagnostics) {
  const Expression& data = item.expression;
  if (data.type.is_const) {
    diagnostics.error(data.span, "'{}' is const, so it cannot be reduced into", data.code);
  } else if (data.type.form == HostType::Form::pointer && item.sections.empty()) {
    diagnostics.error(data.span, "a pointer in 'reduction' needs a section, as in '{}[0:count]'",
                      data.code);
  }
}

bool starts_at(const Expression& expression, const Item& item) {
  const Address start = start_of(item);
  return expression.address == start ||
         (start == item.expression.address &&
          std::ranges::count(expression.pointee_keys, item.expression.key) > 0);
}

Datum* find_datum(Launch& launch, const Expression& expression) {
  for (Datum& datum : launch.data) {
    if (starts_at(expression, *datum.item)) return &datum;
  }
  // `p` alone also stands for `p[first:count]`, if there is only one such section.
  const auto is_section_of_it = [&](const Datum& datum) {
    return datum.item->expression.address == expression.address;
  };
  if (std::ranges::count_if(launch.data, is_section_of_it) != 1) return nullptr;
  return &*std::ranges::find_if(launch.data, is_section_of_it);
}

void collect_data(Launch& launch, Diagnostics& diagnostics) {
  for (const Clause& clause : launch.task->clauses) {
    if (!names_data(clause.kind)) continue;

    for (const Item& item : clause.items) {
      auto datum = std::ranges::find(launch.data, start_of(item),
                                     [](const Datum& other) { return start_of(*other.item); });
      if (datum == launch.data.end()) {
        check_item(item, diagnostics);
        if (clause.kind == ClauseKind::reduction) check_reduced(item, diagnostics);
        datum = launch.data.insert(datum, Datum{.item = &item, .access = clause.kind});
      } else if (clause.kind == ClauseKind::reduction || datum->access == ClauseKind::reduction) {
        diagnostics.error(item.expression.span, "'{}' is reduced, so it can be in no other clause",
                          item.expression.code);
      } else if (length_key(item) != length_key(*datum->item)) {
        diagnostics.error(item.expression.span, "'{}' is listed twice with different lengths",
                          item.expression.code);
        diagnostics.note(datum->item->expression.span, "it is first listed here");
      }
      if (datum->access != clause.kind) datum->access = ClauseKind::inout;
      if (clause.kind != ClauseKind::input && datum->written == nullptr) datum->written = &item;
    }
  }
}

}  // namespace mglc
