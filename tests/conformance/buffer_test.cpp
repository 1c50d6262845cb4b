#include <array>

#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

constexpr const char* add_one = "kernel void k(global int* a) { ++a[get_global_id(0)]; }";

using Buffers = Conformance;
ON_EACH_DRIVER(Buffers);

TEST_P(Buffers, TakeCommandsOfNoBytesWithinTheirBounds) {
  SKIP_NATIVE("oclgrind", "is OpenCL 1.2");
  SKIP_NATIVE("pocl", "may refuse a size of 0, as OpenCL 1.2 did");
  const Memory buffer = make_buffer(context, Ints{5});
  cl_int word = 7;
  for (const std::size_t offset : {0U, 4U, 8U}) {
    SCOPED_TRACE(offset);
    const cl_int wanted = offset <= sizeof word ? CL_SUCCESS : CL_INVALID_VALUE;
    EXPECT_CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, 0, &word, 0, nullptr, nullptr),
              wanted);
    EXPECT_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, 0, &word, 0, nullptr, nullptr),
              wanted);
    EXPECT_CL(clEnqueueCopyBuffer(queue, buffer, buffer, 0, offset, 0, 0, nullptr, nullptr),
              wanted);
    EXPECT_CL(
        clEnqueueFillBuffer(queue, buffer, &word, sizeof word, offset, 0, 0, nullptr, nullptr),
        wanted);
  }

  const Event gate = make_user_event(context);
  Event done;
  ok(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 0, &word, 1, gate.list(), done.out()));
  EXPECT_EQ(status_of(done), CL_QUEUED);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clWaitForEvents(1, done.list()));
  EXPECT_EQ(word, 7);
  EXPECT_THAT(read<cl_int>(queue, buffer), ElementsAre(5));
}

TEST_P(Buffers, AllowTheHostOnlyWhatTheirFlagsSay) {
  const Kernel kernel = kernel_from(add_one);
  for (const cl_mem_flags flags :
       {CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_NO_ACCESS}) {
    SCOPED_TRACE(flags);
    const cl_int reading = flags == CL_MEM_HOST_READ_ONLY ? CL_SUCCESS : CL_INVALID_OPERATION;
    const cl_int writing = flags == CL_MEM_HOST_WRITE_ONLY ? CL_SUCCESS : CL_INVALID_OPERATION;
    const Memory whole = make_buffer(context, Ints{5}, flags);
    const Memory part = make_sub_buffer(whole, 0, 4);  // it inherits them
    for (cl_mem buffer : {whole.get(), part.get()}) {
      cl_int value = 5;
      EXPECT_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
                reading);
      EXPECT_CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
                writing);
      for (const cl_map_flags access : {CL_MAP_READ, CL_MAP_WRITE}) {
        cl_int error = 1;
        void* mapped =
            clEnqueueMapBuffer(queue, buffer, CL_TRUE, access, 0, 4, 0, nullptr, nullptr, &error);
        EXPECT_CL(error, access == CL_MAP_READ ? reading : writing);
        if (mapped != nullptr)
          ok(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr));
      }
    }
    set_args(kernel, whole);
    launch(queue, kernel, {1});
    const Memory copy = make_buffer(context, 4);
    ok(clEnqueueCopyBuffer(queue, whole, copy, 0, 0, 4, 0, nullptr, nullptr));
    EXPECT_THAT(read<cl_int>(queue, copy), ElementsAre(6));
  }
}

TEST_P(Buffers, InHostMemoryAreMappedThere) {
  Ints host(256, 1);
  const Memory whole = make_buffer(context, 1024, CL_MEM_USE_HOST_PTR, host.data());
  const Memory half = make_sub_buffer(whole, 512, 512);
  const Kernel kernel = kernel_from(add_one);
  set_args(kernel, whole);
  launch(queue, kernel, {256});
  void* mapped = clEnqueueMapBuffer(queue, half, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 8, 4, 0,
                                    nullptr, nullptr, Checked());
  EXPECT_EQ(mapped, &host[130]);
  EXPECT_EQ(host[130], 2);
  host[130] = 9;
  ok(clEnqueueUnmapMemObject(queue, half, mapped, 0, nullptr, nullptr));
  Ints expected(256, 2);
  expected[130] = 9;
  EXPECT_EQ(read<cl_int>(queue, whole), expected);
}

TEST_P(Buffers, AreFilledWithPatternsOfEverySize) {
  for (std::size_t size = 1; size <= 128; size *= 2) {
    Bytes expected = random_bytes(512);
    const Memory buffer = make_buffer(context, expected);
    Bytes pattern = random_bytes(size, 2);
    ok(clEnqueueFillBuffer(queue, buffer, pattern.data(), size, size, 2 * size, 0, nullptr,
                           nullptr));
    for (std::size_t i = 0; i < 2 * size; ++i) expected[size + i] = pattern[i % size];
    pattern.assign(size, 0);  // it is the caller's again at once
    EXPECT_EQ(read<std::uint8_t>(queue, buffer), expected) << size;
  }
}

TEST_P(Buffers, DescribeThemselves) {
  Bytes host(1024);
  const Memory whole =
      make_buffer(context, 1024, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, host.data());
  const Memory part = make_sub_buffer(whole, 512, 16);
  EXPECT_EQ(info<cl_mem_flags>(clGetMemObjectInfo, whole, CL_MEM_FLAGS),
            CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY);
  EXPECT_EQ(info<cl_mem>(clGetMemObjectInfo, whole, CL_MEM_ASSOCIATED_MEMOBJECT), nullptr);
  EXPECT_EQ(info<cl_mem>(clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT), whole.get());
  EXPECT_EQ(info<std::size_t>(clGetMemObjectInfo, part, CL_MEM_OFFSET), 512);
  EXPECT_EQ(info<std::size_t>(clGetMemObjectInfo, part, CL_MEM_SIZE), 16);
  EXPECT_EQ(info<void*>(clGetMemObjectInfo, part, CL_MEM_HOST_PTR), &host[512]);
  EXPECT_EQ(info<cl_context>(clGetMemObjectInfo, part, CL_MEM_CONTEXT), context.get());
}

using Properties = Conformance;
ON_EACH_DRIVER(Properties);

TEST_P(Properties, AreGivenBackAsTheyWereGiven) {
  SKIP_NATIVE("oclgrind", "is OpenCL 1.2");

  const std::vector<cl_queue_properties> profiling{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
                                                   0};
  const Queue profiled =
      own(clCreateCommandQueueWithProperties(context, device, profiling.data(), Checked()));
  EXPECT_EQ(
      info_list<cl_queue_properties>(clGetCommandQueueInfo, profiled, CL_QUEUE_PROPERTIES_ARRAY),
      profiling);
  EXPECT_EQ(info<cl_command_queue_properties>(clGetCommandQueueInfo, profiled, CL_QUEUE_PROPERTIES),
            CL_QUEUE_PROFILING_ENABLE);
  EXPECT_THAT(
      info_list<cl_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY),
      ElementsAre());

  const std::vector<cl_sampler_properties> linear{CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0};
  const Sampler sampler = own(clCreateSamplerWithProperties(context, linear.data(), Checked()));
  EXPECT_EQ(info_list<cl_sampler_properties>(clGetSamplerInfo, sampler, CL_SAMPLER_PROPERTIES),
            linear);
  EXPECT_EQ(info<cl_addressing_mode>(clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE),
            CL_ADDRESS_CLAMP);
  EXPECT_EQ(info<cl_bool>(clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS), CL_TRUE);

  const std::vector<cl_mem_properties> none{0};
  const Memory buffer =
      own(clCreateBufferWithProperties(context, none.data(), 0, 4, nullptr, Checked()));
  EXPECT_EQ(info_list<cl_mem_properties>(clGetMemObjectInfo, buffer, CL_MEM_PROPERTIES), none);
  EXPECT_THAT(
      info_list<cl_mem_properties>(clGetMemObjectInfo, make_buffer(context, 4), CL_MEM_PROPERTIES),
      ElementsAre());

  const std::vector<cl_context_properties> ours{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform()), 0};
  const Context typed =
      own(clCreateContextFromType(ours.data(), CL_DEVICE_TYPE_ALL, nullptr, nullptr, Checked()));
  EXPECT_EQ(info_list<cl_context_properties>(clGetContextInfo, typed, CL_CONTEXT_PROPERTIES), ours);
}

using DeprecatedCalls = Conformance;
ON_EACH_DRIVER(DeprecatedCalls);

TEST_P(DeprecatedCalls, StillRunAndOrderWork) {
  SKIP_NATIVE("pocl", "exits in clEnqueueWaitForEvents");
  const Kernel kernel = kernel_from(add_one);
  const Memory counter = make_buffer(context, Ints{0});
  set_args(kernel, counter);
  const Queue other = make_queue(context, device);
  Event task;
  Event marker;
  ok(clEnqueueTask(other, kernel, 0, nullptr, task.out()));
  ok(clEnqueueBarrier(other));
  ok(clEnqueueMarker(other, marker.out()));
  ok(clFlush(other));
  ok(clEnqueueWaitForEvents(queue, 1, marker.list()));
  EXPECT_THAT(read<cl_int>(queue, counter), ElementsAre(1));
  EXPECT_EQ(status_of(task), CL_COMPLETE);
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, marker, CL_EVENT_COMMAND_TYPE),
            CL_COMMAND_MARKER);
  EXPECT_CL(clUnloadCompiler(), CL_SUCCESS);
}

TEST_P(DeprecatedCalls, MakeAVolume) {
  const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
  Bytes content = random_bytes(2 * 3 * 4 * 4);
  const Memory image = own(clCreateImage3D(context, CL_MEM_COPY_HOST_PTR, &format, 2, 3, 4, 0, 0,
                                           content.data(), Checked()));
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{2, 3, 4};
  Bytes seen(content.size());
  ok(clEnqueueReadImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0, seen.data(), 0,
                        nullptr, nullptr));
  EXPECT_EQ(seen, content);
}

}  // namespace
}  // namespace vcl::test
