// The analyser as a process: what it cannot tell, its limits and its cache.
#include <filesystem>

#include "kernel-analysis/summary/client.hpp"
#include "tests/merge/random_kernel.hpp"
#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

TEST(Analyser, SaysWhichArgumentsAreNeverWritten) {
  const analysis::Analysis analysis = analysed({R"(
      void put(global const int* p) { *(global int*)p = 1; }
      kernel void k(global int* read, global const int* cast, global int* unused, global int* counted) {
        if (read[0]) put(cast);
        atomic_inc(counted);
      })"});
  std::vector<bool> written;
  for (const auto& parameter : analysis.kernels.at(0).parameters)
    written.push_back(parameter.may_be_written);
  EXPECT_THAT(written, testing::ElementsAre(false, true, false, true));
}

TEST(Analyser, SaysWhatItCannotFollowAndWhere) {
  const analysis::Analysis analysis = analysed({R"(int elsewhere(void);
      kernel void made_up(global int* p) { *(global int*)((size_t)p + 4) = 1; }
      kernel void loaded(global int* p, int i) { global int* all[2] = {p, p + 1}; *all[i] = 1; }
      kernel void foreign(global int* p) { p[0] = elsewhere(); }
      kernel void assembly(global int* p) { __asm__ volatile(""); }
      kernel void reaching(global int* p, global int* q) { p[q - p] = 1; }
      kernel void tangled(global int* p) { if (p[0]) goto b; a: p[1]++; b: if (p[2]--) goto a; })"});
  std::vector<std::string> reasons;
  for (const analysis::KernelSummary& kernel : analysis.kernels) {
    reasons.push_back(kernel.opacity);
    EXPECT_TRUE(kernel.parameters.at(0).may_be_written);
  }
  EXPECT_THAT(
      reasons,
      testing::ElementsAre(
          "it uses a pointer that cannot be traced to an argument (line 2)",
          "it uses a pointer that cannot be traced to an argument (line 3)",
          "its call of elsewhere cannot be followed (line 4)", "it has inline assembly (line 5)",
          "it may take the distance between two buffers (line 6)", "it jumps into a loop"));
}

TEST(Analyser, TakesOptionsAndHeadersAndListsWhatItAssumesOfTheCompiler) {
  const analysis::Analysis analysis = analysed(
      {.source = "#include \"lib.h\"\n#if SIZE > 1 && !VENDOR && __OPENCL_VERSION__ > 110\n"
                 "kernel void k(global float* p) { put(p, M_PI_F); }\n#endif\n",
       .options = {"-DSIZE=2", "-Iinner", "-cl-mad-enable"},
       .files = {{"inner/lib.h",
                  "#ifndef LIB\n#define LIB\n#ifdef cl_khr_fp64\n"
                  "void put(global float* p, float v) { *p = v; }\n#endif\n#endif\n"}},
       .extensions = {"cl_khr_fp64"}});
  EXPECT_EQ(analysis.kernels.at(0).accesses.at(0).place, "lib.h:4");
  EXPECT_THAT(analysis.assumptions,
              testing::UnorderedElementsAre("!defined(LIB)", "defined(cl_khr_fp64)",
                                            "!defined(VENDOR)", "__OPENCL_VERSION__ == 120"));
  EXPECT_THAT(analysis.source_for_parts, HasSubstr("M_PI_F"));
}

TEST(Analyser, NamesWhyAProgramFails) {
  EXPECT_THAT(analysed({"\nkernel void k() { oops; }"}).failure, HasSubstr("'oops' (line 2)"));
  EXPECT_THAT(analysed({"#include \"/etc/hostname\""}).failure, HasSubstr("not found"));
  EXPECT_THAT(analysed({"", {"-fshort-enums"}}).failure, HasSubstr("option -fshort-enums"));
  EXPECT_THAT(analysed({"#if __has_builtin(x)\n#endif"}).failure, HasSubstr("__has_builtin"));
  EXPECT_THAT(analysed({std::string(analysis::max_source_bytes + 1, ' ')}).failure,
              HasSubstr("4 MiB"));
}

TEST(Analyser, GivesUpAtItsTimeLimitAndRemembersThat) {
  std::string source = "#define A0 1\n";
  for (int level = 1; level < 40; ++level)
    source += fmt::format("#define A{0} (A{1} + A{1})\n", level, level - 1);
  const analysis::Request request{source + "#if A39\n#endif\n"};
  const Scratch scratch;
  const FileCache cache(scratch.path(), ".entry", mebibyte);
  int delays = 0;
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(
        analysis::analyse(request, build_path("lib/vcl/vcl-analyser"), cache, [&] { ++delays; })
            .failure,
        "its analysis takes over 10 s");
  }
  EXPECT_EQ(delays, 1);
}

TEST(Analyser, IsCachedBySourceAndOptions) {
  const Scratch scratch;
  const std::string counter =
      scratch.write("analyser", "#!/bin/sh\necho >>" + scratch / "runs" + "\nexec " +
                                    build_path("lib/vcl/vcl-analyser"));
  std::filesystem::permissions(counter, std::filesystem::perms::owner_all);
  const FileCache cache(scratch / "cache", ".entry", mebibyte);
  for (const char* name : {"a", "b", "a", "b"}) {
    const analysis::Request request{"kernel void NAME() {}", {std::string("-DNAME=") + name}};
    EXPECT_EQ(analysis::analyse(request, counter, cache).kernels.at(0).name, name);
  }
  EXPECT_EQ(read_file(scratch / "runs"), "\n\n");
}

// RANDOM_KERNELS=N tries N sources.
TEST(Analyser, SurvivesMutatedSources) {
  const std::vector<std::string> pieces{
      "(",          ")",      "*",       "&", "-", "0", "<<",         "(long)",  "(global uint*)",
      "goto x; x:", "break;", "return;", "a", "n", "h", "4294967296", "(uint4)", "!",
      "/ 0",        "for(;;)"};
  const char* wanted = std::getenv("RANDOM_KERNELS");
  std::mt19937_64 random(1);
  std::size_t compiled = 0;
  for (int round = 0; round < (wanted != nullptr ? std::stoi(wanted) : 40); ++round) {
    std::string kernel = RandomKernel(random, false).write("k");
    const std::size_t at =
        kernel.find_first_of(" ;(", kernel.find('{') + (random() % (kernel.size() / 2)));
    kernel.insert(std::min(at, kernel.size() - 1) + 1, pieces[random() % pieces.size()] + ' ');
    const analysis::Analysis analysis = analysed({RandomKernel::helpers() + kernel});
    EXPECT_THAT(analysis.failure, testing::AnyOf("", HasSubstr("cannot compile"))) << kernel;
    compiled += analysis.kernels.size();
  }
  EXPECT_GT(compiled, 2U);
}

}  // namespace
}  // namespace vcl::test
