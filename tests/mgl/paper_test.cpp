// The interface of the paper's Tables II and III. Its figures are in share/examples/tasks.
#include <memory>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

class PaperApi : public OnTwoDevices {
 protected:
  static constexpr std::size_t bytes = 4 * sizeof(unsigned);

  std::unique_ptr<Task> add(Buffer* buffer, unsigned amount) {
    Buffer value(&amount, sizeof(amount), INPUT, VALUE);
    Buffer* arguments[] = {buffer, &value};
    auto task = std::make_unique<Task>(kernels, "", "add", arguments, 2, 1, &items_, nullptr);
    Context::GetContext().Enqueue(task.get());
    return task;
  }

  static std::vector<unsigned> data_of(const Buffer& buffer) {
    std::vector<unsigned> data(4);
    EXPECT_TRUE(buffer.GetData(reinterpret_cast<char*>(data.data()), 0, bytes));
    return data;
  }

  int items_ = 4;
  std::vector<unsigned> x_ = count_to(4);
};

TEST_F(PaperApi, ATaskGoesFromCreatedToFinishedAndHasARuntime) {
  Buffer* buffer = new Buffer(x_.data(), bytes, INOUT, MEMORY);
  Task task(kernels, nullptr, "spin", &buffer, 1, 1, &(items_ = 1), nullptr);
  task.AddArgument(1'000'000);
  EXPECT_EQ(task.GetState(), STATE_CREATED);
  EXPECT_EQ(task.GetRuntime(), 0);
  Context::Enqueue(&task);
  EXPECT_TRUE(vcl::test::eventually([&] { return task.GetState() == STATE_FINISHED; }));
  EXPECT_EQ(task.Wait(STATE_FINISHED), STATE_FINISHED);
  EXPECT_EQ(task.GetError(), 0);
  EXPECT_GT(task.GetRuntime(), 1e-4);
  delete buffer;
}

TEST_F(PaperApi, DeletingABufferWritesItBackThoughItsTaskWasDeletedWhileItRan) {
  auto* buffer = new Buffer(x_.data(), bytes, INOUT, MEMORY);
  add(buffer, 10).reset();
  delete buffer;
  EXPECT_THAT(x_, ElementsAre(10, 11, 12, 13));
}

TEST_F(PaperApi, DataIsLockedWhileATaskWritesItAndForSettingWhileOneReadsIt) {
  Buffer buffer(x_.data(), bytes, INOUT, MEMORY);
  Buffer* arguments[] = {&buffer};
  char byte = 9;
  for (const Access access : {INOUT, INPUT}) {
    Gate gate;
    Task task(gate.wait(), arguments, 1);
    buffer.SetAccess(access);
    Context::Enqueue(&task);
    EXPECT_EQ(task.Wait(STATE_RUNNING), STATE_RUNNING);
    EXPECT_EQ(buffer.GetData(&byte, 4, 1), access == INPUT);
    EXPECT_EQ(byte, access == INPUT ? 1 : 9);
    EXPECT_FALSE(buffer.SetData(&byte, 0, 1));
    gate.open();
    task.Wait();
  }
  EXPECT_TRUE(buffer.SetData(&byte, 0, 1));
  EXPECT_THAT(data_of(buffer), ElementsAre(1, 1, 2, 3));
}

TEST_F(PaperApi, SetDataReplacesPartOfWhatADeviceHolds) {
  Buffer buffer(nullptr, bytes, INOUT, MEMORY);
  add(&buffer, 1)->Wait();
  const unsigned seven = 7;
  EXPECT_TRUE(buffer.SetData(reinterpret_cast<const char*>(&seven), 8, 4));
  add(&buffer, 1)->Wait();
  EXPECT_THAT(data_of(buffer), ElementsAre(2, 2, 8, 2));
}

TEST_F(PaperApi, AccessIsTakenAsItStandsWhenATaskIsEnqueued) {
  Buffer buffer(x_.data(), bytes, INPUT, MEMORY);
  Buffer* arguments[] = {&buffer};
  Task task(kernels, "", "add", arguments, 1, 1, &items_, nullptr);
  task.AddArgument(5);
  Gate gate;
  task.SetOptions({.after = {RunOnHost(gate.wait())}});
  buffer.SetAccess(INOUT);
  Context::Enqueue(task);
  buffer.SetAccess(INPUT);
  gate.open();
  task.Wait();
  EXPECT_THAT(data_of(buffer), ElementsAre(5, 6, 7, 8));
}

TEST_F(PaperApi, ManyTasksCanBeEnqueuedAtOnceAndOneManyTimes) {
  Buffer buffer(x_.data(), bytes, INOUT, MEMORY);
  Task fill(kernel("fill"), 2, {buffer, 100});
  Task add(kernel("add"), 4, {buffer, 1});
  Task* tasks[] = {&fill, &add};
  Context::GetInstance().Enqueue(tasks, 2);
  Context::Enqueue(std::vector{&add, &add});
  Context::Enqueue({&add});
  Context::Enqueue(&add, &add);
  add.Wait();
  EXPECT_THAT(data_of(buffer), ElementsAre(106, 106, 8, 9));
}

TEST_F(PaperApi, LocalMemoryIsABufferType) {
  Buffer x(x_.data(), bytes, INPUT, MEMORY);
  Buffer room(nullptr, 2 * sizeof(unsigned), INOUT, LOCAL);
  Buffer sums(nullptr, bytes, OUTPUT, MEMORY);
  Buffer* arguments[] = {&x, &room, &sums};
  const int group = 2;
  Task task(kernels, "", "sum_groups", arguments, 3, 1, &items_, &group);
  Context::Enqueue(task);
  task.Wait();
  EXPECT_THAT(data_of(sums), ElementsAre(1, 5, 0, 0));
}

TEST_F(PaperApi, AMistakeFailsTheTaskAndItsReadersAndIsSaidOnce) {
  Buffer buffer(x_.data(), bytes, INOUT, MEMORY);
  Buffer other(nullptr, bytes, INOUT, MEMORY);
  Buffer* arguments[] = {&buffer};
  Task bad("kernel void broken(global int* x) { x[0] = nonsense; }", "", "broken", arguments, 1, 1,
           &items_, nullptr);
  testing::internal::CaptureStderr();
  Context::Enqueue(bad);
  const auto reader = add(&buffer, 1);
  const auto bystander = add(&other, 1);
  EXPECT_EQ(bad.Wait(), STATE_FAILED);
  EXPECT_EQ(reader->Wait(), STATE_FAILED);
  EXPECT_EQ(bystander->Wait(), STATE_FINISHED);
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_THAT(said, HasSubstr("mgl: task 'broken': the program does not compile"));
  EXPECT_EQ(said.find("mgl:"), said.rfind("mgl:"));
  EXPECT_EQ(bad.GetError(), ERROR_BUILD);
  EXPECT_THAT(bad.GetErrorMessage(), HasSubstr("nonsense"));
  EXPECT_EQ(reader->GetError(), ERROR_DEPENDENCY);

  // A loop that polls GetData must neither spin for ever nor take stale bytes for a result.
  expect_error([&] { data_of(buffer); }, ERROR_DEPENDENCY, {"task 'add'", "task 'broken'"});
  EXPECT_EQ(x_, count_to(4));
}

TEST_F(PaperApi, NullAndDeletedBuffersAreMistakes) {
  Buffer* arguments[] = {nullptr};
  Task null(kernels, "", "group_size", arguments, 1, 1, &items_, nullptr);
  expect_error([&] { MGL::Run(null); }, ERROR_ARGUMENT,
               {"task 'group_size'", "argument 0", "null"});
  arguments[0] = new Buffer(x_.data(), bytes);
  Task late(kernels, "", "group_size", arguments, 1, 1, &items_, nullptr);
  Task deep(kernels, "", "group_size", arguments, 1, 4, &items_, nullptr);
  delete arguments[0];
  expect_error([&] { MGL::Run(late); }, ERROR_ARGUMENT, {"argument 0", "has been deleted"});
  expect_error([&] { MGL::Run(deep); }, ERROR_ARGUMENT, {"4 dimensions"});
}

TEST_F(PaperApi, DestroySavesDataAndThenRefusesTasksUntilTheNextContext) {
  Buffer buffer(x_.data(), bytes, INOUT, MEMORY);
  Buffer own(nullptr, bytes, INOUT, MEMORY);
  const auto task = add(&buffer, 1);
  add(&own, 2);
  Context::Destroy();
  Context::Destroy();
  EXPECT_THAT(x_, ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(task->GetState(), STATE_FINISHED);
  expect_error([&] { add(&buffer, 1); }, ERROR_CONTEXT, {"task 'add'", "destroyed"});
  expect_error([] { RunOnHost({.name = "late"}, [] {}); }, ERROR_CONTEXT,
               {"task 'late'", "destroyed"});

  Context::CreateContext("OpenCL");
  add(&own, 1)->Wait();
  EXPECT_THAT(data_of(own), ElementsAre(3, 3, 3, 3));
}

TEST_F(PaperApi, BackendsAreKnownByName) {
  EXPECT_TRUE(Context::HasBackend("OpenCL"));
  EXPECT_TRUE(Context::HasBackend("Host"));
  EXPECT_FALSE(Context::HasBackend("CUDA"));
  expect_error([] { Context::CreateContext("CUDA"); }, ERROR_CONTEXT, {"no backend 'CUDA'"});
}

TEST_F(PaperApi, SwappedInoutBuffersExchangeOnlyWhatTheKernelWrites) {
  Buffer first(nullptr, 10 * 10 * sizeof(unsigned), INOUT, MEMORY);
  Buffer second(nullptr, first.GetSize(), INOUT, MEMORY);
  Buffer* buffers[] = {&first, &second};
  StripeScatter stripes(10, 10, sizeof(unsigned), 2, 1);
  ScatterHandler* handlers[] = {&stripes, &stripes};
  for (int step = 0; step < 5; ++step, std::swap(buffers[0], buffers[1])) {
    ScatterTask task(kernels, "", "cross_sum", buffers, 2, 2, nullptr, nullptr, handlers);
    Context::Enqueue(&task);
    task.Exchange();
  }
  Context::Finish();
  EXPECT_EQ(Context::GetStatistics().bytes_between_devices, 5 * 2 * 10 * sizeof(unsigned));
}

TEST_F(PaperApi, AScatterTaskCanOutliveItsHandlers) {
  Buffer source(x_.data(), bytes, INPUT, MEMORY);
  Buffer target(nullptr, bytes, OUTPUT, MEMORY);
  Buffer* arguments[] = {&source, &target};
  ScatterHandler* handler = new LinearScatter(4, sizeof(unsigned), 3);
  ScatterHandler* handlers[] = {handler, handler};
  const std::unique_ptr<Task> task =
      std::make_unique<ScatterTask>(kernels, "", "copy", arguments, handlers, 2);
  delete handler;
  Context::Enqueue(task.get());
  static_cast<ScatterTask&>(*task).Gather();
  EXPECT_EQ(task->GetProfile().executions.size(), 3U);
  EXPECT_EQ(Context::GetStatistics().bytes_to_host, bytes);
  EXPECT_EQ(data_of(target), x_);
}

}  // namespace
}  // namespace MGL::test
