// The functions' types follow revision 0.9.8 of cl_khr_command_buffer, which Debian's headers
// predate.
#include <numeric>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

struct CommandBufferTag;
using CommandBuffer = CommandBufferTag*;
using Triple = std::array<std::size_t, 3>;

constexpr cl_int invalid_command_buffer = -1138;
constexpr cl_int invalid_sync_points = -1139;

template <class... Arguments>
cl_int call(const char* name, Arguments... arguments) {
  return extension<cl_int (*)(Arguments...)>(name)(arguments...);
}

CommandBuffer create(const std::vector<cl_command_queue>& queues, const cl_properties* properties,
                     cl_int* error) {
  using Create = CommandBuffer (*)(cl_uint, const cl_command_queue*, const cl_properties*, cl_int*);
  return extension<Create>("clCreateCommandBufferKHR")(queues.size(), queues.data(), properties,
                                                       error);
}

cl_int query(CommandBuffer buffer, cl_uint name, std::size_t room, void* value, std::size_t* size) {
  return call("clGetCommandBufferInfoKHR", buffer, name, room, value, size);
}

struct CommandBuffers : testing::TestWithParam<bool> {
  /// After the command that was recorded last.
  template <class... Arguments>
  cl_int record(const char* name, Arguments... arguments) {
    const cl_uint before = last;
    return call(name, buffer, cl_command_queue{}, nullptr, arguments..., cl_uint{before != 0},
                before != 0 ? &before : nullptr, &last, nullptr);
  }

  cl_int record_launch(cl_kernel kernel, std::size_t items) {
    return record("clCommandNDRangeKernelKHR", kernel, cl_uint{1}, nullptr, &items, nullptr);
  }

  cl_int enqueue(cl_command_queue other = nullptr, cl_event* event = nullptr) const {
    return call("clEnqueueCommandBufferKHR", cl_uint{other != nullptr},
                other != nullptr ? &other : nullptr, buffer, cl_uint{0}, nullptr, event);
  }

  Rig rig{counted(2, {.drivers = {GetParam() ? oclgrind() : pocl()}}), no_heartbeats};
  const Queue& queue = rig.queues[0];
  CommandBuffer buffer = create({queue}, nullptr, Checked());
  Kernel add = make_kernel(rig.program, "add");
  cl_uint last = 0;
};

INSTANTIATE_TEST_SUITE_P(On, CommandBuffers, testing::Bool(),
                         [](const auto& test) { return test.param ? "Oclgrind" : "Pocl"; });

TEST_P(CommandBuffers, AreOfferedByEveryDevice) {
  for (cl_device_id device : rig.all) {
    EXPECT_THAT(info<std::string>(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS),
                HasSubstr("cl_khr_command_buffer"));
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, device, 0x12A9), 5U);  // printf, simultaneous use
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, device, 0x129A),
              CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, device, 0x12AA), 0U);
  }
}

TEST_P(CommandBuffers, KeepArgumentsAsRecordedAndSeeWhatOtherNodesWrote) {
  const Memory word = rig.counter(4);
  for (const cl_uint amount : {10U, 100U}) {
    set_args(add, word, amount);
    ok(record_launch(add, 1));
    ok(record("clCommandBarrierWithWaitListKHR"));
  }
  add = {};
  ok(call("clFinalizeCommandBufferKHR", buffer));
  const Queue other = make_queue(rig.context, rig.all[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  Event done;
  for (cl_command_queue on : {cl_command_queue{}, other.get()}) {
    ok(enqueue(on, done.out()));
    rig.add(1, word, {done});
    rig.finish();
  }
  EXPECT_EQ(info<cl_uint>(clGetEventInfo, done.get(), CL_EVENT_COMMAND_TYPE), 0x12A8U);
  ok(enqueue());
  ok(call("clReleaseCommandBufferKHR", buffer));
  EXPECT_EQ(rig.first_word(0, word), 332U);
}

TEST_P(CommandBuffers, CopyAndFillBuffersAndImages) {
  std::vector<cl_uint> numbers(16);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Memory source = make_buffer(rig.context, numbers);
  const Memory middle = make_buffer(rig.context, 64);
  const Memory target = make_buffer(rig.context, 64);
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc square{CL_MEM_OBJECT_IMAGE2D, 4, 4};
  const Memory first = own(clCreateImage(rig.context, 0, &format, &square, nullptr, Checked()));
  const Memory second = own(clCreateImage(rig.context, 0, &format, &square, nullptr, Checked()));
  const Triple zero{};
  const Triple all{4, 4, 1};
  const Triple inside{1, 1, 0};
  const Triple two{2, 2, 1};
  const Triple column{4, 4, 1};
  const std::array<cl_uint, 4> colour{50};
  const cl_uint pattern = 70;
  using std::size_t;

  ok(record("clCommandCopyBufferKHR", source.get(), middle.get(), size_t{0}, size_t{0},
            size_t{64}));
  ok(record("clCommandCopyBufferKHR", source.get(), middle.get(), size_t{64}, size_t{0},
            size_t{0}));
  ok(record("clCommandFillBufferKHR", middle.get(), &pattern, size_t{4}, size_t{4}, size_t{4}));
  ok(record("clCommandCopyBufferToImageKHR", middle.get(), first.get(), size_t{0}, zero.data(),
            all.data()));
  ok(record("clCommandFillImageKHR", second.get(), colour.data(), zero.data(), all.data()));
  ok(record("clCommandCopyImageKHR", first.get(), second.get(), zero.data(), inside.data(),
            two.data()));
  ok(record("clCommandCopyImageToBufferKHR", second.get(), target.get(), zero.data(), all.data(),
            size_t{0}));
  ok(record("clCommandCopyBufferRectKHR", source.get(), target.get(), zero.data(), zero.data(),
            column.data(), size_t{8}, size_t{0}, size_t{16}, size_t{0}));
  ok(call("clFinalizeCommandBufferKHR", buffer));
  const cl_ulong trips = rig.traffic(0).round_trips;
  ok(enqueue());
  EXPECT_EQ(read<cl_uint>(queue, target),
            (std::vector<cl_uint>{0, 50, 50, 50, 2, 0, 70, 50, 4, 4, 5, 50, 6, 50, 50, 50}));
  EXPECT_EQ(rig.traffic(0).round_trips - trips, 1U);
}

TEST_P(CommandBuffers, AnswerQueries) {
  const std::vector<cl_properties> properties{0x1293, 0, 0};
  CommandBuffer flagged = create({queue}, properties.data(), Checked());
  EXPECT_EQ(info_list<cl_properties>(query, flagged, 0x1298), properties);
  EXPECT_TRUE(info_list<cl_properties>(query, buffer, 0x1298).empty());
  EXPECT_EQ(info<cl_command_queue>(query, buffer, 0x1294), queue.get());
  EXPECT_EQ(info<cl_uint>(query, buffer, 0x1295), 1U);
  EXPECT_EQ(info<cl_context>(query, buffer, 0x1299), rig.context.get());
  ok(call("clRetainCommandBufferKHR", buffer));
  EXPECT_EQ(info<cl_uint>(query, buffer, 0x1296), 2U);
  EXPECT_EQ(info<cl_uint>(query, buffer, 0x1297), 0U);
  ok(call("clFinalizeCommandBufferKHR", buffer));
  EXPECT_EQ(info<cl_uint>(query, buffer, 0x1297), 1U);
  ok(enqueue());
  rig.finish();
  ok(call("clReleaseCommandBufferKHR", flagged));
  EXPECT_EQ(query(flagged, 0x1297, 0, nullptr, nullptr), invalid_command_buffer);
}

TEST_P(CommandBuffers, GiveTheSpecificationsErrors) {
  const auto creation = [&](const std::vector<cl_command_queue>& queues,
                            const std::vector<cl_properties>& properties) {
    return error_of(create, queues, properties.data());
  };
  EXPECT_CL(creation({queue, queue}, {0}), CL_INVALID_VALUE);
  EXPECT_CL(creation({nullptr}, {0}), CL_INVALID_COMMAND_QUEUE);
  EXPECT_CL(creation({queue}, {0x1293, 0, 0x1293, 0, 0}), CL_INVALID_VALUE);
  EXPECT_CL(creation({queue}, {0x1293, 1 << 20, 0}), CL_INVALID_VALUE);
  EXPECT_CL(creation({queue}, {0x1293, 2, 0}), CL_INVALID_PROPERTY);

  const auto barrier = [&](cl_command_queue on, const cl_properties* properties, cl_uint count,
                           const cl_uint* points, void** handle) {
    return call("clCommandBarrierWithWaitListKHR", buffer, on, properties, count, points, nullptr,
                handle);
  };
  const std::array<cl_properties, 3> unknown{1, 1, 0};
  const cl_uint future = 1;
  void* handle = nullptr;
  EXPECT_CL(barrier(queue, nullptr, 0, nullptr, nullptr), CL_INVALID_COMMAND_QUEUE);
  EXPECT_CL(barrier(nullptr, unknown.data(), 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_CL(barrier(nullptr, nullptr, 0, nullptr, &handle), CL_INVALID_VALUE);
  EXPECT_EQ(barrier(nullptr, nullptr, 1, nullptr, nullptr), invalid_sync_points);
  EXPECT_EQ(barrier(nullptr, nullptr, 1, &future, nullptr), invalid_sync_points);
  EXPECT_CL(record_launch(add, 1), CL_INVALID_KERNEL_ARGS);
  EXPECT_CL(record("clCommandSVMMemcpyKHR", nullptr, &future, std::size_t{4}),
            GetParam() ? CL_INVALID_OPERATION : CL_INVALID_VALUE);
  EXPECT_CL(enqueue(), CL_INVALID_OPERATION);

  ok(call("clFinalizeCommandBufferKHR", buffer));
  EXPECT_CL(call("clFinalizeCommandBufferKHR", buffer), CL_INVALID_OPERATION);
  EXPECT_CL(barrier(nullptr, nullptr, 0, nullptr, nullptr), CL_INVALID_OPERATION);
  EXPECT_CL(enqueue(rig.queues[1]), CL_INVALID_DEVICE);
  const Context foreign = make_context({rig.all[0]});
  EXPECT_CL(enqueue(make_queue(foreign, rig.all[0])), CL_INVALID_CONTEXT);
}

}  // namespace
}  // namespace vcl::test
