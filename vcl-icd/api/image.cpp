// Creating images, and asking about them.
#include "vcl-icd/api/pointers.hpp"

namespace vcl::icd {
namespace {

bool is_image_type(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

bool has_slices(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
}

bool has_height(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE2D || has_slices(type);
}

bool has_2d_views(const Device& device) {
  return device.facts().has_extension("cl_khr_image2d_from_buffer");
}

bool within_limits(const Device& device, const ImageLayout& image) {
  const auto fits = [&](cl_device_info width, cl_device_info rows, cl_device_info slices) {
    const auto limit = [&](cl_device_info name) {
      return name != 0 ? device.fact<std::size_t>(name) : 1;
    };
    return image.pixels.width / image.pixel_size <= limit(width) &&
           image.pixels.rows <= limit(rows) && image.pixels.slices <= limit(slices);
  };
  switch (image.type) {
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
      return fits(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, 0, 0);
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
      return fits(CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, 0);
    case CL_MEM_OBJECT_IMAGE3D:
      return fits(CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                  CL_DEVICE_IMAGE3D_MAX_DEPTH);
    default:
      return fits(CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                  CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
  }
}

bool has_format(const Device& device, const ImageLayout& image) {
  return std::ranges::count(device.image_formats(image.access, image.type), image.format) > 0;
}

/// An image takes the pitches of the host memory that it is made from.
Box pixels_of(const cl_image_desc& description, std::uint64_t pixel, bool has_host_memory) {
  const cl_mem_object_type type = description.image_type;
  const bool rows_are_images = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  const std::uint64_t rows = rows_are_images    ? description.image_array_size
                             : has_height(type) ? description.image_height
                                                : 1;
  const std::uint64_t slices = type == CL_MEM_OBJECT_IMAGE3D ? description.image_depth
                               : has_slices(type)            ? description.image_array_size
                                                             : 1;
  require(description.image_width > 0 && rows > 0 && slices > 0, CL_INVALID_IMAGE_DESCRIPTOR);
  require(std::max({description.image_width, rows, slices}) <= CL_UINT_MAX, CL_INVALID_IMAGE_SIZE);

  const auto pitch = [&](std::uint64_t given, std::uint64_t least, std::uint64_t unit) {
    require(given == 0 || (has_host_memory && given >= least && given % unit == 0),
            CL_INVALID_IMAGE_DESCRIPTOR);
    return given != 0 ? given : least;
  };
  Box box{0, description.image_width * pixel, rows, slices};
  box.row_pitch = pitch(description.image_row_pitch, box.width, pixel);
  if (rows_are_images)
    box.row_pitch = pitch(description.image_slice_pitch, box.row_pitch, box.row_pitch);
  box.slice_pitch = pitch(has_slices(type) ? description.image_slice_pitch : 0,
                          box.row_pitch * rows, box.row_pitch);
  return box;
}

/// The linear order that has the channels of `order`.
cl_channel_order linear_order(cl_channel_order order) {
  constexpr std::array<std::pair<cl_channel_order, cl_channel_order>, 5> twins{{{CL_sBGRA, CL_BGRA},
                                                                                {CL_sRGBA, CL_RGBA},
                                                                                {CL_sRGB, CL_RGB},
                                                                                {CL_sRGBx, CL_RGBx},
                                                                                {CL_DEPTH, CL_R}}};
  for (const auto& [other, linear] : twins) order = order == other ? linear : order;
  return order;
}

/// For a 2D image over a buffer, or over another 2D image.
void check_2d_view(const Context& context, const Memory& parent, const ImageLayout& image) {
  const auto most = [&](cl_device_info name) {
    cl_uint pixels = 1;
    for (const auto& device : context.devices())
      pixels = std::max(pixels, device->fact<cl_uint>(name));
    return pixels * image.pixel_size;
  };
  if (const auto& under = parent.image()) {
    require(under->type == CL_MEM_OBJECT_IMAGE2D && under->pixels == image.pixels,
            CL_INVALID_IMAGE_DESCRIPTOR);
    return require(under->format.type == image.format.type &&
                       linear_order(under->format.order) == linear_order(image.format.order),
                   CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  }
  const auto start = reinterpret_cast<std::uintptr_t>(parent.host_pointer());
  require(image.pixels.row_pitch % most(CL_DEVICE_IMAGE_PITCH_ALIGNMENT) == 0 &&
              start % most(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) == 0,
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  require(image.pixels.slice_pitch <= parent.size(), CL_INVALID_IMAGE_DESCRIPTOR);
}

cl_mem create_image_with_properties(cl_context handle, const cl_mem_properties* properties,
                                    cl_mem_flags flags, const cl_image_format* format,
                                    const cl_image_desc* description, void* host_pointer) {
  Context& context = Context::from(handle);
  auto given = read_memory_properties(properties);
  require(context.any_device(std::mem_fn(&Device::supports_images)), CL_INVALID_OPERATION);

  Memory* parent = description != nullptr ? Memory::find(description->mem_object) : nullptr;
  // A kernel may read and write it, which only the format queries tell apart from
  // CL_MEM_READ_WRITE.
  flags = checked_flags(flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE}, host_pointer, parent);
  require(format != nullptr, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  const ImageFormat kind{format->image_channel_order, format->image_channel_data_type};
  require(pixel_size(kind) > 0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  require(description != nullptr && is_image_type(description->image_type) &&
              description->num_mip_levels == 0 && description->num_samples == 0,
          CL_INVALID_IMAGE_DESCRIPTOR);
  const bool is_2d_view =
      description->image_type == CL_MEM_OBJECT_IMAGE2D && description->mem_object != nullptr;
  require(!is_2d_view || context.any_device(has_2d_views), CL_INVALID_OPERATION);
  const bool is_view = is_2d_view || description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
  require(is_view ? parent != nullptr && &parent->context() == &context &&
                        (is_2d_view || !parent->image())
                  : description->mem_object == nullptr,
          CL_INVALID_IMAGE_DESCRIPTOR);

  ImageLayout layout{
      description->image_type, kernel_access(flags), kind, pixel_size(kind),
      pixels_of(*description, pixel_size(kind), host_pointer != nullptr || is_2d_view)};
  if (is_2d_view && parent->image() && description->image_row_pitch == 0) {
    layout.pixels.row_pitch = parent->image()->pixels.row_pitch;
    layout.pixels.slice_pitch = parent->image()->pixels.slice_pitch;
  }
  require(context.any_device([&](const Device& device) { return within_limits(device, layout); }),
          CL_INVALID_IMAGE_SIZE);
  require(context.any_device([&](const Device& device) { return has_format(device, layout); }),
          CL_IMAGE_FORMAT_NOT_SUPPORTED);
  if (is_2d_view) check_2d_view(context, *parent, layout);
  require(layout.pixels.fits(is_view ? parent->size() : CL_LONG_MAX), CL_INVALID_IMAGE_DESCRIPTOR);
  require_on_host(host_pointer, layout.pixels.end());

  Memory::Description made{flags, std::move(given),
                           layout.pixels.slice_pitch * layout.pixels.slices, layout};
  return (is_view ? Memory::create(*parent, std::move(made), std::uint64_t{0})
                  : Memory::create(context, std::move(made), host_pointer))
      .handle();
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* description, void* host_pointer) {
  return create_image_with_properties(context, nullptr, flags, format, description, host_pointer);
}

/// OpenCL 1.1 had no descriptor, and so called every fault in one a wrong size.
cl_mem create_old_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                        const cl_image_desc& description, void* host_pointer) {
  try {
    return create_image(context, flags, format, &description, host_pointer);
  } catch (const ClError& error) {
    require(error.status() != CL_INVALID_IMAGE_DESCRIPTOR, CL_INVALID_IMAGE_SIZE);
    throw;
  }
}

cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       std::size_t width, std::size_t height, std::size_t row_pitch,
                       void* host_pointer) {
  return create_old_image(context, flags, format,
                          {CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, row_pitch}, host_pointer);
}

cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                       std::size_t width, std::size_t height, std::size_t depth,
                       std::size_t row_pitch, std::size_t slice_pitch, void* host_pointer) {
  return create_old_image(
      context, flags, format,
      {CL_MEM_OBJECT_IMAGE3D, width, height, depth > 1 ? depth : 0, 1, row_pitch, slice_pitch},
      host_pointer);
}

void get_supported_image_formats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                                 cl_uint room, cl_image_format* formats, cl_uint* count) {
  const Context& context = Context::from(handle);
  require(is_image_type(type) && (formats == nullptr || room > 0), CL_INVALID_VALUE);
  constexpr cl_mem_flags given_memory = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
  checked_flags(flags & ~(given_memory | CL_MEM_KERNEL_READ_AND_WRITE), nullptr, nullptr);
  const cl_mem_flags access = (flags & CL_MEM_KERNEL_READ_AND_WRITE) != 0
                                  ? CL_MEM_KERNEL_READ_AND_WRITE
                                  : kernel_access(flags);

  std::vector<ImageFormat> seen;
  std::vector<cl_image_format> all;
  for (const auto& device : context.devices()) {
    for (const ImageFormat& format : device->image_formats(access, type)) {
      if (std::ranges::count(seen, format) > 0) continue;
      seen.push_back(format);
      all.push_back({format.order, format.type});
    }
  }
  give_list(all, room, formats, count);
}

Info get_image_info(cl_mem handle, cl_image_info name) {
  const Memory& memory = Memory::from(handle);
  require(memory.image().has_value(), CL_INVALID_MEM_OBJECT);
  const auto& [type, access, format, pixel, box] = *memory.image();
  const auto only = [](bool applies, std::size_t value) { return applies ? value : 0; };
  const bool rows_are_images = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  switch (name) {
    case CL_IMAGE_FORMAT:
      return format;
    case CL_IMAGE_ELEMENT_SIZE:
      return pixel;
    case CL_IMAGE_ROW_PITCH:
      return box.row_pitch;
    case CL_IMAGE_SLICE_PITCH:
      return slice_pitch_of(*memory.image());
    case CL_IMAGE_WIDTH:
      return box.width / pixel;
    case CL_IMAGE_HEIGHT:
      return only(has_height(type), box.rows);
    case CL_IMAGE_DEPTH:
      return only(type == CL_MEM_OBJECT_IMAGE3D, box.slices);
    case CL_IMAGE_ARRAY_SIZE:
      return rows_are_images ? box.rows : only(type == CL_MEM_OBJECT_IMAGE2D_ARRAY, box.slices);
    case CL_IMAGE_BUFFER:
      return memory.parent() != nullptr ? memory.parent()->handle() : nullptr;
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
      return cl_uint{0};
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

}  // namespace

std::uint64_t slice_pitch_of(const ImageLayout& image) {
  if (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return image.pixels.row_pitch;
  return has_slices(image.type) ? image.pixels.slice_pitch : 0;
}

void check_image_support(const Device& device, const ImageLayout& image) {
  require(within_limits(device, image), CL_INVALID_IMAGE_SIZE);
  require(has_format(device, image), CL_IMAGE_FORMAT_NOT_SUPPORTED);
}

void add_image_calls(cl_icd_dispatch& table) {
  table.clCreateImage = entry<create_image>;
  table.clCreateImageWithProperties = entry<create_image_with_properties>;
  table.clCreateImage2D = entry<create_image_2d>;
  table.clCreateImage3D = entry<create_image_3d>;
  table.clGetSupportedImageFormats = entry<get_supported_image_formats>;
  table.clGetImageInfo = entry<get_image_info>;
}

}  // namespace vcl::icd
