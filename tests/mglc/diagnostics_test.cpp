// Each file in diagnostics/ has what mglc must say of it in comments beside the lines, as in
// `// error: unknown clause`. The text is a part of the message. Nothing else may be said of it.
#include <algorithm>
#include <optional>
#include <sstream>

#include "tests/mglc/support.hpp"

namespace vcl::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Remark {
  int line = 0;
  std::string level;
  std::string text;
};

/// Reads "LEVEL: TEXT" after the first `opening` that has one.
std::optional<Remark> remark_after(const std::string& line, const std::string& opening) {
  for (const std::string level : {"fatal error", "error", "warning", "note"}) {
    const std::string mark = opening + level + ": ";
    if (const auto at = line.find(mark); at != std::string::npos) {
      return Remark{0, level, line.substr(at + mark.size())};
    }
  }
  return std::nullopt;
}

std::vector<Remark> expected_in(const std::string& source) {
  std::vector<Remark> remarks;
  std::istringstream lines(source);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    for (const std::string opening : {"// ", "/* "}) {
      if (const auto remark = remark_after(line, opening)) {
        remarks.push_back(
            {number, remark->level, remark->text.substr(0, remark->text.find(" */"))});
      }
    }
  }
  return remarks;
}

class Diagnostics : public Mglc, public testing::WithParamInterface<std::string> {};

TEST_P(Diagnostics, AreThoseBesideTheLines) {
  const std::string path = source_path("tests/mglc/diagnostics/" + GetParam() + ".cpp");
  folder_.write("program", "from an earlier build");
  const Outcome outcome = mglc({path, "-o", "program", "-fmax-errors=0"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_FALSE(exists("program"));

  std::vector<Remark> expected = expected_in(read_file(path));
  ASSERT_FALSE(expected.empty());
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    const auto said = remark_after(line, ": ");
    const bool is_here = line.starts_with(path + ":");
    if (!said || line.starts_with(' ') || (!is_here && said->level == "note")) continue;
    const int number = is_here ? std::stoi(line.substr(path.size() + 1)) : 0;
    const auto match = std::ranges::find_if(expected, [&](const Remark& remark) {
      return remark.line == number && remark.level == said->level &&
             said->text.find(remark.text) != std::string::npos;
    });
    if (match == expected.end()) {
      ADD_FAILURE() << "not expected: " << line;
    } else {
      expected.erase(match);
    }
  }
  for (const Remark& remark : expected) {
    ADD_FAILURE() << "not said at line " << remark.line << ": " << remark.text;
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Diagnostics, testing::ValuesIn(inputs_in("diagnostics")),
                         [](const auto& input) { return input.param; });

const std::string clear_kernel =
    "#pragma mgl kernel target(opencl) implements(clear)\n"
    "kernel void clear(global int* x) { *x = 0; }\n";

TEST_F(Mglc, AnErrorHasACaretUnderItInHostAndKernelCodeAlike) {
  folder_.write("kernels/bad.hpp",
                "\xEF\xBB\xBF#pragma mgl kernel target(opencl) implements(bad)\r\n"
                "kernel void bad(global int* x) {\r\n"
                "  *x = y;\r\n"
                "}\r\n");
  folder_.write("a.cpp", "#include \"kernels/bad.hpp\"\n" + clear_kernel +
                             "void f(const int* data) {\n"
                             "#pragma mgl task output(data) global(1)\n"
                             "  clear(data);\n"
                             "}\n");
  EXPECT_EQ(mglc({"--translate", "a.cpp", "-o", "out.cpp"}).err,
            "kernels/bad.hpp:3:8: error: use of undeclared identifier 'y'\n"
            "    3 |   *x = y;\n"
            "      |        ^\n"
            "a.cpp:5:25: error: 'data' is const, so it cannot be an output\n"
            "    5 | #pragma mgl task output(data) global(1)\n"
            "      |                         ^~~~\n"
            "2 errors generated.\n");
  EXPECT_FALSE(exists("out.cpp"));
  EXPECT_THAT(mglc({"-c", "a.cpp", "-fdiagnostics-color"}).err, HasSubstr("\x1b[0;1;31merror: "));
  EXPECT_THAT(mglc({"-c", "a.cpp", "-fmax-errors=1"}).err,
              AllOf(Not(HasSubstr("is const")), HasSubstr("2 errors generated; -fmax-errors=0")));
}

TEST_F(Mglc, WarningsObeyTheCompilersFlags) {
  folder_.write("a.cpp", clear_kernel +
                             "void f(int* data) {\n"
                             "#pragma mgl task input(data) global(1)\n"
                             "  clear(data);\n"
                             "}\n");
  const Outcome warned = mglc({"--translate", "a.cpp"});
  EXPECT_EQ(warned.status, 0);
  EXPECT_THAT(warned.err, HasSubstr("a.cpp:4:24: warning: kernel 'clear' writes to 'data'"));
  EXPECT_THAT(mglc({"--translate", "-w", "a.cpp"}), Prints(warned.out));
  EXPECT_THAT(mglc({"--translate", "-Werror", "a.cpp"}), FailsWith("a.cpp:4:24: error: "));
}

TEST_F(Mglc, ADirectiveInAForcedHeaderIsRefusedAndNotIgnored) {
  folder_.write("forced.hpp", clear_kernel);
  folder_.write("a.cpp", "int main() {}\n");
  EXPECT_THAT(mglc({"-include", "forced.hpp", "a.cpp"}), FailsWith("a file that '-include' names"));
}

TEST_F(Mglc, ASourceThatIsCutOffAnywhereGetsErrorsAndNoCrash) {
  const std::string source = clear_kernel +
                             "#pragma mgl declare\nint one(void);\n#pragma mgl end declare\n"
                             "void f(int* x) {\n"
                             "#pragma mgl task output(x[0:1]) \\\n global(1) scatter(x)\n"
                             "  ::clear(&x[0]);\n"
                             "#pragma mgl taskwait on(x)\n"
                             "}";
  // As headers, so that the end of each is met in the middle of a translation unit.
  Words arguments{"--translate", "-fmax-errors=1"};
  for (std::size_t length = 12; length < source.size(); length += 3) {
    const std::string name = std::to_string(length);
    folder_.write(name + ".hpp", source.substr(0, length));
    arguments.push_back(folder_.write(name + ".cpp", "#include \"" + name + ".hpp\"\n} stray\n"));
  }
  const Outcome outcome = mglc(arguments);
  EXPECT_THAT(outcome, FailsWith("error: "));
  EXPECT_THAT(outcome.err, Not(HasSubstr("mglc: error")));
}

}  // namespace
}  // namespace vcl::test
