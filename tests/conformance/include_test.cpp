#include <unistd.h>

#include "tests/conformance/fixture.hpp"
#include "tests/support/include_cases.hpp"

namespace vcl::test {
namespace {

using Includes = Conformance;
ON_EACH_DRIVER(Includes);

TEST_P(Includes, OfEveryKindAreFound) {
  const auto cases = write_include_tree(files);
  checked(::chdir((files / "work").c_str()), "chdir");
  for (const IncludeCase& c : cases) {
    if (avoids_faults_of("pocl") && !c.works_on_pocl) continue;
    SCOPED_TRACE(c.name);
    EXPECT_NO_THROW(
        EXPECT_EQ(report_of(build_program(context, c.source + report_found, c.options)), c.found));
  }
}

TEST_P(Includes, TakeEffectWhenTheyAreEdited) {
  const std::string source = std::string("#include <value.h>") + report_found;
  const std::string options = "-I " + files.path();
  for (const int value : {1, 2, 1}) {
    files.write("value.h", "#define FOUND " + std::to_string(value));
    const Program program = build_program(context, source, options);
    EXPECT_EQ(report_of(program), value);
    EXPECT_EQ(info<std::string>(clGetProgramInfo, program, CL_PROGRAM_SOURCE), source);
    EXPECT_EQ(info<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS),
              options);
  }
}

TEST_P(Includes, AppearInLogsWithTheUsersPathsAndLines) {
  const std::string header = files.write("my lib/broken.h", "\n\n#error broken\n");
  const Program program =
      make_program(context, "\n#include \"" + header + "\"\n#include <gone.h>\n");
  EXPECT_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  const std::string log = build_log(program, device);
  EXPECT_THAT(log, testing::ContainsRegex("(\n| )" + header + ":3:2"));
  EXPECT_THAT(log, testing::ContainsRegex(":3:10.*'gone.h' file not found"));
}

}  // namespace
}  // namespace vcl::test
