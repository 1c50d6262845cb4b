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

  // Its rows run across those of the image, which has no gaps there.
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

void Storage::read(cl_command_queue queue, const Window& from, std::byte* into,
                   Events& events) const {
  const auto put = [&](const char* name, auto call, auto... arguments) {
    events.push_back(
        device_->driver().enqueue(name, call, queue, from.object.get(), CL_FALSE, arguments...));
  };
  if (image_) {
    for_each_pixel_box(from.box, [&](const Pixels& pixels, std::size_t position) {
      put("clEnqueueReadImage", clEnqueueReadImage, pixels.origin.data(), pixels.region.data(), 0,
          0, into + position);
    });
  } else if (from.box.contiguous()) {
    put("clEnqueueReadBuffer", clEnqueueReadBuffer, from.box.offset, from.box.size(), into);
  } else {
    const Rectangle part(from.box);
    put("clEnqueueReadBufferRect", clEnqueueReadBufferRect, part.origin.data(), host_origin.data(),
        part.region.data(), part.row_pitch, part.slice_pitch, 0, 0, into);
  }
}

void Storage::write(cl_command_queue queue, const Window& to, const std::byte* from,
                    Events& events) const {
  const auto put = [&](const char* name, auto call, auto... arguments) {
    events.push_back(
        device_->driver().enqueue(name, call, queue, to.object.get(), CL_FALSE, arguments...));
  };
  if (image_) {
    for_each_pixel_box(to.box, [&](const Pixels& pixels, std::size_t position) {
      put("clEnqueueWriteImage", clEnqueueWriteImage, pixels.origin.data(), pixels.region.data(), 0,
          0, from + position);
    });
  } else if (to.box.contiguous()) {
    put("clEnqueueWriteBuffer", clEnqueueWriteBuffer, to.box.offset, to.box.size(), from);
  } else {
    const Rectangle part(to.box);
    put("clEnqueueWriteBufferRect", clEnqueueWriteBufferRect, part.origin.data(),
        host_origin.data(), part.region.data(), part.row_pitch, part.slice_pitch, 0, 0, from);
  }
}

void Storage::read(cl_command_queue queue, const Box& box, std::byte* into, Events& events) {
  device_->pager().with_room([&] { read(queue, window(box), into, events); });
}

void Storage::write(cl_command_queue queue, const Box& box, const std::byte* from, Events& events) {
  device_->pager().with_room([&] { write(queue, window(box), from, events); });
}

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
  Enqueued put;
  device_->pager().with_room([&] {
    const Window to = window(box);
    put.last = device_->driver().enqueue("clEnqueueFillBuffer", clEnqueueFillBuffer, queue,
                                         to.object.get(), pattern.data(), pattern.size(),
                                         to.box.offset, to.box.size());
  });
  return put;
}

Enqueued Storage::fill_image(cl_command_queue queue, const FillImage& order) {
  if (const auto& format = order.image.format) {
    // PoCL 3.1 crashes when it fills an image that lies over a buffer, so the buffer is filled.
    std::string pixel;
    device_->pager().with_room(
        [&] { pixel = encode_colour(*device_, *format, order.color.data()); });
    if (std::has_single_bit(pixel.size())) {
      return fill(queue,
                  Box::linear(order.image.offset + order.origin[0] * pixel.size(),
                              order.region[0] * pixel.size()),
                  pixel);
    }
  }
  Enqueued put;
  device_->pager().with_room([&] {
    put.last = device_->driver().enqueue("clEnqueueFillImage", clEnqueueFillImage, queue,
                                         open(order.image)->get(), order.color.data(),
                                         order.origin.data(), order.region.data());
  });
  return put;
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
// rectangles that have different pitches or that interleave, and these then pass through another.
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
  Enqueued put;
  device_->pager().with_room([&] {
    const Window from = window(box);
    const Window to = target.window(target_box);
    const auto enqueue = [&](const char* name, auto call, auto... arguments) {
      put.last = device_->driver().enqueue(name, call, queue, from.object.get(), to.object.get(),
                                           arguments...);
    };
    if (here && there) {
      enqueue("clEnqueueCopyImage", clEnqueueCopyImage, here->origin.data(), there->origin.data(),
              here->region.data());
    } else if (here) {
      enqueue("clEnqueueCopyImageToBuffer", clEnqueueCopyImageToBuffer, here->origin.data(),
              here->region.data(), to.box.offset);
    } else if (there) {
      enqueue("clEnqueueCopyBufferToImage", clEnqueueCopyBufferToImage, from.box.offset,
              there->origin.data(), there->region.data());
    } else {
      put = copy_between_buffers(queue, from, to, this == &target);
    }
  });
  return put;
}

}  // namespace vcl::daemon
