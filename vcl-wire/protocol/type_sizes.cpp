#include "vcl-wire/protocol/type_sizes.hpp"

#include <algorithm>
#include <map>

namespace vcl {
namespace {

bool is_one_of(cl_uint value, std::initializer_list<cl_uint> values) {
  return std::ranges::count(values, value) > 0;
}

std::uint64_t channel_count(cl_channel_order order) {
  if (is_one_of(order, {CL_R, CL_A, CL_INTENSITY, CL_LUMINANCE, CL_DEPTH})) return 1;
  if (is_one_of(order, {CL_RG, CL_RA, CL_Rx})) return 2;
  if (is_one_of(order, {CL_RGB, CL_RGx, CL_sRGB})) return 3;
  if (is_one_of(order,
                {CL_RGBA, CL_BGRA, CL_ARGB, CL_ABGR, CL_RGBx, CL_sRGBA, CL_sBGRA, CL_sRGBx})) {
    return 4;
  }
  return 0;
}

}  // namespace

std::uint64_t built_in_size(std::string_view type) {
  static const std::map<std::string_view, std::uint64_t> scalars{
      {"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"half", 2},  {"int", 4},
      {"uint", 4}, {"float", 4}, {"long", 8},  {"ulong", 8},  {"double", 8}};
  static const std::map<std::string_view, std::uint64_t> lanes{{"", 1},  {"2", 2}, {"3", 4},
                                                               {"4", 4}, {"8", 8}, {"16", 16}};
  if (type.starts_with("unsigned ")) type.remove_prefix(type.find(' ') + 1);
  const std::size_t digits = std::min(type.find_first_of("0123456789"), type.size());
  const auto scalar = scalars.find(type.substr(0, digits));
  const auto count = lanes.find(type.substr(digits));
  return scalar != scalars.end() && count != lanes.end() ? scalar->second * count->second : 0;
}

std::uint64_t pixel_size(const ImageFormat& format) {
  const auto [order, type] = format;
  const std::uint64_t channels = channel_count(order);
  if (is_one_of(type, {CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010})) {
    if (!is_one_of(order, {CL_RGB, CL_RGBx})) return 0;
    return type == CL_UNORM_INT_101010 ? 4 : 2;
  }
  if (type == CL_UNORM_INT_101010_2) return order == CL_RGBA ? 4 : 0;
  if (is_one_of(type, {CL_SNORM_INT8, CL_UNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8}))
    return channels;
  if (is_one_of(type, {CL_SNORM_INT16, CL_UNORM_INT16, CL_SIGNED_INT16, CL_UNSIGNED_INT16,
                       CL_HALF_FLOAT})) {
    return 2 * channels;
  }
  return is_one_of(type, {CL_SIGNED_INT32, CL_UNSIGNED_INT32, CL_FLOAT}) ? 4 * channels : 0;
}

}  // namespace vcl
