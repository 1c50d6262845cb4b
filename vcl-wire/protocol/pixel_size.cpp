#include "vcl-wire/protocol/facts.hpp"

#include <algorithm>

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
