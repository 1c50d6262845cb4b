// When `auto` splits, and in what shares. The devices are paced, so times are those of a model.
#include <nlohmann/json.hpp>

#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

using testing::Not;

const Environment automatic{{"VCL_MERGE", "auto"}};

NodeSpec paced_at(const std::string& nanoseconds, const Environment& more = {}) {
  return {.drivers = {paced_driver()},
          .environment = merged({{"PACED_NS_PER_ITEM", nanoseconds}, {"PACED_SKIP", "1"}}, more)};
}

constexpr const char* timed_kernels = R"(
    kernel void light(global float* a) { a[get_global_id(0)] += 1; }
    kernel void heavy(global float* a) { for (int i = 0; i < 100000; ++i) a[get_global_id(0)] *= 3; }
    kernel void serial(global int* a) { a[get_global_id(0) + 1] = atomic_inc(a); })";

void run_often(const char* name, std::size_t items, int launches) {
  OneDevice on(timed_kernels);
  const Memory a = make_buffer(on.context, Words(items + 1));
  for (int launch = 0; launch < launches; ++launch) on.run(name, {items}, {16}, a);
  ok(clFinish(on.queue));
}

TEST(AutomaticMerging, LeavesBriefKernelsOnOneNode) {
  const Cluster cluster(plain(3, paced_at("1")));
  const std::string profile = profile_of(cluster, [] { run_often("light", 4096, 500); }, automatic);
  EXPECT_THAT(lines_for(profile, "light"),
              HasSubstr("499 launches whole, as it is too brief to gain"));
}

TEST(AutomaticMerging, SplitsAKernelOnceItIsSeenToBeLong) {
  const Cluster cluster(plain(3, paced_at("5000")));
  const std::string profile = profile_of(cluster, [] { run_often("light", 4096, 10); }, automatic);
  EXPECT_THAT(lines_for(profile, "light"),
              HasSubstr("9 launches split along dimension 0 into 3 parts"));
}

TEST(AutomaticMerging, SplitsEvenTheFirstLaunchOfOneThatLooksLong) {
  const Cluster cluster(plain(3, paced_at("50000")));
  const std::string profile = profile_of(cluster, [] { run_often("heavy", 4096, 1); }, automatic);
  EXPECT_THAT(lines_for(profile, "heavy"),
              HasSubstr("1 launch split along dimension 0 into 3 parts"));
}

TEST(AutomaticMerging, RehearsesLessThanARowOfGroups) {
  const Cluster cluster(plain(2, paced_at("2000")));
  const Scratch scratch;
  const auto run_once = [] {
    OneDevice on(R"(kernel void heavy(global float* a) {
        for (int i = 0; i < 100000; ++i) a[get_global_id(1) * 16384 + get_global_id(0)] *= 3;
      })");
    on.run("heavy", {16384, 8}, {16, 1}, make_buffer(on.context, Words(16384 * 8)));
    ok(clFinish(on.queue));
  };
  profile_of(cluster, run_once, merged(automatic, {{"VCL_TRACE", scratch / "trace.json"}}));
  // A row is an eighth of the launch, which would be too much to rehearse and then repeat.
  const auto trace = nlohmann::json::parse(read_file(scratch / "trace.json"));
  std::vector<double> microseconds;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.value("name", "").ends_with("of 8 in dimension 1]"))
      microseconds.push_back(event.at("dur"));
  }
  using testing::DoubleNear;
  EXPECT_THAT(microseconds,
              testing::UnorderedElementsAre(DoubleNear(1024, 100), DoubleNear(131072, 100),
                                            DoubleNear(131072, 100)));
}

TEST(AutomaticMerging, RehearsesWithoutChangingAnything) {
  const Cluster cluster(plain(2));
  profile_of(
      cluster,
      [] {
        OneDevice on(
            "kernel void sum(global uint* a) { for (int i = 0; i < 20000; ++i) a[get_global_id(0)] "
            "+= i; }");
        const Memory a = make_buffer(on.context, Words(1 << 16, 1));
        on.run("sum", {1 << 16}, {16}, a);
        EXPECT_EQ(on.contents(a), Words(1 << 16, 1 + (20000 * 19999 / 2)));
      },
      automatic);
}

TEST(AutomaticMerging, DoesNotSplitWhereTheDataWouldTakeLongerThanTheKernel) {
  const LinkShape slow{.bytes_per_second = 20e6};
  const Cluster cluster(ClusterSpec{std::vector(2, paced_at("2")), slow, slow});
  const std::string profile = profile_of(
      cluster,
      [] {
        OneDevice on(timed_kernels);
        const Memory a = make_buffer(on.context, 4 * (mebibyte + 1));
        write(on.queue, a, random_words(mebibyte));
        for (int round = 0; round < 30; ++round) {
          for (const char* name : {"light", "serial"}) on.run(name, {mebibyte}, {256}, a);
        }
        ok(clFinish(on.queue));
      },
      automatic);
  EXPECT_THAT(lines_for(profile, "light"),
              testing::AllOf(HasSubstr("would not pay"), Not(HasSubstr("split along"))));
}

/// The profile of 200 launches, each on the last one's result, of the two kernels in turn.
std::string profile_of_turns(const std::array<const char*, 2>& kernels) {
  const LinkShape slow{.bytes_per_second = 50e6};
  const Cluster cluster(ClusterSpec{std::vector(2, paced_at("5")), slow, slow});
  const auto take_turns = [&] {
    OneDevice on(R"(
        #define X get_global_id(0)
        #define Y get_global_id(1)
        #define KERNEL(name) kernel void name(global const int* a, global int* b)
        KERNEL(transpose) { b[X * 1024 + Y] = a[Y * 1024 + X]; }
        KERNEL(copy) { b[Y * 1024 + X] = a[Y * 1024 + X]; }
        KERNEL(turn) { b[Y * 1024 + X] = a[(1023 - Y) * 1024 + 1023 - X]; })");
    Memory a = make_buffer(on.context, 4 * mebibyte);
    Memory b = make_buffer(on.context, 4 * mebibyte);
    write(on.queue, a, random_words(mebibyte));
    for (int launch = 0; launch < 200; ++launch, std::swap(a, b)) {
      on.run(kernels[launch % 2], {1024, 1024}, {16, 16}, a, b);
    }
    ok(clFinish(on.queue));
  };
  return profile_of(cluster, take_turns, automatic);
}

TEST(AutomaticMerging, ForeseesThatAKernelWouldReadWhatItsOtherPartsWrote) {
  EXPECT_THAT(lines_for(profile_of_turns({"transpose", "transpose"}), "transpose"),
              testing::AllOf(HasSubstr("would not pay"), Not(HasSubstr("split along"))));
}

TEST(AutomaticMerging, StopsSplittingWhereEachLaunchTurnsOutToMoveTooMuch) {
  EXPECT_THAT(lines_for(profile_of_turns({"copy", "turn"}), "turn"),
              testing::ContainsRegex("[89][0-9] launches whole, as splitting it would not pay"));
}

TEST(MergedShares, FollowTheSpeedsOfUnequalDevicesFromTheFirstLaunch) {
  const Cluster cluster({.nodes = {paced_at("16000"), paced_at("4000"), paced_at("1000")}});
  const std::string profile = profile_of(cluster, [] {
    run_often("light", 16 * 21 * 20, 12);
    EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, devices()[0], CL_DEVICE_NODE_INDEX_VCL), 2U)
        << "what cannot be split runs on the fastest";
  });
  EXPECT_THAT(lines_for(profile, "light"),
              HasSubstr("12 launches split along dimension 0 into 3 parts (76%, 19%, 5%)"));
}

TEST(MergedShares, FollowADeviceThatSlowsDown) {
  const Scratch scratch;
  const Cluster cluster(
      {.nodes = {paced_at("2000"),
                 paced_at("2000", {{"PACED_PACE_FILE", scratch.write("pace", "6000")}})}});
  const std::string lines =
      lines_for(profile_of(cluster, [] { run_often("light", 6400, 40); }), "light");
  EXPECT_THAT(lines, testing::AllOf(HasSubstr("(50%, 50%)"),
                                    testing::ContainsRegex("[23][0-9] launches [^\n]*75%, 25%")));
  EXPECT_EQ(lines_of(lines).size(), 2U);
}

}  // namespace
}  // namespace vcl::test
