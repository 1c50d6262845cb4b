#include <array>
#include <map>
#include <random>
#include <thread>

#include "mgl/patterns/chunks.hpp"
#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using Counts = std::vector<std::pair<std::uint64_t, unsigned>>;

// Record x emits `fan` keys from x on. Their upper halves differ too.
constexpr const char* fan_source = R"(
void map(Emitter* out, ulong index, global const uint* x, global const uint* fan,
         global ulong* seen, uint keys) {
  *seen = index;
  for (uint i = 0; i < *fan; ++i) emit(out, (*x + i) % keys * 0x100000001ul, *x);
}
Value reduce(Value a, Value b) { return a + b; }
)";

/// Random records for that source, and what the host makes of them.
struct Fans {
  Fans(std::size_t records, const std::function<unsigned(std::size_t)>& fan_of) {
    std::mt19937 random(records);
    for (std::size_t at = 0; at < records; ++at) {
      xs.push_back(random() >> 1U);
      fans.push_back(fan_of(at));
    }
  }

  Counts expected(unsigned keys) const {
    std::map<std::uint64_t, unsigned> sums;
    for (std::size_t at = 0; at < xs.size(); ++at) {
      for (unsigned i = 0; i < fans[at]; ++i) sums[(xs[at] + i) % keys * 0x100000001UL] += xs[at];
    }
    return {sums.begin(), sums.end()};
  }

  /// Returns the report.
  MapReduceReport expect_right(unsigned keys, const MapReduceOptions& options = {}) const {
    MapReduce<std::uint64_t, unsigned> job(fan_source, options);
    const Array<std::uint64_t> seen(xs.size());
    const Counts found = job.Run(xs.size(), PerRecord(Array(xs)), PerRecord(Array(fans)),
                                 PerRecord(seen, OVERWRITE), keys);
    EXPECT_TRUE(found == expected(keys)) << xs.size() << " records, " << keys << " keys";
    EXPECT_TRUE(std::ranges::equal(seen.Read(), count_to(xs.size())));
    const MapReduceReport& report = job.GetReport();
    EXPECT_EQ(std::accumulate(report.records.begin(), report.records.end(), 0UL), xs.size());
    return report;
  }

  std::vector<unsigned> xs;
  std::vector<unsigned> fans;
};

unsigned up_to_two(std::size_t at) { return at % 3; }

TEST(Chunks, CoverTheRecordsAndNeverGrow) {
  std::mt19937_64 random(1);
  for (int turn = 0; turn < 300; ++turn) {
    const patterns::CutRule rule{random() >> (34 + (random() % 30)), 1 + (random() % 40), 0,
                                 (1U << 20U) + (random() >> 36U)};
    const std::vector<std::size_t> sizes = patterns::chunk_sizes(rule);
    EXPECT_EQ(std::accumulate(sizes.begin(), sizes.end(), 0UL), rule.records);
    EXPECT_TRUE(std::ranges::is_sorted(sizes, std::greater()));
    EXPECT_THAT(sizes, testing::Each(testing::AllOf(testing::Gt(0), testing::Le(rule.largest))));
  }
}

using MapReduces = OnTwoDevices;

TEST_F(MapReduces, AgreeWithTheHostForFewKeysAndMany) {
  for (const std::size_t records : {1, 2, 129, 4097, 70'001}) {
    for (const unsigned keys : {1U, 7U, 1000U, 1U << 30U})
      Fans(records, up_to_two).expect_right(keys);
  }
}

TEST_F(MapReduces, GiveNothingForNoRecordsOrNoPairs) {
  EXPECT_EQ(Fans(0, up_to_two).expect_right(5).chunks, 0);
  EXPECT_EQ(Fans(9000, [](std::size_t) { return 0; }).expect_right(5).mapped_pairs, 0);
}

TEST_F(MapReduces, RunAgainAChunkThatEmitsMoreThanWasForeseen) {
  const Fans skewed(30'000, [](std::size_t at) { return at == 11 ? 50'000 : 1; });
  EXPECT_EQ(skewed.expect_right(1U << 30U).repeated, 1);
}

TEST_F(MapReduces, WorkWhenThePairsExceedTheDevices) {
  Context::CreateContext({.device_memory = 400'000});  // a log holds 5,376 pairs
  const MapReduceReport report =
      Fans(20'000, [](std::size_t) { return 3; }).expect_right(1U << 30U);
  EXPECT_GT(report.combined_pairs * 12, 400'000);
  EXPECT_GT(report.reducers, 10);
  expect_error([] { Fans(2, [](std::size_t at) { return at * 6000; }).expect_right(1U << 30U); },
               ERROR_NO_DEVICE, {"record 1 emits more than"});
}

TEST_F(MapReduces, TakeStructsAsKeysAndValues) {
  using Name = std::array<char, 3>;
  struct Extent {
    float least, most;
  };
  MapReduce<Name, Extent> job(
      "\xEF\xBB\xBF// void map(int wrong) {}\r\n"
      "#define map_of(x) \\\r\n  map(x) {\r\n"
      "static inline Value reduce(Value a, Value b) {\r\n"
      "  return (Value){min(a.least, b.least), max(a.most, b.most)};\r\n}\r\n"
      "void map(Emitter* out, ulong index, __global const Key* /* each, its */ name,\r\n"
      "         constant float scale[]) {\r\n"
      "  emit(out, *name, (Value){index * scale[1], index * scale[1]});\r\n}",
      {.key = "struct { char text[3]; }", .value = "struct { float least, most; }", .chunk = 2});
  const std::string names = "catdogcatcabdogcat";
  const auto found = job.Run(6, PerRecord(Array(names)), in(Array(std::vector{0.0F, 0.5F})));
  std::vector<std::tuple<std::string, float, float>> plain;
  plain.reserve(found.size());
  for (const auto& [name, extent] : found) {
    plain.emplace_back(std::string(name.data(), 3), extent.least, extent.most);
  }
  EXPECT_THAT(plain, ElementsAre(std::tuple("cab", 1.5, 1.5), std::tuple("cat", 0, 2.5),
                                 std::tuple("dog", 0.5, 2)));
  EXPECT_EQ(job.GetReport().chunks, 3);
}

TEST_F(MapReduces, NameTheirMistakes) {
  using Job = MapReduce<std::uint64_t, unsigned>;
  const Array<unsigned> x(10);
  const Array<std::uint64_t> seen(10);
  const auto run = [&](Job job, std::size_t records, const Records& third) {
    return [&, records, shared = std::make_shared<Job>(std::move(job))] {
      shared->Run(records, PerRecord(x), PerRecord(x), third, 5);
    };
  };
  expect_error([] { Job("Value reduce(Value a, Value b) { return a; }"); }, ERROR_ARGUMENT,
               {"void map("});
  expect_error([] { Job("void map(Emitter* out, ulong i) {}"); }, ERROR_ARGUMENT,
               {"Value reduce("});
  expect_error([] { MapReduce<int, std::array<int, 2>>{fan_source}; }, ERROR_ARGUMENT,
               {"MapReduceOptions::value"});
  expect_error([&] { Job(fan_source).Run(10, PerRecord(x)); }, ERROR_ARGUMENT,
               {"takes 4", "got 1"});
  expect_error(run(Job(fan_source), 3, PerRecord(seen, OUTPUT)), ERROR_ARGUMENT,
               {"(x) has 10 elements", "3 records"});
  expect_error(run(Job(fan_source), 10, PerRecord(seen, INOUT)), ERROR_ARGUMENT,
               {"(seen)", "twice"});
  expect_error(run(Job(fan_source), 10, PerRecord(Array<double>(10), OUTPUT)), ERROR_ARGUMENT,
               {"seen", "array of double"});
  expect_error(run(Job(fan_source, {.value = "ushort"}), 10, PerRecord(seen, OUTPUT)), ERROR_BUILD,
               {"Value_must_have_4_bytes"});
  expect_error(run(Job(std::string(fan_source) + "oops;"), 10, PerRecord(seen, OUTPUT)),
               ERROR_BUILD, {"source:8:1"});
  expect_error(
      run(Job(fan_source, {.task = {.device_type = DEVICE_GPU}}), 10, PerRecord(seen, OUTPUT)),
      ERROR_NO_DEVICE, {"map"});
  Context::Finish();  // none is left to be reported again
}

class MapReduceOnNodes : public testing::Test {
 protected:
  void start(const std::vector<vcl::test::NodeSpec>& nodes) {
    cluster_.emplace(
        vcl::test::ClusterSpec{.nodes = nodes, .client_links = vcl::test::LinkShape{}});
    vcl::test::export_environment(cluster_->client_environment());
    Context::CreateContext("OpenCL");
  }
  void TearDown() override { Context::Destroy(); }

  static vcl::test::NodeSpec paced(const char* type, const char* ns_per_item) {
    return {
        {PACED_DRIVER},
        vcl::test::merged(quick_pocl, {{"PACED_TYPE", type}, {"PACED_NS_PER_ITEM", ns_per_item}})};
  }

  std::optional<vcl::test::Cluster> cluster_;
};

TEST_F(MapReduceOnNodes, ReducesManyKeysAcrossTwoVendors) {
  start({{.environment = quick_pocl}, {.drivers = {vcl::test::oclgrind()}}});
  const MapReduceReport report = Fans(900, up_to_two).expect_right(300, {.chunk = 100});
  EXPECT_THAT(report.records, testing::Each(testing::Gt(0)));
  EXPECT_EQ(report.reducers, 1);
}

TEST_F(MapReduceOnNodes, SendsOnlyThePairsThatDifferAndOnlyTheResultToTheClient) {
  start(std::vector(3, paced("cpu", "5000")));
  const MapReduceReport report = Fans(300'000, up_to_two).expect_right(40'000);
  EXPECT_THAT(report.records, testing::Each(testing::Gt(0)));
  EXPECT_GT(report.mapped_pairs, 250'000);
  EXPECT_LE(report.combined_pairs, 3 * 40'000);
  EXPECT_GT(report.reducers, 1);
  const Statistics moved = Context::GetStatistics();
  EXPECT_THAT(moved.bytes_between_devices,
              testing::AllOf(testing::Gt(0), testing::Le(report.combined_pairs * 12)));
  EXPECT_LT(moved.bytes_to_host, (300'000 * 8) + (40'000 * 12) + 10'000);
}

TEST_F(MapReduceOnNodes, GivesTheSameResultWhenANodeDiesWhilePairsTravel) {
  start(std::vector(3, paced("cpu", "5000")));
  std::jthread killer([&] {
    EXPECT_TRUE(
        vcl::test::eventually([] { return Context::GetStatistics().bytes_between_devices != 0; }));
    cluster_->node(1).kill();
  });
  const Fans data(200'000, up_to_two);
  data.expect_right(40'000);
  killer.join();
  EXPECT_EQ(data.expect_right(40'000).records.at(1), 0);
}

TEST_F(MapReduceOnNodes, IteratesWithTheDataInPlaceAndSharedBySpeed) {
  start({paced("cpu", "40000"), paced("gpu", "10000")});
  const Fans data(400'000, up_to_two);
  const Array xs(data.xs);
  const Array fans(data.fans);
  MapReduce<std::uint64_t, unsigned> job(fan_source);
  const auto iterate = [&](unsigned keys) {
    // An old output would move with its chunk, since MGL cannot prove that all of it is written.
    const Array<std::uint64_t> seen(xs.size());
    EXPECT_EQ(job.Run(xs.size(), PerRecord(xs), PerRecord(fans), PerRecord(seen, OVERWRITE), keys),
              data.expected(keys));
    const Statistics moved = Context::GetStatistics();
    return moved.bytes_to_devices + moved.bytes_between_devices + moved.bytes_to_host;
  };
  iterate(3);
  const std::uint64_t settled = iterate(4);
  iterate(5);
  iterate(6);
  // Timing decides which chunks the other device comes to hold too, but none is sent there twice.
  // Sending the inputs for each iteration would take three times this.
  EXPECT_LT(iterate(7) - settled, xs.GetSize() + fans.GetSize());
  EXPECT_NEAR(static_cast<double>(job.GetReport().records[1]) / 400'000, 0.8, 0.1);
}

}  // namespace
}  // namespace MGL::test
