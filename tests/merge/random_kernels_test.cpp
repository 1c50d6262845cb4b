// Random kernels, split against whole. RANDOM_KERNELS=N runs N in each test.
#include "tests/merge/random_kernel.hpp"
#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

struct Trials {
  std::size_t kernels;
  bool orderly;
  std::uint64_t seed;
  cl_int words = 0;  // in each buffer; 0 for a few sizes
};

struct RandomLaunch {
  RandomLaunch(std::mt19937_64& random, const Trials& trials) : seed(random()) {
    const std::size_t dimensions = 1 + (random() % 3);
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      local.push_back(1 + (random() % (dimensions == 1 ? 8 : 3)));
      global.push_back(local.back() * (1 + (random() % (dimensions == 1   ? 12
                                                        : dimensions == 2 ? 5
                                                                          : 3))));
      offset.push_back(random() % 4 == 0 ? random() % 5 : 0);
    }
    n = trials.words != 0 ? trials.words : 64 << (random() % 5);
    p = std::array<cl_int, 5>{1, 3, 16, static_cast<cl_int>(global[0]), n / 32}[random() % 5];
    q = std::array<cl_uint, 6>{0, 5, 0xfffffff0, 0x7ffffffa, 0x80000000, 65530}[random() % 6];
    alias = random() % 3 == 0 ? 1 + (random() % (trials.orderly ? 1 : 4)) : 0;
    alias_offset = 128 * (random() % 3);
  }

  /// What the five buffers hold afterwards.
  std::vector<Words> results(OneDevice& on, const std::string& name) const {
    constexpr std::size_t spare = 1024;
    std::vector<Memory> buffers(5);
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      buffers[index] = make_buffer(on.context, random_words(n + spare, seed + index));
    }
    const Memory a = make_sub_buffer(buffers[alias], alias_offset, n * sizeof(cl_uint));
    on.offset = offset;
    on.run(name, global, local, a, buffers[1], buffers[2], buffers[3], buffers[4], n, p, q);
    return {on.contents(buffers[2]), on.contents(buffers[3]), on.contents(buffers[4])};
  }

  std::uint64_t seed;
  Sizes global;
  Sizes local;
  Sizes offset;
  cl_int n;
  cl_int p;
  cl_uint q;
  std::size_t alias;  // the buffer that `a` is part of
  std::size_t alias_offset;
};

void compare_split_with_whole(const Trials& trials) {
  constexpr std::size_t batch = 25;
  std::mt19937_64 random(trials.seed);
  OneDevice on("");
  // It is never used, but makes memory seem short if there is a limit.
  const Memory ballast = make_buffer(on.context, 16 * mebibyte);
  for (std::size_t first = 0; first < trials.kernels && !testing::Test::HasFailure();
       first += batch) {
    std::map<std::string, std::string> kernels;
    std::string source = RandomKernel::helpers();
    for (std::size_t index = first; index < std::min(trials.kernels, first + batch); ++index) {
      const std::string name = "k" + std::to_string(index);
      source += kernels[name] = RandomKernel(random, trials.orderly).write(name);
    }
    // Oclgrind mistakes the integers of odd widths that the optimiser makes.
    const char* options = trials.orderly ? "-w" : "-w -cl-opt-disable";
    Program whole = unanalysed_program(on.context, source, options);
    on.program = build_program(on.context, source, options);
    for (const auto& [name, text] : kernels) {
      const RandomLaunch launch(random, trials);
      const std::vector<Words> split = launch.results(on, name);
      std::swap(on.program, whole);
      EXPECT_TRUE(split == launch.results(on, name))
          << text << "global " << testing::PrintToString(launch.global) << ", local "
          << testing::PrintToString(launch.local) << ", offset "
          << testing::PrintToString(launch.offset) << ", n " << launch.n << ", p " << launch.p
          << ", q " << launch.q << ", a in " << launch.alias;
      std::swap(on.program, whole);
    }
  }
}

void run_trials(const NodeSpec& node, Trials trials, const Environment& changes = {}) {
  if (const char* count = std::getenv("RANDOM_KERNELS")) trials.kernels = std::stoul(count);
  Cluster cluster(plain(3, node));
  const std::string profile =
      profile_of(cluster, [&] { compare_split_with_whole(trials); }, changes);
  std::map<std::string, std::size_t> counts;
  for (const std::string& line : lines_of(profile)) {
    for (const char* word :
         {"split along", " merged;", " combined", "whole, as work-groups", "cannot"}) {
      counts[word] += line.find(word) != std::string::npos ? 1 : 0;
    }
  }
  std::cout << trials.kernels << " kernels: " << testing::PrintToString(counts) << '\n';
  EXPECT_GT(counts["split along"], trials.kernels / 2);
  EXPECT_GT(counts[" merged;"] + counts[" combined"], trials.kernels / 20);
  EXPECT_EQ(counts["cannot"], 0U) << profile;
  for (std::size_t index = 0; index < cluster.size(); ++index) {
    EXPECT_THAT(cluster.node(index).log(), testing::Not(HasSubstr("Invalid")));
  }
}

TEST(RandomKernels, GiveTheSameResultsSplitAsWhole) { run_trials(interpreted, {300, false, 1}); }

TEST(RandomKernels, GiveThemWhenEachNodeHoldsOnlyWindows) {
  run_trials(interpreted, {50, false, 2, 1 << 16}, {{"VCL_DEVICE_MEMORY_LIMIT", "8M"}});
}

TEST(RandomKernels, GiveThemOnAnOptimisingDriver) { run_trials({}, {10, true, 3}); }

}  // namespace
}  // namespace vcl::test
