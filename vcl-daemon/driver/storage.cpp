// A storage's native objects. storage_commands.cpp has what is done with them.
#include "vcl-daemon/driver/storage.hpp"

#include "vcl-daemon/driver/node_memory.hpp"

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

}  // namespace

Storage::Storage(std::shared_ptr<Device> device, std::uint64_t size,
                 std::optional<ImageLayout> image, bool cleared)
    : device_(std::move(device)), size_(size), image_(image), cleared_(cleared) {
  if (image && (image->pixel_size == 0 || !image->pixels.fits(size) ||
                image->pixels.row_pitch == 0 || image->pixels.slice_pitch == 0)) {
    throw ProtocolError("an image's layout does not fit its storage");
  }
}

Storage::Storage(std::shared_ptr<Device> device, std::uint64_t size,
                 std::shared_ptr<std::byte> placed, std::uint64_t lead)
    : device_(std::move(device)), size_(size), placed_(std::move(placed)), lead_(lead) {}

std::shared_ptr<std::byte> Storage::memory() {
  if (check_) check_();
  if (placed_) return placed_;
  const auto state = state_.lock();
  if (!state->memory) state->memory = node_memory(size_, device_->host_alignment());
  return state->memory;
}

// PoCL tracks sub-buffers as their parent, and crashes when it copies a rectangle of one.
void Storage::subdivide() { subdivided_ = !image_ && !device_->driver().is_pocl(); }

void Storage::touch() {
  if (check_) check_();
  if (placed_) return;
  if (used_at_ == 0) return void(native());
  used_at_.store(device_->pager().tick(), std::memory_order_relaxed);
}

// Allocating waits for the device, so it is done with no lock. If two threads race, the second to
// finish drops its object.
Native<cl_mem> Storage::native() {
  if (check_) check_();
  Native<cl_mem> made;
  auto state = state_.lock();
  if (!state->native) {
    const std::shared_ptr<std::byte> contents = state->paged_out;
    state.unlock();
    try {
      made = create();
      if (!direct() && !placed_) commit(made, contents.get());
    } catch (const ClError& error) {
      // The Pager acts on one code, and drivers refuse memory with any of three.
      if (error.status() != CL_OUT_OF_RESOURCES && error.status() != CL_OUT_OF_HOST_MEMORY) throw;
      throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.what());
    }
    state.lock();
    if (!state->native) state->native = made;
    state->paged_out = nullptr;
    if (!placed_ && !std::exchange(state->is_known_to_pager, true)) {
      device_->pager().add(weak_from_this());
    }
  }
  used_at_.store(device_->pager().tick(), std::memory_order_relaxed);
  return state->native;
}

Native<cl_mem> Storage::create() {
  Driver& driver = device_->driver();
  const Native<cl_context> context = device_->context();
  if (image_) {
    const cl_image_format format{image_->format.order, image_->format.type};
    const cl_image_desc description = describe_image(*image_);
    return driver.create("clCreateImage", clCreateImage, context.get(), image_->access, &format,
                         &description, nullptr);
  }
  if (!direct() && !placed_) {
    return driver.create("clCreateBuffer", clCreateBuffer, context.get(), CL_MEM_READ_WRITE, size_,
                         nullptr);
  }
  Native<cl_mem> buffer = driver.create("clCreateBuffer", clCreateBuffer, context.get(),
                                        CL_MEM_USE_HOST_PTR, lead_ + size_, memory().get() - lead_);
  if (placed_) return buffer;
  using Owner = std::shared_ptr<std::byte>;
  const auto let_go = [](cl_mem, void* owner) { delete static_cast<Owner*>(owner); };
  clSetMemObjectDestructorCallback(buffer.get(), let_go, new Owner(memory()));
  return buffer;
}

// A GPU's driver takes the memory at first use, and may report a refusal only in that command's
// event. So the first use is a command of our own, which can be retried.
void Storage::commit(const Native<cl_mem>& object, const std::byte* contents) {
  if (contents == nullptr && !cleared_ && device_->is_cpu()) return;
  device_->run_now([&](cl_command_queue queue, Events& events) {
    if (contents != nullptr) return transfer(queue, {object, whole()}, contents, events);
    if (cleared_) return events.push_back(clear(queue, object.get()));
    static constexpr std::array<std::byte, 16> pixel{};
    const std::size_t size = image_ ? std::min(image_->pixel_size, pixel.size()) : 1;
    transfer(queue, {object, Box::linear(0, size)}, pixel.data(), events);
  });
}

void Storage::page_out() {
  const Native<cl_mem> object = state_.lock()->native;
  if (!direct()) {
    const std::shared_ptr<std::byte> bytes = node_memory(size_);
    device_->run_now([&](cl_command_queue queue, Events& events) {
      transfer(queue, {object, whole()}, bytes.get(), events);
    });
    state_.lock()->paged_out = bytes;
  }
  for (const Opened& opened : opened_.alive()) *opened = nullptr;
  state_.lock()->native = nullptr;
  used_at_ = 0;
}

Native<cl_mem> Storage::sub_buffer(std::uint64_t offset, std::uint64_t size) {
  Native<cl_mem> parent = native();
  // Even all of it may be in use beside a sub-buffer, for other bytes than that has.
  if (image_ || (size == lead_ + size_ && !subdivided_)) return parent;
  const cl_buffer_region part{offset, size};
  return device_->driver().create("clCreateSubBuffer", clCreateSubBuffer, parent.get(), 0,
                                  CL_BUFFER_CREATE_TYPE_REGION, &part);
}

Storage::Window Storage::window(const Box& box) {
  const Box in_buffer = box.moved(lead_);
  if (!subdivided_) return {native(), in_buffer};
  const std::uint64_t start = in_buffer.offset - in_buffer.offset % device_->alignment();
  Window window{sub_buffer(start, in_buffer.end() - start), in_buffer};
  window.box.offset -= start;
  return window;
}

Native<cl_mem> Storage::image_over(const Native<cl_mem>& object, const ImageView& view) const {
  const cl_image_format format{view.format.order, view.format.type};
  cl_image_desc description{};
  description.image_type = view.height > 0 ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE1D_BUFFER;
  description.image_width = view.width;
  description.image_height = view.height;
  description.mem_object = object.get();
  const auto guard = device_->driver().guard();
  if (view.height > 0) {
    description.image_row_pitch =
        image_ ? query<std::size_t>(clGetImageInfo, object.get(), CL_IMAGE_ROW_PITCH)
               : view.row_pitch;
  }
  return device_->driver().create("clCreateImage", clCreateImage, device_->context().get(),
                                  view.access, &format, &description, nullptr);
}

Storage::Opened Storage::open(const View& view) {
  auto opened = std::make_shared<Native<cl_mem>>(sub_buffer(lead_ + view.offset, view.size));
  if (view.image) *opened = image_over(*opened, *view.image);
  opened_.add(opened);
  return opened;
}

}  // namespace vcl::daemon
