// mglc as a compiler: its flags, its files and its place in a build system.
#include <csignal>
#include <filesystem>

#include "tests/mglc/support.hpp"

namespace vcl::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Two sources that each have a kernel called `set`, a header with directives, and a plain source.
class Project : public Mglc {
 protected:
  Project() {
    folder_.write("my include/start.hpp", R"(#pragma once
#pragma mgl kernel target(opencl) implements(start)
#include "value.cl"
kernel void start(global int* x) { *x = VALUE; }
inline void begin(int* x) {
#pragma mgl task output(x) global(1)
  start(x);
}
)");
    folder_.write("my include/value.cl", "#define VALUE BASE\n");
    folder_.write("main.cpp", R"(#include <start.hpp>
#pragma mgl kernel target(opencl) implements(set)
kernel void set(global int* x) { *x += 1; }
void other(int* x);
void print(int x);
int main() {
  int x = 0;
  begin(&x);
#pragma mgl task inout(x) global(1)
  set(&x);
  other(&x);
#pragma mgl taskwait
  print(x);
}
)");
    folder_.write("lib/other.cc", R"(#include "start.hpp"
#pragma mgl kernel target(opencl) implements(set)
kernel void set(global int* x) { *x *= 2; }
void other(int* x) {
#pragma mgl task inout(x) global(1)
  set(x);
}
)");
    folder_.write("print.cpp",
                  "#include <cstdio>\nvoid print(int x) { std::printf(\"%d\", x); }\n");
  }

  Outcome with_flags(Words arguments) const {
    arguments.insert(arguments.end(), {"-I", "my include", "-DBASE=20"});
    return mglc(arguments);
  }

  Outcome cmake(Words arguments) const {
    arguments.insert(arguments.begin(), CMAKE_COMMAND);
    return run({.argv = arguments, .folder = folder_.path()});
  }
};

TEST_F(Project, BuildsFromSeveralFilesAtOnceAndLeavesNothingBehind) {
  ASSERT_THAT(with_flags({"-O2", "-std=c++17", "main.cpp", "lib/other.cc", "print.cpp", "-lm"}),
              Prints(""));
  EXPECT_THAT(run_natively({folder_ / "a.out"}), Prints("42"));
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "tmp"));
  EXPECT_FALSE(exists("main.o"));
}

TEST_F(Project, BuildsFromObjectsAndFromAResponseFile) {
  folder_.write("flags", "-I'my include'  -D BASE=4\r\n-c main.cpp lib/other.cc print.cpp\r\n");
  ASSERT_THAT(mglc({"@flags"}, {{"CXX", build_path("bin/mglc")}}), Prints(""));
  ASSERT_THAT(mglc({"main.o", "other.o", "print.o", "-oprogram"}), Prints(""));
  EXPECT_THAT(run_natively({folder_ / "program"}), Prints("10"));
}

TEST_F(Project, TheTranslatedSourceNeedsOnlyTheLibrary) {
  ASSERT_THAT(with_flags({"--translate", "main.cpp", "-o", "lib/out.cpp"}), Prints(""));
  const std::string text = read_file(folder_ / "lib/out.cpp");
  EXPECT_THAT(text, HasSubstr("\n  MGL::directives::task<mgl_kernel_set>().inout(\"x\", x)"
                              ".global_size({1})\n      .run();\n"));
  EXPECT_THAT(with_flags({"--translate", "main.cpp"}), Prints(text));
  EXPECT_THAT(run({.argv = {"g++", "-fsyntax-only", "-Wall", "-I" + source_path("mgl/include"),
                            folder_ / "lib/out.cpp"}}),
              Prints(""));
}

TEST_F(Project, DependencyFilesNameTheSourceItsHeadersAndThoseOfItsKernels) {
  const std::string needs = ": main.cpp \\\n my\\ include/start.hpp \\\n my\\ include/value.cl\n";
  EXPECT_THAT(with_flags({"-MM", "main.cpp"}), Prints("main.o" + needs));
  ASSERT_THAT(with_flags({"-c", "main.cpp", "-MMD", "-MP", "-o", "lib/m.o"}), Prints(""));
  EXPECT_EQ(read_file(folder_ / "lib/m.d"),
            "lib/m.o" + needs + "my\\ include/start.hpp:\nmy\\ include/value.cl:\n");
  ASSERT_THAT(
      with_flags({"--translate", "print.cpp", "-MD", "-MF", "deps", "-MQ", "$x", "-o", "p"}),
      Prints(""));
  EXPECT_THAT(read_file(folder_ / "deps"),
              AllOf(testing::StartsWith("$$x: print.cpp \\\n"), HasSubstr("/cstdio ")));
}

TEST_F(Project, FlagsComeFromACompilationDatabase) {
  const auto entry = [&](const std::string& file) {
    return R"({"directory": ")" + folder_.folder("build") + R"(", "file": "../)" + file +
           R"(", "command": "g++ '-I../my include' -DBASE=1 -MD -MF x.d -o x.o -c ../)" + file +
           "\"}";
  };
  folder_.write(
      "build/compile_commands.json",
      "[" + entry("main.cpp") + "," + entry("lib/other.cc") + "," + entry("print.cpp") + "]");
  ASSERT_THAT(mglc({"-p", "build", "main.cpp", "lib/other.cc", "print.cpp"}), Prints(""));
  EXPECT_THAT(run_natively({folder_ / "a.out"}), Prints("4"));
  EXPECT_FALSE(exists("x.d"));

  folder_.write("new.cpp", "");
  EXPECT_THAT(mglc({"-p", "build", "new.cpp"}), FailsWith("has no command for 'new.cpp'"));
  EXPECT_THAT(mglc({"-p", "lib", "main.cpp"}), FailsWith("cannot read the compilation database"));
}

TEST_F(Project, AnInstallBuildsItThroughCMakeAndAgainWhenAKernelsHeaderChanges) {
  for (const std::string part : {"mgl", "pragma-translator"}) {
    ASSERT_EQ(cmake({"--install", build_path(part), "--prefix", folder_ / "first"}).status, 0);
  }
  std::filesystem::rename(folder_ / "first", folder_ / "moved");
  folder_.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(Demo LANGUAGES CXX)
find_package(MGL REQUIRED)
add_executable(demo print.cpp)
mgl_add_sources(demo main.cpp)
mgl_add_sources(demo lib/other.cc)
target_include_directories(demo PRIVATE "my include")
target_compile_definitions(demo PRIVATE BASE=20)
)");
  const Outcome configured =
      cmake({"-GNinja", "-Bbuild", "-DCMAKE_PREFIX_PATH=" + folder_ / "moved"});
  ASSERT_EQ(configured.status, 0) << configured;
  const Outcome built = cmake({"--build", "build", "-j1"});
  ASSERT_EQ(built.status, 0) << built;
  EXPECT_THAT(run_natively({folder_ / "build/demo"}), Prints("42"));
  EXPECT_THAT(cmake({"--build", "build"}).out, HasSubstr("no work to do"));

  folder_.write("my include/value.cl", "#define VALUE 4\n");
  ASSERT_EQ(cmake({"--build", "build", "-j1"}).status, 0);
  EXPECT_THAT(run_natively({folder_ / "build/demo"}), Prints("10"));

  const Words link{folder_ / "moved/bin/mglc", "-Imy include", "main.cpp", "lib/other.cc",
                   "print.cpp"};
  ASSERT_THAT(run({.argv = link, .folder = folder_.path()}), Prints(""));
  EXPECT_THAT(run({.argv = {"ldd", folder_ / "a.out"}}).out, HasSubstr(folder_ / "moved/lib"));
}

TEST_F(Project, AnErrorInOneFileLeavesNoOutputAndIsReportedWithThoseOfOthers) {
  folder_.write("main.o", "stale");
  const Outcome outcome = mglc({"-c", "-Imy include", "main.cpp", "lib/other.cc", "print.cpp"});
  EXPECT_THAT(outcome, FailsWith("start.hpp:4:41: error: use of undeclared identifier 'BASE'"));
  EXPECT_NE(outcome.err.find("1 error generated"), outcome.err.rfind("1 error generated"));
  EXPECT_FALSE(exists("main.o") || exists("other.o") || exists("print.o"));

  folder_.write("program", "stale");
  EXPECT_THAT(with_flags({"main.cpp", "-o", "program"}),
              FailsWith("undefined reference to `other"));
  EXPECT_FALSE(exists("program"));
}

TEST_F(Project, AMistakenCommandIsRefusedAndCostsNoFile) {
  const std::string source = read_file(folder_ / "main.cpp");
  EXPECT_THAT(mglc({}), FailsWith("no input files"));
  EXPECT_THAT(mglc({"absent.cpp"}), FailsWith("cannot read 'absent.cpp': No such file"));
  EXPECT_THAT(mglc({"-x", "c++", "lib"}), FailsWith("cannot read 'lib': Is a directory"));
  EXPECT_THAT(mglc({"main.cpp", "-o"}), FailsWith("'-o' needs a value"));
  EXPECT_THAT(mglc({"main.cpp", "-fmax-errors=few"}), FailsWith("needs a number"));
  EXPECT_THAT(mglc({"--translate", "main.cpp", "-o", "./main.cpp"}), FailsWith("both an input"));
  EXPECT_THAT(mglc({"-o", "main.cpp", "print.cpp"}), FailsWith("is named like a source"));
  EXPECT_THAT(mglc({"-c", "main.cpp", "print.cpp", "-o", "x.o"}), FailsWith("several to write"));
  EXPECT_THAT(mglc({"--translate", "my include/start.hpp"}), FailsWith("is not a C++ source"));
  EXPECT_THAT(mglc({"--translate", "print.cpp", "-o", "no/where"}), FailsWith("cannot write"));
  EXPECT_THAT(mglc({"print.cpp", "--cxx=no-such-compiler"}), FailsWith("cannot run 'no-such-"));
  EXPECT_THAT(with_flags({"main.cpp", "-std=c++14"}), FailsWith("needs -std=c++17 or later"));
  EXPECT_EQ(read_file(folder_ / "main.cpp"), source);
}

TEST_F(Project, ASignalEndsTheCompilerAndRemovesTheTemporaryFiles) {
  const std::string slow = folder_.write("slow", "#!/bin/sh\necho started\nexec sleep 100\n");
  std::filesystem::permissions(slow, std::filesystem::perms::owner_all);
  Process build(
      {.argv = {build_path("bin/mglc"), "--cxx=" + slow, "-Imy include", "-DBASE=1", "main.cpp"},
       .environment = {{"TMPDIR", folder_.folder("tmp")}},
       .folder = folder_.path()});
  build.wait_for_output("started");
  EXPECT_FALSE(std::filesystem::is_empty(folder_ / "tmp"));
  build.signal(SIGTERM);
  EXPECT_EQ(build.wait().status, 128 + SIGTERM);
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "tmp"));
}

TEST_F(Mglc, AFileWithNoDirectiveComesOutUnchanged) {
  folder_.write("beside.hpp", "#pragma once\n");
  for (const std::string& text : Words{
           "", "int main() {}",
           "\xEF\xBB\xBF#include \"beside.hpp\"\r\n#pragma once \r\nint\tx; // \xFF\r\n",
           "// #pragma mgl taskwait\n#if 0\n#pragma mgl task\n#endif\nauto s = \"#pragma mgl\";\n",
           "#pragma mglx\n#include <absent.hpp>\nnot even C++ \\\n"}) {
    folder_.write("plain.cpp", text);
    EXPECT_THAT(mglc({"--translate", "plain.cpp"}), Prints(text));
  }
}

TEST_F(Mglc, AKernelsOwnOptionsFindItsHeaders) {
  folder_.write("a/one.h", "#define ONE 41\n");
  folder_.write("b/two.h", "#define TWO 42\n");
  folder_.write("own.cpp", R"cpp(
#pragma mgl kernel target(opencl) implements(sum) options("-I a -Ib")
#include "one.h"
#include <two.h>
    kernel void sum(global int* x) { *x = ONE + TWO; }
  )cpp");
  const Outcome outcome = mglc({"--translate", "own.cpp"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("ONE 41"), HasSubstr("TWO 42")));
}

TEST_F(Mglc, BuildsATaskProgramThatHasNoDirective) {
  folder_.write("tasks.cpp", R"(#include <mgl/mgl.hpp>
#include <cstdio>
int main() { MGL::RunOnHost([] { std::puts("ran"); }).Finish(); }
)");
  ASSERT_THAT(mglc({"tasks.cpp", "-o", "tasks"}), Prints(""));
  EXPECT_THAT(run_natively({folder_ / "tasks"}), Prints("ran\n"));
}

TEST_F(Mglc, NamesItselfAndTheCompiler) {
  EXPECT_THAT(mglc({"--help"}).out, HasSubstr("--translate"));
  EXPECT_THAT(
      mglc({"--version"}, {{"CXX", "g++"}, {"MGLC_CXX", "clang++-19 -m64"}}).out,
      AllOf(testing::StartsWith("mglc "), HasSubstr("clang version 19"), Not(HasSubstr("g++"))));
}

}  // namespace
}  // namespace vcl::test
