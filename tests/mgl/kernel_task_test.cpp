#include <thread>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using KernelTasks = OnTwoDevices;

int device_of(const Task& task) {
  task.Finish();
  return task.GetProfile().executions.at(0).device;
}

TEST_F(KernelTasks, AnArrayWrapsAnLvalueAndCopiesATemporary) {
  std::vector<unsigned> vector{1, 2};
  unsigned raw[] = {3, 4};
  const Array wrapped(vector);
  const Array spanned{std::span(raw)};
  const Array copied(std::vector{5U, 6U});
  const Array constant(std::as_const(vector));
  static_assert(std::is_same_v<decltype(constant), const Array<const unsigned>>);

  MGL::Run(kernel("mingle"), 2, in(constant), inout(copied), 0);
  EXPECT_THAT(copied.Read(), ElementsAre(156, 188));
  MGL::Run(kernel("add"), 2, inout(wrapped), 10);
  MGL::Run(kernel("add"), 2, inout(spanned), 10);
  wrapped.Sync();
  EXPECT_THAT(vector, ElementsAre(11, 12));
  EXPECT_EQ(spanned.Read(1), 14U);
  EXPECT_THAT(raw, ElementsAre(3, 14)) << "only what is read comes back";
}

TEST_F(KernelTasks, NumbersAreConvertedAndStructsPassedAsTheyAre) {
  struct Pair {
    int a;
    float b;
  };
  const Array<float> x(5);
  MGL::Run(kernel("values"), 1, out(x), 0.5, -3, short{7}, Pair{1, 0.25F}, std::array{2.0F, 4.0F});
  EXPECT_THAT(x.Read(), ElementsAre(0.5F, -3, 7, 1.25F, 6));
  expect_error(
      [&] { MGL::Run(kernel("values"), 1, out(x), 0, 0, 0, 0.5F, std::array{2.0F, 4.0F}); },
      ERROR_ARGUMENT, {"argument 4 (Pair pair)", "takes 8 bytes, but got 4"});
  expect_error([&] { MGL::Run(kernel("values"), 1, out(x), 0, 0, 0, Pair{}, 0.5); }, ERROR_ARGUMENT,
               {"needs a vector"});
}

TEST_F(KernelTasks, ImagesAndSamplersTakeNoBufferButATypeThatIsNamedLikeOneDoes) {
  const char* const source = R"(
      typedef struct { uint width, height; } image_size_t;
      kernel void area(global uint* x, image_size_t size) { *x = size.width * size.height; }
      kernel void look(read_only image2d_t picture) {}
      kernel void sample(sampler_t how) {})";
  const Array<unsigned> x(1);
  MGL::Run(Kernel(source, "area"), 1, out(x), std::array{6U, 7U});
  EXPECT_EQ(x.Read(0), 42U);
  for (const char* name : {"look", "sample"}) {
    expect_error([&] { MGL::Run(Kernel(source, name), 1, in(x)); }, ERROR_ARGUMENT,
                 {"but got a buffer"});
  }
}

TEST_F(KernelTasks, AGridCanHaveWorkGroupsAnOffsetOrNoItems) {
  const Array x(count_to(8));
  const Array<unsigned> sums(2);
  MGL::Run(kernel("sum_groups"), Grid(8).Local(4), in(x), LocalMemory<unsigned>(4), out(sums));
  EXPECT_THAT(sums.Read(), ElementsAre(6, 22));
  MGL::Run(kernel("group_size"), 8, out(x));
  MGL::Run(kernel("fill"), Grid(2).Offset(5), out(x), 9);
  MGL::Run(kernel("fill"), 0, out(x), 1);
  MGL::Run(kernel("fill"), 0, out(Array<unsigned>(0)), 1).Finish();
  EXPECT_THAT(x.Read(), ElementsAre(4, 4, 4, 4, 4, 9, 9, 4));
}

TEST_F(KernelTasks, OnlyTheBytesThatAreNeededTravel) {
  std::vector<unsigned> memory = count_to(100);
  const Array x(memory);
  const Array<unsigned> zeros(100);
  MGL::Run({.set = 0}, kernel("fill"), 10, overwrite(x.Slice(0, 10)), 1);
  MGL::Run({.set = 0}, kernel("add"), 100, inout(zeros), 1).Finish();
  EXPECT_EQ(Context::GetStatistics().bytes_to_devices, 0U);
  MGL::Run({.set = 0}, kernel("add"), 20, inout(x.Slice(5, 20)), 1).Finish();
  EXPECT_EQ(Context::GetStatistics().bytes_to_devices, 15 * sizeof(unsigned));
  EXPECT_THAT(x.Slice(8, 4).Read(), ElementsAre(2, 2, 11, 12));
  x.Discard();
  x.Sync();
  EXPECT_EQ(Context::GetStatistics().bytes_to_host, 4 * sizeof(unsigned));
}

TEST_F(KernelTasks, DevicesSeeWhatTheHostSaysItChanged) {
  std::vector<unsigned> memory{1, 2};
  const Array x(memory);
  x.TrustHost();
  const Array<unsigned> y(2);
  MGL::Run({.set = 0}, kernel("copy"), 2, in(x), out(y)).Finish();
  memory = {8, 9};
  x.Slice(1, 1).HostChanged();
  MGL::Run({.set = 0}, kernel("copy"), 2, in(x), out(y));
  EXPECT_THAT(y.Read(), ElementsAre(1, 9));
}

TEST_F(KernelTasks, ABufferThatEndsOrIsDiscardedGivesBackItsMemory) {
  const Array<unsigned> kept(2000);
  for (std::size_t round = 0; round < 2; ++round) {
    MGL::Run({.set = 0}, kernel("add"), 1, inout(Array<unsigned>(1000)), 1).Finish();
    MGL::Run({.set = 0}, kernel("add"), 1, inout(kept.Slice(round * 1000, 1000)), 1);
    kept.Discard();
  }
  EXPECT_THAT(Context::GetStatistics().peak_memory, ElementsAre(4000, 0));
}

TEST_F(KernelTasks, IndependentTasksSpreadAndAChainStaysWithItsData) {
  const Array<unsigned> a(1000);
  const Array<unsigned> b(1000);
  Gate gate;
  const Task start = RunOnHost(gate.wait());  // so that no kernel ends before all are placed
  std::vector<Task> tasks;
  for (int step = 0; step < 10; ++step) {
    for (const auto& x : {a, b}) {
      tasks.push_back(MGL::Run({.after = {start}}, kernel("add"), 1000, inout(x), 1));
    }
  }
  gate.open();
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    EXPECT_EQ(device_of(tasks[task]), task % 2);
  }
}

TEST_F(KernelTasks, AKernelThatIsHeldByTheHostLetsIndependentOnesPass) {
  const Array<unsigned> x(4);
  Gate gate;
  RunOnHost(gate.wait(), out(x.Slice(0, 2)));
  const Task held = MGL::Run({.set = 0}, kernel("add"), 2, inout(x.Slice(1, 2)), 1);
  MGL::Run({.set = 0}, kernel("add"), 1, inout(x.Slice(3, 1)), 2);
  EXPECT_EQ(x.Read(3), 2U);
  EXPECT_EQ(held.GetState(), STATE_QUEUED);
  gate.open();
  EXPECT_THAT(x.Read(), ElementsAre(0, 1, 1, 2));
}

TEST_F(KernelTasks, AHostTaskRunsWhenItsKernelIsDoneThoughNobodyWaits) {
  const Array<unsigned> x(1);
  std::promise<unsigned> seen;
  MGL::Run(kernel("fill"), 1, out(x), 42);
  RunOnHost([&](std::span<const unsigned> values) { seen.set_value(values[0]); }, in(x));
  auto result = seen.get_future();
  ASSERT_EQ(result.wait_for(vcl::test::patience), std::future_status::ready);
  EXPECT_EQ(result.get(), 42U);
  Context::Finish();
}

TEST_F(KernelTasks, ThreadsCanEnqueueAtOnceAndEachProgramIsBuiltOnceForEachDevice) {
  Context::CreateContext({.window = 16});
  const Array<unsigned> shared(1);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      const Array<unsigned> own(1);
      for (int task = 0; task < 100; ++task) {
        MGL::Run(Kernel(std::string(kernels), "add"), 1, inout(shared), 1);
        MGL::Run(kernel("add"), 1, inout(own), 1);
        RunOnHost([](std::span<unsigned> x) { x[0] += 2; }, inout(task % 2 == 0 ? own : shared));
      }
      EXPECT_EQ(own.Read(0), 200U);
    });
  }
  threads.clear();
  EXPECT_EQ(shared.Read(0), 800U);
  EXPECT_EQ(Context::GetStatistics().builds, 2U);
}

TEST_F(KernelTasks, SourceWithAByteOrderMarkAndOptionsWithLineEndsBuild) {
  const Array<unsigned> x(1);
  MGL::Run(Kernel("\xEF\xBB\xBFkernel void k(global uint* x) {\r\n  *x = A + B;\r\n}\r\n", "k",
                  " -DA=1\r\n\t-DB=2 "),
           1, out(x));
  EXPECT_EQ(x.Read(0), 3U);
}

TEST_F(KernelTasks, ABuildErrorCarriesTheLogAndIsRemembered) {
  const Kernel broken("kernel void k() { nonsense; }", "k");
  expect_error([&] { broken.Build(); }, ERROR_BUILD, {"kernel 'k'", "nonsense"});
  try {
    MGL::Run({.name = "first try"}, broken, 1);
    FAIL();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("task 'first try'"));
    EXPECT_THAT(error.GetBuildLog(), HasSubstr("nonsense"));
  }
  EXPECT_EQ(Context::GetStatistics().builds, 2U);
}

TEST_F(KernelTasks, MistakesAreThrownByNameAndLoseNothing) {
  Array x(count_to(4));
  x.SetName("x");
  const auto refused = [](const char* name, const Grid& grid,
                          const std::vector<Argument>& arguments, ErrorCode code,
                          const std::string& cause) {
    expect_error([&] { MGL::Run(Task(kernel(name), grid, arguments)); }, code,
                 {std::string("task '") + name, cause});
  };
  refused("ad", 4, {}, ERROR_KERNEL_NAME, "no kernel named 'ad'; it has fill, add");
  refused("add", 4, {inout(x)}, ERROR_ARGUMENT,
          "add(uint* x, uint amount) takes 2 arguments, but got 1");
  refused("add", 4, {1, 1}, ERROR_ARGUMENT,
          "argument 0 (uint* x) of kernel add needs a buffer, but got a value");
  refused("add", 4, {inout(x), in(x)}, ERROR_ARGUMENT, "needs a value, but got a buffer");
  refused("add", 4, {LocalMemory(4), 1}, ERROR_ARGUMENT, "needs a buffer, but got local memory");
  refused("add", 4, {inout(x), 1.5}, ERROR_ARGUMENT, "needs an integer");
  refused("add", 4, {inout(x), -1}, ERROR_ARGUMENT, "cannot hold -1");
  refused("add", 4, {inout(x), std::array<char, 3>()}, ERROR_ARGUMENT, "takes 4 bytes, but got 3");
  refused("add", 4, {inout(Array<float>(4)), 1}, ERROR_ARGUMENT, "got an array of float");
  refused("add", 4, {inout(Buffer(kernels, 16)), 1}, ERROR_ARGUMENT, "const memory");
  refused("add", 4, {inout(x.Slice(2, 3)), 1}, ERROR_RANGE,
          "12 bytes at offset 8 is out of bounds of buffer 'x'");
  refused("add", 4, {inout(x.Slice(1, -1)), 1}, ERROR_RANGE, "out of bounds");
  refused("add", 4, {inout(x.Slice(0, 2).Slice(1, 2)), 1}, ERROR_RANGE, "a slice of 8 bytes");
  refused("copy", 2, {out(x.Slice(0, 2)), out(x.Slice(1, 2))}, ERROR_ARGUMENT,
          "overlaps argument 0");
  refused("add", -4, {inout(x), 1}, ERROR_ARGUMENT, "negative");
  refused("add", {}, {inout(x), 1}, ERROR_ARGUMENT, "from 1 to 3 dimensions");
  refused("add", Grid(4).Local(3), {inout(x), 1}, ERROR_ARGUMENT,
          "cannot divide 4 work-items into work-groups of 3");
  refused("add", Grid(4).Local(2, 2), {inout(x), 1}, ERROR_ARGUMENT, "1 global sizes but 2 local");
  refused("group_size", Grid(4).Local(2), {out(x)}, ERROR_ARGUMENT, "requires work-groups of 4");
  refused("add", Grid(1 << 20).Local(1 << 20), {inout(Array<unsigned>(1 << 20)), 1},
          ERROR_NO_DEVICE, "allows work-groups of");
  refused("sum_groups", 4, {in(x), LocalMemory(1UL << 40), out(x)}, ERROR_NO_DEVICE,
          "local memory");
  refused("sum_groups", 4, {in(x), LocalMemory<unsigned>((1UL << 62) + 4), out(x)}, ERROR_NO_DEVICE,
          "local memory");
  refused("add", 4, {inout(Buffer(1UL << 50)), 1}, ERROR_NO_DEVICE, "scatter it");
  expect_error([&] { MGL::Run({.device_type = DEVICE_GPU}, kernel("add"), 4, inout(x), 1); },
               ERROR_NO_DEVICE, {"task 'add'", "not of the required type"});
  expect_error([&] { static_cast<void>(x.Read(4)); }, ERROR_RANGE, {"buffer 'x'"});
  EXPECT_EQ(x.Read(), count_to(4));
}

TEST(NoDevice, KernelsAreRefusedAndHostTasksStillRun) {
  const vcl::test::Scratch scratch;
  vcl::test::export_environment(vcl::test::driver_environment({}, scratch));
  EXPECT_FALSE(Context::HasBackend("OpenCL"));
  expect_error([] { Context::CreateContext("OpenCL"); }, ERROR_NO_DEVICE, {"no OpenCL device"});
  const Array<unsigned> x(1);
  expect_error([&] { MGL::Run(kernel("fill"), 1, out(x), 1); }, ERROR_NO_DEVICE,
               {"task 'fill'", "no OpenCL device"});
  RunOnHost([](std::span<unsigned> values) { values[0] = 2; }, out(x));
  EXPECT_EQ(x.Read(0), 2U);
}

TEST(SecondDriver, RandomGraphsEqualTheSerialResultOnOclgrind) {
  using namespace vcl::test;
  const Scratch scratch;
  export_environment(driver_environment({pocl(), oclgrind()}, scratch));
  Context::CreateContext({.platform = "oclgrind"});
  EXPECT_THAT(Context::GetDevices().at(0).name, HasSubstr("Oclgrind"));
  expect_serial_graph(31, 100, true);
  Context::Destroy();
}

class BriefKernels : public testing::TestWithParam<const char*> {
 protected:
  void TearDown() override { Context::Destroy(); }

  vcl::test::Scratch scratch_;
};

INSTANTIATE_TEST_SUITE_P(, BriefKernels, testing::Values("pthread", "basic"),
                         [](const auto& test) { return test.param; });

TEST_P(BriefKernels, AllRunThoughTheyStartInBatches) {
  using namespace vcl::test;  // NOLINT(google-build-using-namespace)
  export_environment(merged(driver_environment({pocl()}, scratch_), quick_pocl));
  export_environment({{"POCL_DEVICES", GetParam()}});
  Context::CreateContext("OpenCL");
  const Array<unsigned> x(1);
  for (int task = 0; task < 5000; ++task) MGL::Run(kernel("add"), 1, inout(x), 1U);

  std::promise<void> reached;
  RunOnHost([&](auto /*x*/) { reached.set_value(); }, in(x));
  EXPECT_EQ(reached.get_future().wait_for(patience), std::future_status::ready)
      << "the last batch must start with no further call";
  EXPECT_THAT(x.Read(), ElementsAre(5000));
  Context::Finish();
}

}  // namespace
}  // namespace MGL::test
