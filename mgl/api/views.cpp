#include <fmt/core.h>
#include <mgl/views.hpp>

#include <algorithm>
#include <array>
#include <bit>

#include "common/opencl.hpp"
#include "mgl/graph/task_record.hpp"

namespace MGL::detail {
namespace {

/// The same rectangle for every part, packed.
class BlockHandler final : public ScatterHandler {
 public:
  explicit BlockHandler(const Segment& block) : block_(block) {}

  [[nodiscard]] std::size_t GetSubTaskSize(int /*part*/) const override {
    return block_.size * block_.rows;
  }
  [[nodiscard]] Grid GetSubTaskGlobalDim(int /*part*/) const override { return {}; }
  [[nodiscard]] Segment GetReadSegment(int /*part*/) const override { return block_; }
  [[nodiscard]] Segment GetWriteSegment(int /*part*/) const override { return block_; }

 private:
  Segment block_;
};

/// Zero if OpenCL has none.
cl_channel_type channel_type_of(Type element, PixelType type) {
  using Types = std::array<cl_channel_type, 3>;  // of 1, 2 and 4 bytes
  const bool is_signed = element.kind == Type::Kind::signed_integer;
  Types types = is_signed ? Types{CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32}
                          : Types{CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32};
  if (type == PIXEL_NORMALIZED) {
    types = is_signed ? Types{CL_SNORM_INT8, CL_SNORM_INT16} : Types{CL_UNORM_INT8, CL_UNORM_INT16};
  }
  if (element.kind == Type::Kind::floating) types = {0, 0, type == PIXEL_PLAIN ? CL_FLOAT : 0U};
  return element.size <= 4 ? types.at(std::countr_zero(element.size)) : 0;
}

}  // namespace

MemoryArgument BlockOf(const Buffer& matrix, Type element, std::size_t pitch,
                       const Rectangle& block) {
  const auto& [x, y, width, height] = block;
  const std::size_t count = matrix.GetSize() / element.size;
  const bool fits_row = x <= pitch && width <= pitch - x && x + width <= count;
  const std::size_t rows = fits_row && pitch != 0 ? ((count - x - width) / pitch) + 1 : 0;
  if (!fits_row || y > rows || height > rows - y) {
    throw Error(
        ERROR_RANGE,
        fmt::format("a block of {} by {} at ({}, {}) is out of bounds of {} elements in rows of {}",
                    width, height, x, y, count, pitch));
  }
  MemoryArgument memory = Internals::memory(matrix);
  memory.element = element;
  const BlockHandler handler({.global_offset = ((y * pitch) + x) * element.size,
                              .size = width * element.size,
                              .rows = height,
                              .global_pitch = pitch * element.size});
  memory.partition = std::make_shared<Partition>(handler, memory.offset);
  return memory;
}

MemoryArgument ImageOf(const Buffer& pixels, Type element, const ImageShape& shape) {
  const auto& [width, height, depth, channels, type] = shape;
  const ImageFormat format{
      std::array<cl_channel_order, 5>{0, CL_R, CL_RG, 0, CL_RGBA}.at(channels <= 4 ? channels : 0),
      channel_type_of(element, type),
      {width, height, depth}};
  if (format.channel_order == 0 || format.channel_type == 0) {
    throw Error(ERROR_ARGUMENT,
                "an image's pixels have 1, 2 or 4 floats or integers of up to 32 bits, and up to "
                "16 if they are normalized");
  }
  long double count = channels;
  for (const std::size_t length : format.size) count *= std::max<std::size_t>(length, 1);
  const std::size_t given = pixels.GetSize() / element.size;
  if (width == 0 || (depth != 0 && height == 0) || count != given) {
    throw Error(ERROR_RANGE, fmt::format("an image of {} by {} by {} pixels with {} channels does "
                                         "not have the array's {} elements",
                                         width, height, depth, channels, given));
  }
  MemoryArgument memory = Internals::memory(pixels);
  memory.element = element;
  memory.image = std::make_shared<const ImageFormat>(format);
  return memory;
}

}  // namespace MGL::detail
