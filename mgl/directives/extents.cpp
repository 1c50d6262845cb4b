#include "mgl/directives/extents.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "mgl/directives/mirror.hpp"

namespace MGL::directives {
namespace {

constexpr std::int64_t longest = std::int64_t{1} << 46;

bool is_mapped(Bytes bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t begin = bytes.begin / page * page;
  return msync(reinterpret_cast<void*>(begin), bytes.end - begin, MS_ASYNC) == 0;
}

std::size_t start_of(const Section& section) {
  return address_of(section.memory.data) +
         (static_cast<std::size_t>(section.first) * section.memory.element_size);
}

}  // namespace

Bytes open_ended(const Section& section, std::size_t element_size) {
  const std::size_t begin = std::max(start_of(section), Mirror::addresses.begin);
  const std::size_t unit = std::max<std::size_t>(element_size, 1);
  return {begin, begin + (2 * longest / unit * unit)};
}

MGL::detail::Reach joined(const MGL::detail::Reach& a, const MGL::detail::Reach& b) {
  const auto lower = [](auto x, auto y) { return x && y ? std::min(x, y) : x ? x : y; };
  return {.reads = a.reads || b.reads,
          .writes = a.writes || b.writes,
          .surely_writes = a.surely_writes || b.surely_writes,
          .covers = a.covers || b.covers,
          .follows_data = a.follows_data || b.follows_data,
          .end = std::max(a.end, b.end),
          .sure_end = std::max(a.sure_end, b.sure_end),
          .begin = lower(a.begin, b.begin),
          .sure_begin = lower(a.sure_begin, b.sure_begin)};
}

std::optional<Bytes> reached_bytes(const Section& section, const MGL::detail::Reach& reach,
                                   std::size_t assumed, bool has_plain_indices) {
  if (!reach.reads && !reach.writes) return Bytes{};
  if (!reach.begin || *reach.begin < -longest || reach.end > longest) return std::nullopt;
  const std::size_t start = start_of(section);
  const Bytes bytes{start + static_cast<std::size_t>(*reach.begin), start + reach.end};
  if (section.memory.data == nullptr || !Mirror::addresses.contains(bytes)) return std::nullopt;

  const bool is_begin_sure = reach.sure_begin == reach.begin || *reach.begin >= 0;
  if (is_begin_sure && (reach.sure_end == reach.end || reach.end <= assumed)) return bytes;
  // Bytes too many do no harm if they are only read.
  const bool is_safe = !reach.follows_data && (has_plain_indices || !reach.writes);
  return is_safe && is_mapped(bytes) ? std::optional(bytes) : std::nullopt;
}

Bytes reached_within(Bytes buffer, const MGL::detail::Reach& reach) {
  if (!reach.reads && !reach.writes) return {};
  if (reach.sure_begin.value_or(0) < 0 || reach.sure_end > buffer.size()) return buffer;
  const auto begin = static_cast<std::size_t>(std::max<std::int64_t>(reach.begin.value_or(0), 0));
  const std::size_t end = std::min<std::size_t>(reach.end, buffer.size());
  return begin < end ? Bytes{buffer.begin + begin, buffer.begin + end} : buffer;
}

Bytes whole_elements(Bytes bytes, std::size_t origin, std::size_t element_size) {
  const auto floored = [&](std::size_t address) {
    const auto offset = static_cast<std::int64_t>(address - origin);
    const auto unit = static_cast<std::int64_t>(element_size);
    return address - static_cast<std::size_t>(((offset % unit) + unit) % unit);
  };
  return bytes.empty() ? Bytes{}
                       : Bytes{floored(bytes.begin), floored(bytes.end + element_size - 1)};
}

}  // namespace MGL::directives
