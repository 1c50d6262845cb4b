#include <sstream>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using Debugging = OnTwoDevices;

TEST_F(Debugging, TheProfileHasEachTasksPlaceTimesAndDependencies) {
  Context::CreateContext({.profile = true});
  const Array<unsigned> x(8);
  MGL::Run({.name = "left", .set = 0}, kernel("fill"), 4, out(x.Slice(0, 4)), 1).Finish();
  MGL::Run({.name = "right", .set = 1}, kernel("fill"), 4, out(x.Slice(4, 4)), 2);
  RunOnHost({.name = "both"}, [](auto) {}, in(x));
  Context::Finish();

  const std::vector<TaskProfile> tasks = Context::GetProfile();
  ASSERT_EQ(tasks.size(), 3U);
  EXPECT_EQ(tasks[1].name, "right");
  EXPECT_THAT(tasks[1].dependencies, ElementsAre());
  EXPECT_THAT(tasks[2].dependencies, ElementsAre(tasks[0].id, tasks[1].id));
  const std::array devices{0, 1, Execution::host};
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    const Execution execution = tasks[task].executions.at(0);
    EXPECT_EQ(execution.device, devices.at(task));
    EXPECT_GT(execution.start, 0);
    EXPECT_GT(execution.end, execution.start);
    EXPECT_LE(execution.start, tasks[2].executions[0].start);
  }
}

TEST_F(Debugging, ReportsKeepOddNamesAsText) {
  vcl::test::export_environment(
      {{"MGL_GRAPH", scratch_ / "tasks.dot"}, {"MGL_PROFILE", scratch_ / "tasks.csv"}});
  Context::CreateContext();
  const Array<unsigned> x(1);
  MGL::Run({.name = "=say \"a, b\" &lt; c\\"}, kernel("fill"), 1, out(x), 1);
  static_cast<void>(RunOnHost([](auto) { throw std::domain_error("no good"); }, in(x)).GetName());
  EXPECT_THROW(Context::Finish(), Error);
  std::ostringstream graph;
  Context::WriteGraph(graph);
  Context::Destroy();

  EXPECT_EQ(vcl::test::read_file(scratch_ / "tasks.dot"), graph.str());
  const auto drawn = vcl::test::run({.argv = {"dot", "-Tsvg"}, .input = graph.str()});
  EXPECT_EQ(drawn.status, 0) << drawn;
  EXPECT_THAT(drawn.out, HasSubstr(">=say &quot;a, b&quot; &amp;lt; c\\<"));
  EXPECT_THAT(drawn.out, HasSubstr("<title>t1&#45;&gt;t2</title>"));
  EXPECT_THAT(drawn.out, HasSubstr(">failed<"));

  const std::string table = vcl::test::read_file(scratch_ / "tasks.csv");
  EXPECT_THAT(table,
              testing::StartsWith("format,task,name,part,device,device_name,node,start,end,error\n"
                                  "1,1,\"'=say \"\"a, b\"\" &lt; c\\\",0,0,\"pthread"));
  EXPECT_THAT(table, testing::EndsWith(",\"task 'host': its function threw: no good\"\n"));
}

TEST_F(Debugging, CheckingReportsAndUndoesAWriteToAnInput) {
  Context::CreateContext({.check = true});
  Array x(count_to(4));
  x.SetName("table");
  const Kernel zero("kernel void zero(global uint* x) { if (x[1] != 0) x[1] = 0; }", "zero");
  expect_error([&] { MGL::Run({.set = 0}, zero, 1, in(x)).Finish(); }, ERROR_INPUT_WRITTEN,
               {"task 'zero'", "byte 4 of argument 0 (buffer 'table')", "declared as input"});
  expect_error([&] { Scatter(kernel("add"), in(x, LinearScatter(4, 4, 2)), 1).Gather(); },
               ERROR_INPUT_WRITTEN, {"task 'add'"});
  const auto cheat = [](std::span<const unsigned> values) { const_cast<unsigned&>(values[3]) = 0; };
  expect_error([&] { RunOnHost(cheat, in(x)).Finish(); }, ERROR_INPUT_WRITTEN,
               {"task 'host'", "byte 12"});

  const Array<unsigned> copy(4);
  MGL::Run({.set = 0}, kernel("copy"), 4, in(x), out(copy));
  MGL::Run(kernel("mingle"), 4, in(copy), inout(copy), 0);
  EXPECT_THAT(copy.Read(), ElementsAre(0, 32, 64, 96));
  EXPECT_EQ(x.Read(), count_to(4));
}

TEST_F(Debugging, CheckingRunsOneTaskAtATimeAndFindsNoFaultInGoodPrograms) {
  Context::CreateContext({.check = true});
  Gate gate;
  RunOnHost(gate.wait());
  const Task independent = MGL::Run(kernel("fill"), 1, out(Array<unsigned>(1)), 1);
  EXPECT_EQ(independent.GetState(), STATE_QUEUED);
  gate.open();
  expect_serial_graph(32, 100, true);
}

}  // namespace
}  // namespace MGL::test
