#include "mgl/directives/combiners.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <limits>
#include <map>

namespace MGL::directives {
namespace {

template <class Number>
std::string identity_as(std::string_view combiner) {
  using Limits = std::numeric_limits<Number>;
  Number identity = 0;
  if (combiner == "*" || combiner == "&&") identity = 1;
  if (combiner == "&") identity = static_cast<Number>(-1);
  if (combiner == "min") identity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (combiner == "max") {
    identity =
        Limits::has_infinity ? static_cast<Number>(0 - Limits::infinity()) : Limits::lowest();
  }
  return MGL::detail::BytesOf<Number>({&identity, 1});
}

}  // namespace

MGL::detail::Reduction reduction_by(std::string_view combiner, std::string_view type,
                                    std::string identity) {
  static const std::map<std::string_view, std::string (*)(std::string_view)> identities{
      {"char", identity_as<std::int8_t>},   {"uchar", identity_as<std::uint8_t>},
      {"short", identity_as<std::int16_t>}, {"ushort", identity_as<std::uint16_t>},
      {"int", identity_as<std::int32_t>},   {"uint", identity_as<std::uint32_t>},
      {"long", identity_as<std::int64_t>},  {"ulong", identity_as<std::uint64_t>},
      {"float", identity_as<float>},        {"double", identity_as<double>}};
  std::string combine = fmt::format("{}(a, b)", combiner);
  if (identity.empty()) {
    identity = identities.at(type)(combiner);
    combine = combiner == "min"   ? "b < a ? b : a"
              : combiner == "max" ? "a < b ? b : a"
                                  : fmt::format("a {} b", combiner);
  }
  return {std::string(type), std::move(combine), std::move(identity), /*keeps_old=*/true};
}

}  // namespace MGL::directives
