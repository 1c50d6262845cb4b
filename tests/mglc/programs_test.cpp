// Each file in programs/ checks its own results, and prints "ok".
#include <filesystem>

#include "tests/mglc/support.hpp"

namespace vcl::test {
namespace {

std::string program_path(const std::string& name) {
  return source_path("tests/mglc/programs/" + name + ".cpp");
}

/// What mglc writes must draw no warning either.
Words strict_flags(const std::string& source, const std::string& compiler) {
  return {source,       "-o",       "program", "--cxx=" + compiler, "-Wall", "-Wextra",
          "-Wpedantic", "-Wshadow", "-Werror"};
}

using Build = std::pair<std::string, std::string>;  // a program and a compiler

class Programs : public Mglc, public testing::WithParamInterface<Build> {};

TEST_P(Programs, HoldNativelyAndOnThreeNodes) {
  const auto& [name, compiler] = GetParam();
  ASSERT_THAT(mglc(strict_flags(program_path(name), compiler)), Prints(""));
  const Outcome native = run_natively({folder_ / "program"});
  EXPECT_EQ(native.out, "ok\n") << native;
  EXPECT_EQ(native.status, 0);

  const Cluster cluster(quick_nodes(3));
  const Outcome remote = run_on(cluster, {folder_ / "program"});
  EXPECT_EQ(remote.out, "ok\n") << remote;
  EXPECT_EQ(remote.status, 0);
}

std::vector<Build> builds() {
  std::vector<Build> all{
      {"figure2", "clang++-19"}, {"places", "clang++-19"}, {"threads", "clang++-19"}};
  for (const std::string& name : inputs_in("programs")) all.emplace_back(name, "g++");
  return all;
}

INSTANTIATE_TEST_SUITE_P(Files, Programs, testing::ValuesIn(builds()), [](const auto& build) {
  return build.param.first + (build.param.second == "g++" ? "_gcc" : "_clang");
});

TEST_F(Mglc, FilesWithCrLfAndAByteOrderMarkMeanTheSame) {
  const std::filesystem::path programs = source_path("tests/mglc/programs");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(programs)) {
    if (!entry.is_regular_file()) continue;
    std::string text = "\xEF\xBB\xBF";
    for (const char c : read_file(entry.path())) text += c == '\n' ? "\r\n" : std::string(1, c);
    text.resize(text.size() - 2);  // and no end to the last line
    folder_.write("odd $name/" + relative(entry.path(), programs).string(), text);
  }
  for (const std::string name : {"places", "sharing"}) {
    ASSERT_THAT(mglc(strict_flags("odd $name/" + name + ".cpp", "g++")), Prints(""));
    EXPECT_THAT(run_natively({folder_ / "program"}), Prints("ok\n"));
  }
}

TEST_F(Mglc, CodeThatOnlyGccAcceptsIsForGccToJudge) {
  folder_.write("a.cpp", R"(#include "kernels.hpp"
int main() {
  struct { int n; } sizes{4};
  const auto [n] = sizes;
  float x[4] = {};
  int seen = 0;
#pragma omp parallel num_threads(1)
  seen = n;
#pragma mgl task inout(x) global(4)
  add(x, seen);
#pragma mgl taskwait
  CHECK(all(x, 4));
  return ok();
}
)");
  const std::string headers = "-I" + source_path("tests/mglc/programs");
  ASSERT_THAT(mglc({"a.cpp", headers, "--cxx=g++"}), Prints(""));
  EXPECT_THAT(run_natively({folder_ / "a.out"}), Prints("ok\n"));
  EXPECT_THAT(mglc({"a.cpp", headers, "--cxx=clang++-19", "--translate"}),
              FailsWith("a.cpp:8:10: error: capturing a structured binding"));
}

TEST_F(Mglc, ScatteredPartsStayInTheirBuffersUnderOclgrind) {
  ASSERT_THAT(mglc({program_path("scatter")}), Prints(""));
  EXPECT_THAT(
      run({.argv = {folder_ / "a.out"}, .environment = driver_environment({oclgrind()}, folder_)}),
      Prints("ok\n"));
}

TEST_F(Mglc, CheckingFindsMistakesThatFollowDataOnOneDevice) {
  folder_.write("a.cpp", R"end(#include <vector>
#include "check.hpp"
#pragma mgl kernel target(opencl) implements(look)
kernel void look(global const int* from, global const int* offset, global int* to) {
  to[get_global_id(0)] = from[min(get_global_id(0) + *offset, 12UL)];
}
std::vector<int> from(13, 7), to(13);
void with_halo(int offset) {
#pragma mgl task input(from, offset) output(to) global(13) scatter(from, to) halo(1)
  look(from, &offset, to);
#pragma mgl taskwait
}
void with_pointer(const int* bare, int offset) {
#pragma mgl task input(bare, offset) output(to) global(12)
  look(bare, &offset, to);
#pragma mgl taskwait
}
int main() {
  with_halo(1);
  CHECK(all(to, 7));
  CHECK(throws("argument 0 (from)", [] { with_halo(2); }));
  with_pointer(from.data(), 0);
  CHECK(throws("uses byte 48 of the 48", [] { with_pointer(from.data(), 1); }));
  return ok();
}
)end");
  ASSERT_THAT(mglc({"a.cpp", "-I" + source_path("tests/mglc/programs")}), Prints(""));
  EXPECT_THAT(
      run({.argv = {folder_ / "a.out"},
           .environment = merged(driver_environment({pocl()}, folder_), {{"MGL_CHECK", "1"}})}),
      Prints("ok\n"));
}

TEST_F(Mglc, TheCompilerAndTheDebuggerSeeTheUsersLines) {
  folder_.write("src/k.hpp",
                "#pragma mgl kernel target(opencl) implements(k)\n"
                "kernel void k(global int* x) {\n"
                "}\n"
                "void in_header() {}\n");
  folder_.write("src/a.cpp",
                "#include \"k.hpp\"\n"
                "void before(int* x) {\n"
                "#pragma mgl task \\\n"
                "    inout(x) global(1)\n"
                "  k(\n"
                "    x);\n"
                "  int unused;\n"
                "}\n"
                "int main() {}\n");
  const Outcome built = mglc({"src/a.cpp", "-g", "-Wall", "-o", "program"});
  EXPECT_THAT(built.err, testing::HasSubstr("src/a.cpp:7:7: warning: unused variable"));
  const std::string symbols = run({.argv = {"nm", "-lC", folder_ / "program"}}).out;
  EXPECT_THAT(symbols, testing::ContainsRegex("T main\t[^\n]*/src/a.cpp:9\n"));
  EXPECT_THAT(symbols, testing::ContainsRegex("T in_header..\t[^\n]*/src/k.hpp:4\n"));
  EXPECT_THAT(read_file(folder_ / "program"), testing::Not(testing::HasSubstr("tmp/mglc-")));
}

}  // namespace
}  // namespace vcl::test
