#include "vcl-daemon/driver/storage.hpp"

#include <bit>

#include "vcl-wire/io/pages.hpp"

namespace vcl::daemon {
namespace {

cl_image_desc describe_image(const ImageLayout& layout) {
  cl_image_desc description{};
  description.image_type = layout.type;
  description.image_width = layout.pixels.width / layout.pixel_size;
  if (layout.type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    description.image_array_size = layout.pixels.rows;
  } else if (layout.type != CL_MEM_OBJECT_IMAGE1D) {
    description.image_height = layout.pixels.rows;
  }
  if (layout.type == CL_MEM_OBJECT_IMAGE3D) description.image_depth = layout.pixels.slices;
  if (layout.type == CL_MEM_OBJECT_IMAGE2D_ARRAY) {
    description.image_array_size = layout.pixels.slices;
  }
  return description;
}

/// A box as the rectangular calls take it.
struct Rectangle {
  explicit Rectangle(Box box) : origin{box.offset, 0, 0} {
    // A slice pitch must be a multiple of the row pitch, which a box of single rows does not have.
    if (box.rows == 1) box = {box.offset, box.width, box.slices, 1, box.slice_pitch};
    region = {box.width, box.rows, box.slices};
    row_pitch = box.rows > 1 ? box.row_pitch : box.width;
    slice_pitch = box.slices > 1 ? box.slice_pitch : row_pitch * box.rows;
  }

  std::array<std::size_t, 3> region;
  std::size_t row_pitch;
  std::size_t slice_pitch;
  std::array<std::size_t, 3> origin;
};

constexpr std::array<std::size_t, 3> host_origin{};

/// The bytes of a pixel of that colour, rounded as the driver rounds.
std::string encode_colour(Device& device, const ImageFormat& kind, const void* colour) {
  Driver& driver = device.driver();
  const auto guard = driver.guard();
  const cl_image_format format{kind.order, kind.type};
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE1D, 1};
  const auto image = driver.create("clCreateImage", clCreateImage, device.context(), 0, &format,
                                   &description, nullptr);
  std::string pixel(query<std::size_t>(clGetImageInfo, image.get(), CL_IMAGE_ELEMENT_SIZE), '\0');
  constexpr std::array<std::size_t, 3> one{1, 1, 1};
  cl_command_queue queue = device.transfer_queue(Device::Direction::out);
  driver.enqueue("clEnqueueFillImage", clEnqueueFillImage, queue, image.get(), colour,
                 host_origin.data(), one.data());
  driver.enqueue("clEnqueueReadImage", clEnqueueReadImage, queue, image.get(), CL_TRUE,
                 host_origin.data(), one.data(), 0, 0, pixel.data());
  return pixel;
}

}  // namespace

Storage::Storage(std::shared_ptr<Device> device, std::uint64_t size,
                 std::optional<ImageLayout> image)
    : device_(std::move(device)), size_(size), image_(image) {
  if (image && (image->pixel_size == 0 || !image->pixels.fits(size) ||
                image->pixels.row_pitch == 0 || image->pixels.slice_pitch == 0)) {
    throw ProtocolError("an image's layout does not fit its storage");
  }
}

const std::shared_ptr<std::byte>& Storage::memory() {
  const std::lock_guard lock(memory_mutex_);
  if (!memory_) memory_ = allocate_pages(size_);
  if (!memory_) throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the node is out of memory");
  return memory_;
}

const Native<cl_mem>& Storage::native() {
  Driver& driver = device_->driver();
  const auto guard = driver.guard();
  const std::lock_guard lock(native_mutex_);
  if (native_) return native_;

  if (image_) {
    const cl_image_format format{image_->format.order, image_->format.type};
    const cl_image_desc description = describe_image(*image_);
    native_ = driver.create("clCreateImage", clCreateImage, device_->context(), image_->access,
                            &format, &description, nullptr);
  } else if (direct()) {
    native_ = driver.create("clCreateBuffer", clCreateBuffer, device_->context(),
                            CL_MEM_USE_HOST_PTR, size_, memory().get());
    using Owner = std::shared_ptr<std::byte>;
    const auto let_go = [](cl_mem, void* owner) { delete static_cast<Owner*>(owner); };
    clSetMemObjectDestructorCallback(native_.get(), let_go, new Owner(memory()));
  } else {
    native_ = driver.create("clCreateBuffer", clCreateBuffer, device_->context(), CL_MEM_READ_WRITE,
                            size_, nullptr);
  }
  return native_;
}

Native<cl_mem> Storage::open(const View& view) {
  Driver& driver = device_->driver();
  Native<cl_mem> object = native();
  if (!image_ && view.size != size_) {
    const cl_buffer_region part{view.offset, view.size};
    object = driver.create("clCreateSubBuffer", clCreateSubBuffer, object.get(), 0,
                           CL_BUFFER_CREATE_TYPE_REGION, &part);
  }
  if (!view.format) return object;

  const cl_image_format format{view.format->order, view.format->type};
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  description.image_width = view.pixels;
  description.buffer = object.get();
  return driver.create("clCreateImage", clCreateImage, device_->context(), 0, &format, &description,
                       nullptr);
}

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

void Storage::read(const Box& box, std::span<std::byte> into) {
  Driver& driver = device_->driver();
  cl_command_queue queue = device_->transfer_queue(Device::Direction::out);
  cl_mem object = native().get();
  if (image_) {
    for_each_pixel_box(box, [&](const Pixels& pixels, std::size_t position) {
      driver.enqueue("clEnqueueReadImage", clEnqueueReadImage, queue, object, CL_TRUE,
                     pixels.origin.data(), pixels.region.data(), 0, 0, &into[position]);
    });
  } else if (box.contiguous()) {
    driver.enqueue("clEnqueueReadBuffer", clEnqueueReadBuffer, queue, object, CL_TRUE, box.offset,
                   box.size(), into.data());
  } else {
    const Rectangle part(box);
    driver.enqueue("clEnqueueReadBufferRect", clEnqueueReadBufferRect, queue, object, CL_TRUE,
                   part.origin.data(), host_origin.data(), part.region.data(), part.row_pitch,
                   part.slice_pitch, 0, 0, into.data());
  }
}

void Storage::write(const Box& box, std::span<const std::byte> from) {
  Driver& driver = device_->driver();
  cl_command_queue queue = device_->transfer_queue(Device::Direction::in);
  cl_mem object = native().get();
  if (image_) {
    for_each_pixel_box(box, [&](const Pixels& pixels, std::size_t position) {
      driver.enqueue("clEnqueueWriteImage", clEnqueueWriteImage, queue, object, CL_TRUE,
                     pixels.origin.data(), pixels.region.data(), 0, 0, &from[position]);
    });
  } else if (box.contiguous()) {
    driver.enqueue("clEnqueueWriteBuffer", clEnqueueWriteBuffer, queue, object, CL_TRUE, box.offset,
                   box.size(), from.data());
  } else {
    const Rectangle part(box);
    driver.enqueue("clEnqueueWriteBufferRect", clEnqueueWriteBufferRect, queue, object, CL_TRUE,
                   part.origin.data(), host_origin.data(), part.region.data(), part.row_pitch,
                   part.slice_pitch, 0, 0, from.data());
  }
  // A blocking write promises only that the bytes are taken, and other queues will read them.
  const auto guard = driver.guard();
  check(clFinish(queue), "clFinish");
}

Native<cl_event> Storage::start_read(cl_command_queue queue, const Box& box, void* into) {
  return device_->driver().enqueue("clEnqueueReadBuffer", clEnqueueReadBuffer, queue,
                                   native().get(), CL_FALSE, box.offset, box.size(), into);
}

Native<cl_event> Storage::fill(cl_command_queue queue, const Box& box, const std::string& pattern) {
  return device_->driver().enqueue("clEnqueueFillBuffer", clEnqueueFillBuffer, queue,
                                   native().get(), pattern.data(), pattern.size(), box.offset,
                                   box.size());
}

Native<cl_event> Storage::fill_image(cl_command_queue queue, const FillImage& order,
                                     Native<cl_mem>& held) {
  Driver& driver = device_->driver();
  if (const auto& format = order.image.format) {
    // PoCL 3.1 crashes when it fills an image that lies over a buffer, so the buffer is filled.
    const std::string pixel = encode_colour(*device_, *format, order.color.data());
    if (std::has_single_bit(pixel.size())) {
      return fill(queue,
                  Box::linear(order.image.offset + order.origin[0] * pixel.size(),
                              order.region[0] * pixel.size()),
                  pixel);
    }
  }
  held = open(order.image);
  return driver.enqueue("clEnqueueFillImage", clEnqueueFillImage, queue, held.get(),
                        order.color.data(), order.origin.data(), order.region.data());
}

bool Storage::can_copy(const Box& box, const Storage& target, const Box& target_box) const {
  if (device_ != target.device_) return false;
  if (!image_ && !target.image_) return true;
  const auto suits = [](const Storage& storage, const Box& part) {
    return storage.image_ ? storage.pixels_of(part).has_value() : part.contiguous();
  };
  return suits(*this, box) && suits(target, target_box);
}

Native<cl_event> Storage::copy(cl_command_queue queue, const Box& box, Storage& target,
                               const Box& target_box) {
  Driver& driver = device_->driver();
  cl_mem from = native().get();
  cl_mem to = target.native().get();
  const auto here = image_ ? pixels_of(box) : std::nullopt;
  const auto there = target.image_ ? target.pixels_of(target_box) : std::nullopt;
  if (here && there) {
    return driver.enqueue("clEnqueueCopyImage", clEnqueueCopyImage, queue, from, to,
                          here->origin.data(), there->origin.data(), here->region.data());
  }
  if (here) {
    return driver.enqueue("clEnqueueCopyImageToBuffer", clEnqueueCopyImageToBuffer, queue, from, to,
                          here->origin.data(), here->region.data(), target_box.offset);
  }
  if (there) {
    return driver.enqueue("clEnqueueCopyBufferToImage", clEnqueueCopyBufferToImage, queue, from, to,
                          box.offset, there->origin.data(), there->region.data());
  }
  if (box.contiguous() && target_box.contiguous()) {
    return driver.enqueue("clEnqueueCopyBuffer", clEnqueueCopyBuffer, queue, from, to, box.offset,
                          target_box.offset, box.size());
  }
  const Rectangle source(box);
  const Rectangle destination(target_box);
  return driver.enqueue("clEnqueueCopyBufferRect", clEnqueueCopyBufferRect, queue, from, to,
                        source.origin.data(), destination.origin.data(), source.region.data(),
                        source.row_pitch, source.slice_pitch, destination.row_pitch,
                        destination.slice_pitch);
}

}  // namespace vcl::daemon
