// A storage's native objects. storage_commands.cpp has what is done with them.
#include "vcl-daemon/driver/storage.hpp"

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

std::shared_ptr<std::byte> node_memory(std::uint64_t size) {
  auto memory = allocate_pages(size);
  if (!memory) throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the node is out of memory");
  return memory;
}

}  // namespace

void as_allocation(const std::function<void()>& allocate) {
  try {
    allocate();
  } catch (const ClError& error) {
    if (error.status() != CL_OUT_OF_RESOURCES && error.status() != CL_OUT_OF_HOST_MEMORY) throw;
    throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.what());
  }
}

Storage::Storage(std::shared_ptr<Device> device, std::uint64_t size,
                 std::optional<ImageLayout> image, bool cleared)
    : device_(std::move(device)), size_(size), image_(image), cleared_(cleared) {
  if (image && (image->pixel_size == 0 || !image->pixels.fits(size) ||
                image->pixels.row_pitch == 0 || image->pixels.slice_pitch == 0)) {
    throw ProtocolError("an image's layout does not fit its storage");
  }
}

Storage::~Storage() {
  if (position_) device_->pager().remove(*position_);
}

const std::shared_ptr<std::byte>& Storage::memory() {
  const std::lock_guard lock(memory_mutex_);
  if (!memory_) memory_ = node_memory(size_);
  return memory_;
}

// PoCL tracks sub-buffers as their parent, and crashes when it copies a rectangle of one.
void Storage::subdivide() {
  subdivided_ = !image_ && device_->driver().platform.name != "Portable Computing Language";
}

Native<cl_mem> Storage::native() {
  const auto guard = device_->driver().guard();
  const std::lock_guard lock(native_mutex_);
  if (native_) {
    touch();
    return native_;
  }
  as_allocation([&] {
    Native<cl_mem> object = create();
    if (!direct()) commit(object);
    native_ = std::move(object);
  });
  paged_out_ = nullptr;
  position_ = device_->pager().add(weak_from_this());
  return native_;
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
  if (!direct()) {
    return driver.create("clCreateBuffer", clCreateBuffer, context.get(), CL_MEM_READ_WRITE, size_,
                         nullptr);
  }
  Native<cl_mem> buffer = driver.create("clCreateBuffer", clCreateBuffer, context.get(),
                                        CL_MEM_USE_HOST_PTR, size_, memory().get());
  using Owner = std::shared_ptr<std::byte>;
  const auto let_go = [](cl_mem, void* owner) { delete static_cast<Owner*>(owner); };
  clSetMemObjectDestructorCallback(buffer.get(), let_go, new Owner(memory()));
  return buffer;
}

// A GPU's driver takes the memory at first use, and may tell of a refusal only in that command's
// event. So the first use is one of our own, which can be made again.
void Storage::commit(const Native<cl_mem>& object) {
  if (!paged_out_ && !cleared_ && device_->is_cpu()) return;
  device_->run_now([&](cl_command_queue queue, Events& events) {
    if (paged_out_) return write(queue, {object, whole()}, paged_out_.get(), events);
    if (cleared_) return events.push_back(clear(queue, object.get()));
    static constexpr std::array<std::byte, 16> pixel{};
    const std::size_t size = image_ ? std::min(image_->pixel_size, pixel.size()) : 1;
    write(queue, {object, Box::linear(0, size)}, pixel.data(), events);
  });
}

void Storage::page_out() {
  const auto guard = device_->driver().guard();
  const std::lock_guard lock(native_mutex_);
  if (!direct()) {
    std::shared_ptr<std::byte> bytes = node_memory(size_);
    device_->run_now([&](cl_command_queue queue, Events& events) {
      read(queue, {native_, whole()}, bytes.get(), events);
    });
    paged_out_ = std::move(bytes);
  }
  for (const auto& known : std::exchange(opened_, {})) {
    if (const Opened opened = known.lock()) *opened = nullptr;
  }
  native_ = nullptr;
  device_->pager().remove(*std::exchange(position_, std::nullopt));
}

Native<cl_mem> Storage::sub_buffer(std::uint64_t offset, std::uint64_t size) {
  Native<cl_mem> parent = native();
  if (image_ || size == size_) return parent;
  const cl_buffer_region part{offset, size};
  return device_->driver().create("clCreateSubBuffer", clCreateSubBuffer, parent.get(), 0,
                                  CL_BUFFER_CREATE_TYPE_REGION, &part);
}

Storage::Window Storage::window(const Box& box) {
  if (!subdivided_) return {native(), box};
  const auto bits = query<cl_uint>(clGetDeviceInfo, device_->id(), CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  const std::uint64_t start = box.offset - box.offset % std::max(bits / 8, 128U);
  Window window{sub_buffer(start, box.end() - start), box};
  window.box.offset -= start;
  return window;
}

Storage::Opened Storage::open(const View& view) {
  auto opened = std::make_shared<Native<cl_mem>>(sub_buffer(view.offset, view.size));
  if (view.format) {
    const cl_image_format format{view.format->order, view.format->type};
    cl_image_desc description{};
    description.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
    description.image_width = view.pixels;
    description.buffer = opened->get();
    *opened = device_->driver().create("clCreateImage", clCreateImage, device_->context().get(), 0,
                                       &format, &description, nullptr);
  }
  const std::lock_guard lock(native_mutex_);
  if (opened_.size() == opened_.capacity()) {
    std::erase_if(opened_, [](const auto& known) { return known.expired(); });
    opened_.reserve(2 * opened_.size());
  }
  opened_.push_back(opened);
  return opened;
}

}  // namespace vcl::daemon
