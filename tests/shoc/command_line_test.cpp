// Flags, files and reports.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/shoc/ports.hpp"

namespace vcl::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void expect_refused(const Outcome& outcome, const testing::Matcher<std::string>& message) {
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, message);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(Ports, AFileOfTheWrongLengthIsRefusedWithBothLengths) {
  const std::string input = scratch_.write("odd", std::string(5001, 'x'));
  scratch_.write("the result.f32", "earlier");
  expect_refused(fft({"--input", input, "--output", output_}),
                 AllOf(HasSubstr("5001 bytes"), HasSubstr("4096"), HasSubstr("8192")));
  expect_refused(stencil({"--input", input, "--output", output_, "--rows=10", "--cols=20"}),
                 AllOf(HasSubstr("5001 bytes"), HasSubstr("need 800")));
  expect_refused(fft({"--input", scratch_.write("empty", "")}), HasSubstr("has 0 bytes"));
  EXPECT_EQ(read_file(output_), "earlier");
}

TEST_F(Ports, AnInputThatNeverEndsIsRefused) {
  expect_refused(stencil({"--input=/dev/zero", "--rows=10", "--cols=20"}),
                 HasSubstr("/dev/zero has more than 800 bytes"));
}

TEST_F(Ports, BadFlagsAreRefusedByName) {
  for (const std::string flag :
       {"--rows=2", "--cols=-5", "--rows=4x", "--rows=99999999999", "--iterations=-1", "--parts=0",
        "--halo=0", "--size=5", "--passes=0", "--split=rings", "--precision=half", "--weights=1,2",
        "--weights=1,2,3,4", "--weights=1,,3", "--weights=1,2,", "--weights=nan,0,0",
        "--weights=1e39,0,0", "--unheard-of"}) {
    expect_refused(stencil({flag}), HasSubstr(flag.substr(0, flag.find('='))));
  }
  expect_refused(stencil({"--customSize=4,4", "--cols=9"}), HasSubstr("excludes"));
  expect_refused(stencil({"--weights=1,2,3", "--weight-center=1"}), HasSubstr("excludes"));
  expect_refused(stencil({"--output", ""}), HasSubstr("--output: expected a file's name"));
  expect_refused(fft({"--iterations=0"}), HasSubstr("--iterations"));
  expect_refused(fft({"--output", output_}), HasSubstr("--input"));
  expect_refused(stencil({"--rows=1000000000", "--cols=1000000000"}), HasSubstr("GiB on the host"));
}

TEST_F(Ports, FilesThatCannotBeUsedAreNamed) {
  const std::string missing = scratch_ / "no/such";
  expect_refused(fft({"--input", missing}), HasSubstr("cannot read " + missing));
  expect_refused(fft({"--input", scratch_.path()}), HasSubstr("Is a directory"));
  expect_refused(fft({"--shoc-kernel", missing}), HasSubstr("cannot read " + missing));
  expect_refused(stencil({"--output", missing}), HasSubstr("cannot write " + missing));
  expect_refused(stencil({"--output=/dev/full", "--rows=3", "--cols=3"}), HasSubstr("No space"));
  expect_refused(fft({"--shoc-kernel", scratch_.write("k.cl", "#error gibberish")}),
                 HasSubstr("gibberish"));
}

TEST_F(Ports, NumbersAreReadAsPeopleTypeThem) {
  const std::string matrix = write_input({1, 1, 1, 2, 4, 2, 1, 1, 1});
  const Outcome outcome =
      stencil({"--rows", " 3", "--cols", "003\r", "--iterations", "+1", "--weights",
               "-.5, 1e1 ,100", "--input", matrix, "--output", matrix});
  ASSERT_EQ(outcome.status, 0) << outcome;
  output_ = matrix;
  EXPECT_EQ(read_output(), (Floats{1, 1, 1, 2, 458, 2, 1, 1, 1}));
}

TEST_F(Ports, InputAndOutputMayBePipes) {
  const std::string input = write_input(Floats(3072));
  const Outcome outcome =
      run({.argv = {"sh", "-c", R"(cat "$1" | "$0" --input /dev/stdin --output /dev/stdout | cat)",
                    build_path("bin/shoc-fft"), input},
           .environment = environment_});
  EXPECT_EQ(outcome.out.size(), 3072 * sizeof(float)) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("passed"));
}

TEST_F(Ports, JsonHasBothPrecisionsAndRatesThatFollowFromItsTimes) {
  const Outcome outcome =
      stencil({"--json", "-v", "--customSize=4,1003", "--num-iters=5", "-n3", "--parts=9"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("double precision, pass 3/3: upload"));
  const auto results = nlohmann::json::parse(outcome.out).at("results");
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[1].at("precision"), "double");
  for (const auto& result : results) {
    const auto flops = [&](const char* rate, const char* phase) {
      return result.at(rate).get<double>() * 1e9 * result.at("seconds").at(phase).get<double>();
    };
    EXPECT_EQ(result.at("check"), "passed");
    EXPECT_EQ(result.at("problem").at("parts"), 4);
    EXPECT_EQ(result.at("passes").size(), 3);
    EXPECT_NEAR(flops("gflops", "compute"), 11 * 4 * 1003 * 5, 1);
    EXPECT_NEAR(flops("gflops_with_transfers", "total"), 11 * 4 * 1003 * 5, 1);
  }
}

TEST_F(Ports, ProgressIsShownOnATerminalUnlessQuiet) {
  const auto on_terminal = [&](const char* port, const std::string& flags) {
    return run({.argv = {"script", "-qec", R"("$PORT" -n1 --iterations=20 )" + flags, "/dev/null"},
                .environment = merged(environment_, {{"PORT", build_path(port)}})})
        .out;
  };
  const auto full_bar = HasSubstr("pass 1/1 [" + std::string(30, '#') + "] 100%");
  EXPECT_THAT(on_terminal("bin/shoc-fft", ""), full_bar);
  EXPECT_THAT(on_terminal("bin/shoc-stencil2d", ""), full_bar);
  EXPECT_THAT(on_terminal("bin/shoc-fft", "-q"), AllOf(HasSubstr("passed"), Not(HasSubstr("%"))));
}

TEST(Algorithms, AreNoLongerThanThePapers) {
  const auto lines = [](const char* file) {
    return std::ranges::count(read_file(source_path(file)), '\n');
  };
  EXPECT_THAT(lines("shoc-ports/fft/fft.hpp"), AllOf(testing::Gt(0), testing::Le(159)));
  EXPECT_THAT(lines("shoc-ports/stencil2d/stencil.hpp"), AllOf(testing::Gt(0), testing::Le(64)));
}

}  // namespace
}  // namespace vcl::test
