#include <filesystem>
#include <fstream>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

namespace fs = std::filesystem;

struct BuildCaches : testing::Test {
  void start(const std::vector<std::string>& drivers, const Environment& more = {}) {
    const Environment environment = merged(
        {{"VCL_CACHE_FOLDER", scratch / "cache"}, {"VCL_CACHE_SIZE", "1MiB"}, {"VCL_LOG", "info"}},
        more);
    ClusterSpec spec;
    for (const std::string& driver : drivers) {
      spec.nodes.push_back({.drivers = {driver}, .environment = environment});
    }
    cluster.emplace(spec, Environment{});
  }

  /// What the kernel `give` stores, in a context of its own.
  cl_uint result_of(const std::string& text, const std::string& options = "",
                    std::size_t node = 0) {
    const Context context = make_context({devices().at(node)});
    const Queue queue = make_queue(context, devices().at(node));
    const Program program = build_program(context, text + R"(
        typedef struct { uint a, b, c; } Three;
        kernel void other(void) {}
        kernel void give(global uint* p, Three t) { *p = VALUE + t.c; })",
                                          options);
    const Kernel give = make_kernel(program, "give");
    const Memory word = make_buffer(context, 4);
    EXPECT_CL(clSetKernelArg(give, 1, 8, &word), CL_INVALID_ARG_SIZE);
    set_args(give, word, std::array<cl_uint, 3>{});
    launch(queue, give, {1});
    return read<cl_uint>(queue, word).front();
  }

  std::size_t hits(std::size_t node = 0) {
    return std::ranges::count_if(lines_of(cluster->cluster.node(node).log()), [](const auto& line) {
      return line.find("came from the cache") != std::string::npos;
    });
  }

  std::vector<fs::path> entries() const {
    std::error_code none;
    return {fs::directory_iterator(scratch / "cache", none), {}};
  }

  Scratch scratch;
  std::optional<ExportedCluster> cluster;
};

TEST_F(BuildCaches, AreKeyedBySourceHeadersOptionsAndDevice) {
  start({oclgrind(), oclgrind(), pocl()});
  const std::string include = "#include \"value.h\"\n";
  const std::string options = "-I " + scratch.folder("headers");
  scratch.write("headers/value.h", "#define VALUE 5\n");
  EXPECT_EQ(result_of("#define VALUE 1\n"), 1U);
  EXPECT_EQ(result_of("#define VALUE 2\n"), 2U);
  EXPECT_EQ(result_of("", "-DVALUE=3"), 3U);
  EXPECT_EQ(result_of("", "-DVALUE=4"), 4U);
  EXPECT_EQ(result_of(include, options), 5U);
  scratch.write("headers/value.h", "#define VALUE 6\n");
  EXPECT_EQ(result_of(include, options), 6U);
  EXPECT_EQ(result_of(include, options, 2), 6U);
  EXPECT_EQ(hits(0) + hits(2), 0U);
  EXPECT_EQ(entries().size(), 7U);

  // The second node stands for a later client, with a worker of its own.
  EXPECT_EQ(result_of("", "-DVALUE=3", 1), 3U);
  EXPECT_EQ(result_of(include, options, 1), 6U);
  EXPECT_EQ(hits(1), 2U);
  EXPECT_EQ(result_of(include, options, 2), 6U);
  EXPECT_EQ(entries().size(), 7U);
}

TEST_F(BuildCaches, KeepPoclsCodeWhenItsOwnCacheIsOff) {
  start({pocl()}, {{"POCL_KERNEL_CACHE", "0"}});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(result_of("", "-DVALUE=8"), 8U);
  EXPECT_EQ(hits(), 1U);
}

TEST_F(BuildCaches, OfPoclAreWrittenByOneOfTheNodesThatShareThem) {
  start({pocl(), pocl(), pocl()}, {{"POCL_CACHE_DIR", scratch / "pocl"}, {"POCL_DEBUG", "llvm"}});
  const Context context = make_context(devices());
  build_program(context, "kernel void f(global int* p) { *p = 1; }");
  std::size_t writers = 0;
  for (std::size_t node = 0; node < 3; ++node) {
    const std::string log = cluster->cluster.node(node).log();
    writers += log.find("Writing program.bc") != std::string::npos ? 1 : 0;
  }
  EXPECT_EQ(writers, 1U);
}

TEST_F(BuildCaches, PassOverBuildsThatMayComeOutDifferently) {
  start({oclgrind()});
  EXPECT_EQ(result_of("#define VALUE sizeof(__TIME__)\n"), 9U);
  EXPECT_EQ(result_of("#if 0\n#include \"only_on_the_node.h\"\n#endif\n", "-DVALUE=1"), 1U);
  EXPECT_TRUE(entries().empty());
}

TEST_F(BuildCaches, ReplaceADamagedEntry) {
  start({oclgrind()});
  EXPECT_EQ(result_of("", "-DVALUE=1"), 1U);
  const fs::path entry = entries().at(0);
  const std::string whole = read_file(entry);

  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {flipped, whole.substr(0, 40), std::string()}) {
    std::ofstream(entry, std::ios::binary) << damaged;
    EXPECT_EQ(result_of("", "-DVALUE=1"), 1U);
  }
  EXPECT_EQ(hits(), 0U);
  EXPECT_EQ(result_of("", "-DVALUE=1"), 1U);
  EXPECT_EQ(hits(), 1U);
}

TEST_F(BuildCaches, DropWhatWasUsedLongestAgoAndNothingElse) {
  start({oclgrind()}, {{"VCL_CACHE_SIZE", "16KiB"}});
  const std::string foreign = scratch.write("cache/notes.txt", std::string(100'000, 'x'));
  for (cl_uint value = 1; value <= 8; ++value) {
    EXPECT_EQ(result_of("", "-DVALUE=" + std::to_string(value)), value);
    EXPECT_EQ(result_of("", "-DVALUE=0"), 0U);
  }
  EXPECT_EQ(hits(), 7U);
  std::uintmax_t total = 0;
  for (const fs::path& entry : entries()) total += entry == foreign ? 0 : fs::file_size(entry);
  EXPECT_LE(total, 16U << 10);
  EXPECT_TRUE(fs::exists(foreign));
}

TEST_F(BuildCaches, ThatCannotBeWrittenCostOnlyTime) {
  start({oclgrind()}, {{"VCL_CACHE_FOLDER", scratch.write("a file", "") + "/cache"}});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(result_of("", "-DVALUE=1"), 1U);
  EXPECT_EQ(hits(), 0U);
}

}  // namespace
}  // namespace vcl::test
