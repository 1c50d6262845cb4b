#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;

std::vector<json> events_of(const json& trace, const std::string& key, const std::string& value) {
  std::vector<json> found;
  for (const json& event : trace.at("traceEvents")) {
    if (event.value(key, "") == value) found.push_back(event);
  }
  return found;
}

double start_of(const json& slice) { return slice.at("ts").get<double>(); }
double end_of(const json& slice) { return start_of(slice) + slice.at("dur").get<double>(); }

struct Traces : testing::Test {
  Outcome run_job(const Environment& changes) const {
    const Outcome outcome = run(client(cluster, "tasks", changes));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome;
  }

  json traced() const {
    run_job({{"VCL_TRACE", scratch / "a trace.json"}});
    return json::parse(read_file(scratch / "a trace.json"));
  }

  Scratch scratch;
  Cluster cluster{2};
};

TEST_F(Traces, ShowCallsWaitsTransfersAndKernelsOfAllNodesOnOneClock) {
  const json trace = traced();
  EXPECT_EQ(events_of(trace, "name", "clEnqueueNDRangeKernel").size(), 4U);
  EXPECT_FALSE(events_of(trace, "cat", "wait").empty());
  const json upload = events_of(trace, "name", "upload").at(0);
  EXPECT_EQ(upload["args"]["bytes"], 4096);
  EXPECT_EQ(events_of(trace, "name", "transfer").size(), 3U);
  EXPECT_EQ(events_of(trace, "name", "download").size(), 1U);

  const auto kernels = events_of(trace, "cat", "kernel");
  ASSERT_EQ(kernels.size(), 4U);
  const json first_call = events_of(trace, "name", "clEnqueueNDRangeKernel").front();
  const json last_call = events_of(trace, "name", "clFinish").back();
  std::map<int, int> by_node;
  for (const json& kernel : kernels) {
    ++by_node[kernel["pid"]];
    EXPECT_EQ(kernel["args"]["command"], "add");
    EXPECT_GT(start_of(kernel), start_of(first_call));
    EXPECT_LE(end_of(kernel), end_of(last_call));
  }
  EXPECT_EQ(by_node, (std::map<int, int>{{2, 2}, {3, 2}}));
  EXPECT_THAT(trace.dump(), HasSubstr("node " + to_string(cluster.node(1).endpoint())));
}

TEST_F(Traces, KeepTasksNamesAsTextAndDrawTheirDependencies) {
  const json trace = traced();
  std::set<int> tasks;
  for (const json& kernel : events_of(trace, "cat", "kernel")) {
    const int task = kernel["args"]["task_id"];
    tasks.insert(task);
    EXPECT_EQ(kernel["name"], "\"}]\\\n\x1b[2J\uFFFD" + std::to_string(task));
    EXPECT_EQ(kernel["args"]["after"], task == 1 ? json::array() : json::array({task - 1}));
  }
  EXPECT_EQ(tasks, (std::set{1, 2, 3, 4}));
  EXPECT_EQ(events_of(trace, "ph", "s").size(), 3U);
  EXPECT_EQ(events_of(trace, "ph", "f").size(), 3U);
}

TEST_F(Traces, ThinOutBookkeepingButKeepEveryOtherCall) {
  const Outcome outcome = run(client(cluster, "chatter", {{"VCL_TRACE", scratch / "t"}}));
  ASSERT_EQ(outcome.status, 0) << outcome;
  const json trace = json::parse(read_file(scratch / "t"));
  EXPECT_EQ(events_of(trace, "name", "clFlush").size(), 3000U);
  const auto kept = events_of(trace, "name", "clRetainCommandQueue");
  ASSERT_GE(kept.size(), 1000U);
  EXPECT_LT(kept.size(), 3000U);
  for (const json& call : std::span(kept).subspan(1000)) EXPECT_GE(call["dur"], 20);
}

TEST_F(Traces, OfTwoProcessesDoNotShareAFile) {
  const Environment same{{"VCL_TRACE", scratch / "t"}};
  Process first(client(cluster, "stay", same));
  first.wait_for_output("holding");
  run_job(same);
  run_job({{"VCL_TRACE", scratch / "%p.json"}});
  std::size_t whole = 0;
  for (const auto& file : std::filesystem::directory_iterator(scratch.path())) {
    whole += json::accept(read_file(file.path())) ? 1 : 0;
  }
  EXPECT_EQ(whole, 2U);
  EXPECT_THAT(read_file(scratch / "t"), HasSubstr("traceEvents"));
}

TEST_F(Traces, ThatCannotBeWrittenAreNamedAndTheProgramGoesOn) {
  EXPECT_THAT(run_job({{"VCL_TRACE", scratch / "no/such/file"}}).err,
              HasSubstr("cannot write the trace: " + scratch / "no/such/file"));
  EXPECT_THAT(run_job({{"VCL_TRACE", "/dev/full"}}).err, HasSubstr("No space left on device"));
}

TEST(Profile, EndsARunWithDevicesLinksAndWaits) {
  const Scratch scratch;
  const Outcome outcome = run({{build_path("bin/vcl"), "run", "--profile", "--local", "2", "--",
                                build_path("tests/bin/icd-client"), "tasks"},
                               driver_environment({pocl()}, scratch)});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("% .* 2 commands .*device 0: pthread"));
  EXPECT_THAT(outcome.err, ContainsRegex("4.0 KiB  client -> 127"));
  EXPECT_THAT(outcome.err, ContainsRegex("8.0 KiB  127[0-9.:]* -> 127"));
  EXPECT_THAT(outcome.err, HasSubstr("clBuildProgram, 1 times"));
  EXPECT_THAT(outcome.err, ContainsRegex("the program waited for:\nvcl: +[5-9]  127"));
}

}  // namespace
}  // namespace vcl::test
