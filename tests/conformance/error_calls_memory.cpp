#include "tests/conformance/error_calls.hpp"

namespace vcl::test {
namespace {

constexpr std::array<cl_mem_properties, 3> unknown_property{0x7777, 1, 0};

/// What holds for everything that makes a buffer or an image.
Call& try_memory_flags(Call&& creation, void* host) {
  return creation.gives(CL_INVALID_VALUE, {{"flags", 1 << 30}})
      .gives(CL_INVALID_VALUE, {{"flags", CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY}})
      .gives(CL_INVALID_VALUE, {{"flags", CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS}})
      .gives(CL_INVALID_VALUE,
             {{"flags", CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR}, {"host", host}})
      .gives(CL_INVALID_HOST_PTR, {{"flags", CL_MEM_COPY_HOST_PTR}})
      .gives(CL_INVALID_HOST_PTR, {{"host", host}});
}

}  // namespace

void ErrorCalls::call_buffers() {
  void* host = host_.data();
  const auto too_large = info<cl_ulong>(clGetDeviceInfo, device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1;
  try_memory_flags(call(ENTRY(clCreateBuffer),
                        {{"context", context_}, {"flags", 0}, {"size", 4}, {"host", nullptr}}),
                   host)
      .gives(CL_INVALID_BUFFER_SIZE, {{"size", 0}})
      .gives(CL_INVALID_BUFFER_SIZE, {{"size", too_large}});
  try_memory_flags(call(ENTRY(clCreateBufferWithProperties), {{"context", context_},
                                                              {"properties", nullptr},
                                                              {"flags", 0},
                                                              {"size", 4},
                                                              {"host", nullptr}}),
                   host)
      .gives(CL_INVALID_BUFFER_SIZE, {{"size", 0}})
      .gives(CL_INVALID_PROPERTY, {{"properties", unknown_property.data()}});

  using Region = std::array<std::size_t, 2>;
  const Region start{0, 4};
  call(ENTRY(clCreateSubBuffer), {{"buffer", buffer_},
                                  {"flags", 0},
                                  {"type", CL_BUFFER_CREATE_TYPE_REGION},
                                  {"region", start.data()}})
      .gives(CL_INVALID_MEM_OBJECT, {{"buffer", make_sub_buffer(buffer_, 0, 8)}})
      .gives(CL_INVALID_MEM_OBJECT, {{"buffer", image_}})
      .gives(CL_INVALID_VALUE, {{"flags", CL_MEM_ALLOC_HOST_PTR}})
      .gives(CL_INVALID_VALUE,
             {{"buffer", make_buffer(context_, 8, CL_MEM_READ_ONLY)}, {"flags", CL_MEM_READ_WRITE}})
      .gives(CL_INVALID_VALUE, {{"buffer", make_buffer(context_, 8, CL_MEM_HOST_NO_ACCESS)},
                                {"flags", CL_MEM_HOST_READ_ONLY}})
      .gives(CL_INVALID_VALUE, {{"type", 0}})
      .gives(CL_INVALID_VALUE, {{"region", nullptr}})
      .gives(CL_INVALID_VALUE, {{"region", Region{512, 513}.data()}})
      .gives(CL_INVALID_VALUE, {{"region", Region{512, SIZE_MAX}.data()}})
      .gives(CL_INVALID_BUFFER_SIZE, {{"region", Region{0, 0}.data()}})
      .gives(CL_MISALIGNED_SUB_BUFFER_OFFSET, {{"region", Region{1, 4}.data()}});
  call_retain_and_release(ENTRY(clRetainMemObject), ENTRY(clReleaseMemObject), {"buffer", buffer_});
  call(ENTRY(clGetMemObjectInfo), {{"buffer", buffer_}, {"name", CL_MEM_SIZE}});
  call(ENTRY(clSetMemObjectDestructorCallback),
       {{"buffer", buffer_}, {"callback", +[](cl_mem, void*) {}}, {"user_data", nullptr}})
      .gives(CL_INVALID_VALUE, {{"callback", nullptr}});
}

void ErrorCalls::call_buffer_commands() {
  void* host = host_.data();
  const Memory sealed = make_buffer(context_, 1024, CL_MEM_HOST_NO_ACCESS);
  const auto try_range = [&](Call&& command) -> Call& {
    return command.gives(CL_INVALID_CONTEXT, {{"buffer", foreign_buffer_}})
        .gives(CL_INVALID_MEM_OBJECT, {{"buffer", image_}})
        .gives(CL_INVALID_VALUE, {{"offset", 1024}})
        .gives(CL_INVALID_VALUE, {{"offset", SIZE_MAX - 3}});
  };
  for (const Entry& entry : {ENTRY(clEnqueueWriteBuffer), ENTRY(clEnqueueReadBuffer)}) {
    try_range(call(entry, {{"queue", queue_},
                           {"buffer", buffer_},
                           {"blocking", CL_TRUE},
                           {"offset", 0},
                           {"size", 8},
                           {"host", host}}))
        .gives(CL_INVALID_VALUE, {{"host", nullptr}})
        .gives(CL_INVALID_OPERATION, {{"buffer", sealed}});
    write(queue_, buffer_, std::vector<char>(1024));
  }
  try_range(call(ENTRY(clEnqueueCopyBuffer), {{"queue", queue_},
                                              {"buffer", buffer_},
                                              {"target", buffer_},
                                              {"offset", 0},
                                              {"target_offset", 512},
                                              {"size", 8}}))
      .gives(CL_INVALID_CONTEXT, {{"target", foreign_buffer_}})
      .gives(CL_INVALID_VALUE, {{"target_offset", 1020}})
      .gives(CL_MEM_COPY_OVERLAP, {{"target_offset", 7}})
      .gives(CL_MEM_COPY_OVERLAP, {{"buffer", make_sub_buffer(buffer_, 512, 8)},
                                   {"target", make_sub_buffer(buffer_, 0, 1024)}});
  try_range(call(ENTRY(clEnqueueFillBuffer), {{"queue", queue_},
                                              {"buffer", buffer_},
                                              {"pattern", host},
                                              {"pattern_size", 4},
                                              {"offset", 0},
                                              {"size", 12}}))
      .gives(CL_INVALID_VALUE, {{"pattern", nullptr}})
      .gives(CL_INVALID_VALUE, {{"pattern_size", 0}})
      .gives(CL_INVALID_VALUE, {{"pattern_size", 3}})
      .gives(CL_INVALID_VALUE, {{"pattern_size", 256}, {"size", 256}})
      .gives(CL_INVALID_VALUE, {{"offset", 2}})
      .gives(CL_INVALID_VALUE, {{"size", 6}});

  const Triple box{4, 2, 2};
  const auto try_box = [&](Call&& command) -> Call& {
    return command.gives(CL_INVALID_CONTEXT, {{"buffer", foreign_buffer_}})
        .gives(CL_INVALID_VALUE, {{"origin", Triple{1020, 0, 0}.data()}})
        .gives(CL_INVALID_VALUE, {{"origin", Triple{0, 0, SIZE_MAX / 8 + 1}.data()}})
        .gives(CL_INVALID_VALUE, {{"region", Triple{4, 0, 1}.data()}})
        .gives(CL_INVALID_VALUE, {{"region", nullptr}})
        .gives(CL_INVALID_VALUE, {{"row", 3}})
        .gives(CL_INVALID_VALUE, {{"slice", 4}})
        .gives(CL_INVALID_VALUE, {{"other_row", 3}});
  };
  for (const Entry& entry : {ENTRY(clEnqueueWriteBufferRect), ENTRY(clEnqueueReadBufferRect)}) {
    try_box(call(entry, {{"queue", queue_},
                         {"buffer", buffer_},
                         {"blocking", CL_TRUE},
                         {"origin", zeros.data()},
                         {"host_origin", zeros.data()},
                         {"region", box.data()},
                         {"row", 0},
                         {"slice", 0},
                         {"other_row", 0},
                         {"other_slice", 0},
                         {"host", host}}))
        .gives(CL_INVALID_VALUE, {{"host", nullptr}})
        .gives(CL_INVALID_OPERATION, {{"buffer", sealed}});
    write(queue_, buffer_, std::vector<char>(1024));
  }
  try_box(call(ENTRY(clEnqueueCopyBufferRect), {{"queue", queue_},
                                                {"buffer", buffer_},
                                                {"target", sealed},
                                                {"origin", zeros.data()},
                                                {"target_origin", zeros.data()},
                                                {"region", box.data()},
                                                {"row", 0},
                                                {"slice", 0},
                                                {"other_row", 0},
                                                {"other_slice", 0}}))
      .gives(CL_MEM_COPY_OVERLAP, {{"target", buffer_}, {"target_origin", Triple{3, 1, 1}.data()}});

  const Memory mapped = make_buffer(context_, std::vector<char>(1024), CL_MEM_READ_WRITE);
  try_range(call(ENTRY(clEnqueueMapBuffer), {{"queue", queue_},
                                             {"buffer", mapped},
                                             {"blocking", CL_TRUE},
                                             {"flags", CL_MAP_READ},
                                             {"offset", 0},
                                             {"size", 8}}))
      .gives(CL_INVALID_VALUE, {{"size", 0}})
      .gives(CL_INVALID_VALUE, {{"flags", 1 << 20}})
      .gives(CL_INVALID_VALUE, {{"flags", CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION}})
      .gives(CL_INVALID_OPERATION, {{"buffer", sealed}});
  const auto map = [&] {
    return clEnqueueMapBuffer(queue_, mapped, CL_TRUE, CL_MAP_READ, 8, 8, 0, nullptr, nullptr,
                              Checked());
  };
  map();  // so that the pointer is still mapped after the call that works
  call(ENTRY(clEnqueueUnmapMemObject), {{"queue", queue_}, {"buffer", mapped}, {"pointer", map()}})
      .gives(CL_INVALID_VALUE, {{"pointer", host}});

  call(ENTRY(clEnqueueMigrateMemObjects),
       {{"queue", queue_}, {"count", 1}, {"objects", buffer_.list()}, {"flags", 0}})
      .gives(CL_INVALID_CONTEXT, {{"objects", foreign_buffer_.list()}})
      .gives(CL_INVALID_MEM_OBJECT, {{"objects", event_.list()}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"objects", nullptr}})
      .gives(CL_INVALID_VALUE, {{"flags", 1 << 20}});
  ok(clFinish(queue_));
}

void ErrorCalls::call_images_and_samplers() {
  void* host = host_.data();
  const cl_image_format nonsense{CL_RGBA, CL_UNORM_SHORT_565};
  const cl_image_format unsupported{CL_RGBx, CL_UNORM_INT_101010};
  const auto try_format = [&](Call&& creation) -> Call& {
    return try_memory_flags(std::move(creation), host)
        .gives(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, {{"format", nullptr}})
        .gives(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, {{"format", &nonsense}})
        .gives(CL_IMAGE_FORMAT_NOT_SUPPORTED, {{"format", &unsupported}});
  };
  const cl_image_desc flat{CL_MEM_OBJECT_IMAGE2D, 8, 8};
  const cl_image_desc wide{CL_MEM_OBJECT_IMAGE2D, 1 << 30, 1};
  const cl_image_desc typeless{CL_MEM_OBJECT_BUFFER, 8, 8};
  const cl_image_desc pitched{CL_MEM_OBJECT_IMAGE2D, 8, 8, 0, 0, 31};
  const cl_image_desc unbacked{CL_MEM_OBJECT_IMAGE1D_BUFFER, 8};
  const auto try_description = [&](Call& creation) -> Call& {
    return creation.gives(CL_INVALID_IMAGE_SIZE, {{"description", &wide}})
        .gives(CL_INVALID_IMAGE_DESCRIPTOR, {{"description", nullptr}})
        .gives(CL_INVALID_IMAGE_DESCRIPTOR, {{"description", &typeless}})
        .gives(CL_INVALID_IMAGE_DESCRIPTOR, {{"description", &unbacked}})
        .gives(CL_INVALID_IMAGE_DESCRIPTOR,
               {{"description", &pitched}, {"flags", CL_MEM_COPY_HOST_PTR}, {"host", host}});
  };
  try_description(try_format(call(ENTRY(clCreateImage), {{"context", context_},
                                                         {"flags", 0},
                                                         {"format", &format},
                                                         {"description", &flat},
                                                         {"host", nullptr}})));
  try_description(try_format(call(ENTRY(clCreateImageWithProperties), {{"context", context_},
                                                                       {"properties", nullptr},
                                                                       {"flags", 0},
                                                                       {"format", &format},
                                                                       {"description", &flat},
                                                                       {"host", nullptr}})))
      .gives(CL_INVALID_PROPERTY, {{"properties", unknown_property.data()}});
  try_format(call(ENTRY(clCreateImage2D), {{"context", context_},
                                           {"flags", 0},
                                           {"format", &format},
                                           {"width", 8},
                                           {"height", 8},
                                           {"row", 0},
                                           {"host", nullptr}}))
      .gives(CL_INVALID_IMAGE_SIZE, {{"width", 0}})
      .gives(CL_INVALID_IMAGE_SIZE, {{"height", 1 << 30}});
  try_format(call(ENTRY(clCreateImage3D), {{"context", context_},
                                           {"flags", 0},
                                           {"format", &format},
                                           {"width", 8},
                                           {"height", 8},
                                           {"depth", 2},
                                           {"row", 0},
                                           {"slice", 0},
                                           {"host", nullptr}}))
      .gives(CL_INVALID_IMAGE_SIZE, {{"depth", 1}});
  call(ENTRY(clGetSupportedImageFormats), {{"context", context_},
                                           {"flags", CL_MEM_READ_ONLY},
                                           {"type", CL_MEM_OBJECT_IMAGE2D},
                                           {"room", 1},
                                           {"formats", host},
                                           {"count", nullptr}})
      .gives(CL_INVALID_VALUE, {{"flags", 1 << 30}})
      .gives(CL_INVALID_VALUE, {{"type", CL_MEM_OBJECT_BUFFER}})
      .gives(CL_INVALID_VALUE, {{"room", 0}});
  call(ENTRY(clGetImageInfo), {{"image", image_}, {"name", CL_IMAGE_WIDTH}})
      .gives(CL_INVALID_MEM_OBJECT, {{"image", buffer_}});

  using List = std::array<cl_sampler_properties, 5>;
  call(ENTRY(clCreateSampler), {{"context", context_},
                                {"normalised", CL_TRUE},
                                {"addressing", CL_ADDRESS_REPEAT},
                                {"filter", CL_FILTER_LINEAR}})
      .gives(CL_INVALID_VALUE, {{"addressing", 0}})
      .gives(CL_INVALID_VALUE, {{"filter", 0}});
  call(ENTRY(clCreateSamplerWithProperties), {{"context", context_}, {"properties", nullptr}})
      .gives(CL_INVALID_VALUE, {{"properties", List{0x7777, 1}.data()}})
      .gives(CL_INVALID_VALUE,
             {{"properties",
               List{CL_SAMPLER_NORMALIZED_COORDS, 1, CL_SAMPLER_NORMALIZED_COORDS, 1}.data()}});
  call_retain_and_release(ENTRY(clRetainSampler), ENTRY(clReleaseSampler), {"sampler", sampler_});
  call(ENTRY(clGetSamplerInfo), {{"sampler", sampler_}, {"name", CL_SAMPLER_CONTEXT}});
}

void ErrorCalls::call_image_commands() {
  void* host = host_.data();
  const Triple box{4, 4, 1};
  const Memory sealed = make_image(context_, CL_MEM_HOST_NO_ACCESS);
  const auto try_box = [&](Call&& command) -> Call& {
    return command.gives(CL_INVALID_CONTEXT, {{"image", foreign_image_}})
        .gives(CL_INVALID_MEM_OBJECT, {{"image", buffer_}})
        .gives(CL_INVALID_VALUE, {{"origin", Triple{5, 0, 0}.data()}})
        .gives(CL_INVALID_VALUE, {{"origin", Triple{0, SIZE_MAX, 0}.data()}})
        .gives(CL_INVALID_VALUE, {{"origin", Triple{0, 0, 1}.data()}})
        .gives(CL_INVALID_VALUE, {{"origin", nullptr}})
        .gives(CL_INVALID_VALUE, {{"region", Triple{4, 4, 2}.data()}})
        .gives(CL_INVALID_VALUE, {{"region", Triple{0, 4, 1}.data()}});
  };
  for (const Entry& entry : {ENTRY(clEnqueueReadImage), ENTRY(clEnqueueWriteImage)}) {
    try_box(call(entry, {{"queue", queue_},
                         {"image", make_image(context_)},
                         {"blocking", CL_TRUE},
                         {"origin", zeros.data()},
                         {"region", box.data()},
                         {"row", 0},
                         {"slice", 0},
                         {"host", host}}))
        .gives(CL_INVALID_VALUE, {{"host", nullptr}})
        .gives(CL_INVALID_VALUE, {{"row", 15}})
        .gives(CL_INVALID_OPERATION, {{"image", sealed}});
  }
  try_box(call(ENTRY(clEnqueueFillImage), {{"queue", queue_},
                                           {"image", image_},
                                           {"colour", host},
                                           {"origin", zeros.data()},
                                           {"region", box.data()}}))
      .gives(CL_INVALID_VALUE, {{"colour", nullptr}});
  try_box(call(ENTRY(clEnqueueCopyImage), {{"queue", queue_},
                                           {"image", image_},
                                           {"target", sealed},
                                           {"origin", zeros.data()},
                                           {"target_origin", zeros.data()},
                                           {"region", box.data()}}))
      .gives(CL_IMAGE_FORMAT_MISMATCH, {{"target", make_image(context_, 0, {CL_RGBA, CL_FLOAT})}})
      .gives(CL_MEM_COPY_OVERLAP, {{"target", image_}, {"target_origin", Triple{3, 3, 0}.data()}});
  try_box(call(ENTRY(clEnqueueCopyImageToBuffer), {{"queue", queue_},
                                                   {"image", image_},
                                                   {"buffer", buffer_},
                                                   {"origin", zeros.data()},
                                                   {"region", box.data()},
                                                   {"offset", 0}}))
      .gives(CL_INVALID_VALUE, {{"offset", 1000}});
  try_box(call(ENTRY(clEnqueueCopyBufferToImage), {{"queue", queue_},
                                                   {"buffer", buffer_},
                                                   {"image", image_},
                                                   {"offset", 0},
                                                   {"origin", zeros.data()},
                                                   {"region", box.data()}}))
      .gives(CL_INVALID_VALUE, {{"offset", 1000}});
  try_box(call(ENTRY(clEnqueueMapImage), {{"queue", queue_},
                                          {"image", make_image(context_)},
                                          {"blocking", CL_TRUE},
                                          {"flags", CL_MAP_READ},
                                          {"origin", zeros.data()},
                                          {"region", box.data()},
                                          {"row", host},
                                          {"slice", nullptr}}))
      .gives(CL_INVALID_VALUE, {{"row", nullptr}})
      .gives(CL_INVALID_OPERATION, {{"image", sealed}});
  ok(clFinish(queue_));
}

}  // namespace vcl::test
