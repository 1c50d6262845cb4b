// The native commands on a storage.
#include "vcl-daemon/driver/storage.hpp"

#include <bit>
#include <numeric>

namespace vcl::daemon {
namespace {

/// A box as the rectangular calls take it. Drivers count on an origin that is within its pitches.
struct Rectangle {
  explicit Rectangle(Box box) {
    // A slice pitch must be a multiple of the row pitch, which a box of single rows does not have.
    if (box.rows == 1) box = {box.offset, box.width, box.slices, 1, box.slice_pitch};
    region = {box.width, box.rows, box.slices};
    row_pitch = box.rows > 1 ? box.row_pitch : box.width;
    slice_pitch = box.slices > 1 ? box.slice_pitch : row_pitch * box.rows;
    const std::size_t slice = box.slices > 1 ? box.offset / slice_pitch : 0;
    const std::size_t rest = box.offset - slice * slice_pitch;
    origin = {rest % row_pitch, rest / row_pitch, slice};
  }

  std::array<std::size_t, 3> region{};
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;
  std::array<std::size_t, 3> origin{};
};

constexpr std::array<std::size_t, 3> host_origin{};

Native<cl_event> copy_box(Driver& driver, cl_command_queue queue, cl_mem from, const Box& box,
                          cl_mem to, const Box& target_box) {
  if (box.contiguous() && target_box.contiguous()) {
    return driver.enqueue("clEnqueueCopyBuffer", clEnqueueCopyBuffer, queue, from, to, box.offset,
                          target_box.offset, box.size());
  }
  const Rectangle source(box);
  const Rectangle target(target_box);
  return driver.enqueue("clEnqueueCopyBufferRect", clEnqueueCopyBufferRect, queue, from, to,
                        source.origin.data(), target.origin.data(), source.region.data(),
                        source.row_pitch, source.slice_pitch, target.row_pitch, target.slice_pitch);
}

/// The bytes of a pixel of that colour, rounded as the driver rounds.
std::string encode_colour(Device& device, const ImageFormat& kind, const void* colour) {
  Driver& driver = device.driver();
  const auto guard = driver.guard();
  const cl_image_format format{kind.order, kind.type};
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE1D, 1};
  const auto image = driver.create("clCreateImage", clCreateImage, device.context().get(), 0,
                                   &format, &description, nullptr);
  std::string pixel(query<std::size_t>(clGetImageInfo, image.get(), CL_IMAGE_ELEMENT_SIZE), '\0');
  constexpr std::array<std::size_t, 3> one{1, 1, 1};
  device.run_now([&](cl_command_queue queue, Events& events) {
    events.push_back(driver.enqueue("clEnqueueFillImage", clEnqueueFillImage, queue, image.get(),
                                    colour, host_origin.data(), one.data()));
    events.push_back(driver.enqueue("clEnqueueReadImage", clEnqueueReadImage, queue, image.get(),
                                    CL_FALSE, host_origin.data(), one.data(), 0, 0, pixel.data()));
  });
  return pixel;
}

}  // namespace

/// Nothing if the box is not a rectangle of the image.
std::optional<Storage::Pixels> Storage::pixels_of(const Box& box) const {
  const Box& all = image_->pixels;
  const std::uint64_t slice = box.offset / all.slice_pitch;
  const std::uint64_t row = box.offset % all.slice_pitch / all.row_pitch;
  const std::uint64_t column = box.offset % all.slice_pitch % all.row_pitch;
  if (column + box.width > all.width || row + box.rows > all.rows ||
      (box.rows > 1 && box.row_pitch != all.row_pitch) ||
      (box.slices > 1 && box.slice_pitch != all.slice_pitch)) {
    return std::nullopt;
  }
  return Pixels{{column / image_->pixel_size, row, slice},
                {box.width / image_->pixel_size, box.rows, box.slices}};
}

/// Calls `visit(pixels, their position in the box's stream)`.
void Storage::for_each_pixel_box(
    const Box& box, const std::function<void(const Pixels&, std::size_t)>& visit) const {
  if (const auto pixels = pixels_of(box)) return visit(*pixels, 0);

  // The box's rows cross the image's rows, so it is cut into rectangles.
  const Box& all = image_->pixels;
  const Box grid{0,          all.row_pitch, all.slice_pitch / all.row_pitch,
                 all.slices, all.row_pitch, all.slice_pitch};
  std::size_t position = 0;
  box.for_each_row([&](std::uint64_t offset) {
    grid.for_each_piece(offset, box.width, [&](const Box& piece, std::uint64_t) {
      const auto pixels = pixels_of(piece);
      if (!pixels) throw ClError(CL_INVALID_VALUE, "a transfer leaves its image");
      visit(*pixels, position);
      position += piece.size();
    });
  });
}

template <class Byte>
void Storage::transfer(cl_command_queue queue, const Window& window, Byte* host,
                       Events& events) const {
  // The reading and the writing call of each pair take the same arguments.
  const auto put = [&](std::pair<const char*, const char*> names, auto calls, auto... arguments) {
    constexpr std::size_t which = std::is_const_v<Byte> ? 1 : 0;
    events.push_back(device_->driver().enqueue(std::get<which>(names), std::get<which>(calls),
                                               queue, window.object.get(), CL_FALSE, arguments...));
  };
  if (image_) {
    for_each_pixel_box(window.box, [&](const Pixels& pixels, std::size_t position) {
      put({"clEnqueueReadImage", "clEnqueueWriteImage"},
          std::pair(&clEnqueueReadImage, &clEnqueueWriteImage), pixels.origin.data(),
          pixels.region.data(), 0, 0, host + position);
    });
  } else if (window.box.contiguous()) {
    put({"clEnqueueReadBuffer", "clEnqueueWriteBuffer"},
        std::pair(&clEnqueueReadBuffer, &clEnqueueWriteBuffer), window.box.offset,
        window.box.size(), host);
  } else {
    const Rectangle part(window.box);
    put({"clEnqueueReadBufferRect", "clEnqueueWriteBufferRect"},
        std::pair(&clEnqueueReadBufferRect, &clEnqueueWriteBufferRect), part.origin.data(),
        host_origin.data(), part.region.data(), part.row_pitch, part.slice_pitch, 0, 0, host);
  }
}
template void Storage::transfer(cl_command_queue, const Window&, std::byte*, Events&) const;
template void Storage::transfer(cl_command_queue, const Window&, const std::byte*, Events&) const;

Native<cl_event> Storage::clear(cl_command_queue queue, cl_mem object) const {
  static constexpr std::array<std::byte, 16> zeros{};
  if (!image_) {
    // Drivers fill faster with a wide pattern, whose size must divide the buffer's.
    return device_->driver().enqueue("clEnqueueFillBuffer", clEnqueueFillBuffer, queue, object,
                                     zeros.data(), std::gcd(size_, zeros.size()), 0, size_);
  }
  const Box& all = image_->pixels;
  const Triple region{all.width / image_->pixel_size, all.rows, all.slices};
  return device_->driver().enqueue("clEnqueueFillImage", clEnqueueFillImage, queue, object,
                                   zeros.data(), host_origin.data(), region.data());
}

Enqueued Storage::fill(cl_command_queue queue, const Box& box, const std::string& pattern) {
  return device_->pager().with_room([&] { return fill_window(queue, window(box), pattern); });
}

Enqueued Storage::fill_window(cl_command_queue queue, const Window& to,
                              std::string_view pattern) const {
  return {device_->driver().enqueue("clEnqueueFillBuffer", clEnqueueFillBuffer, queue,
                                    to.object.get(), pattern.data(), pattern.size(), to.box.offset,
                                    to.box.size())};
}

Enqueued Storage::fill_image(cl_command_queue queue, const FillImage& order) {
  return device_->pager().with_room([&]() -> Enqueued {
    // PoCL 3.1 crashes when it fills an image that lies over a buffer, so the buffer is filled.
    const auto& over = order.image.image;
    const std::string pixel =
        over && over->height == 0 ? encode_colour(*device_, over->format, order.color.data()) : "";
    const std::size_t size = pixel.size();
    if (!std::has_single_bit(size)) {
      return {device_->driver().enqueue("clEnqueueFillImage", clEnqueueFillImage, queue,
                                        open(order.image)->get(), order.color.data(),
                                        order.origin.data(), order.region.data())};
    }
    return fill_window(
        queue,
        window(Box::linear(order.image.offset + order.origin[0] * size, order.region[0] * size)),
        pixel);
  });
}

bool Storage::can_copy(const Box& box, const Storage& target, const Box& target_box) const {
  if (device_ != target.device_) return false;
  if (!image_ && !target.image_) return true;
  const auto suits = [](const Storage& storage, const Box& part) {
    return storage.image_ ? storage.pixels_of(part).has_value() : part.contiguous();
  };
  return suits(*this, box) && suits(target, target_box);
}

// The client has found that the two do not overlap. Within one buffer a driver may still refuse
// rectangles that have different pitches or that interleave, so those go through a temporary
// buffer.
Enqueued Storage::copy_between_buffers(cl_command_queue queue, const Window& from, const Window& to,
                                       bool same_storage) const {
  Driver& driver = device_->driver();
  try {
    return {copy_box(driver, queue, from.object.get(), from.box, to.object.get(), to.box)};
  } catch (const ClError& error) {
    const cl_int status = error.status();
    if (!same_storage || (status != CL_MEM_COPY_OVERLAP && status != CL_INVALID_VALUE)) throw;
  }
  const Box packed = from.box.packed();
  const Native<cl_mem> between =
      std::make_shared<Storage>(device_, packed.size(), std::nullopt, false)->native();
  Enqueued put{.first =
                   copy_box(driver, queue, from.object.get(), from.box, between.get(), packed)};
  put.last = copy_box(driver, queue, between.get(), packed, to.object.get(), to.box);
  return put;
}

Enqueued Storage::copy(cl_command_queue queue, const Box& box, Storage& target,
                       const Box& target_box) {
  const auto here = image_ ? pixels_of(box) : std::nullopt;
  const auto there = target.image_ ? target.pixels_of(target_box) : std::nullopt;
  return device_->pager().with_room([&] {
    const Window from = window(box);
    const Window to = target.window(target_box);
    const auto enqueue = [&](const char* name, auto call, auto... arguments) -> Enqueued {
      return {device_->driver().enqueue(name, call, queue, from.object.get(), to.object.get(),
                                        arguments...)};
    };
    if (here && there) {
      return enqueue("clEnqueueCopyImage", clEnqueueCopyImage, here->origin.data(),
                     there->origin.data(), here->region.data());
    }
    if (here) {
      return enqueue("clEnqueueCopyImageToBuffer", clEnqueueCopyImageToBuffer, here->origin.data(),
                     here->region.data(), to.box.offset);
    }
    if (!there) return copy_between_buffers(queue, from, to, this == &target);
    return enqueue("clEnqueueCopyBufferToImage", clEnqueueCopyBufferToImage, from.box.offset,
                   there->origin.data(), there->region.data());
  });
}

}  // namespace vcl::daemon
