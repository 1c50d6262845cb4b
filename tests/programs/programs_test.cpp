// The three programs, run as users run them.
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include "mgl-programs/formats/png.hpp"
#include "mgl-programs/kmeans/reference.hpp"
#include "tests/support/cluster.hpp"

namespace vcl::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class Programs : public testing::Test {
 protected:
  /// In the scratch folder.
  Outcome mgl(const std::string& program, Words words) const {
    words.insert(words.begin(), build_path("bin/mgl-" + program));
    return run({.argv = words, .environment = environment_, .folder = scratch_.path()});
  }

  std::string output_of(const std::string& program, const Words& words) const {
    const Outcome outcome = mgl(program, words);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  void expect_failure(const std::string& program, const Words& words, int status,
                      const std::string& message) const {
    const Outcome outcome = mgl(program, words);
    EXPECT_EQ(outcome.status, status) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }

  /// One row of 8-bit pixels, each as 0xRRGGBBAA.
  void write_row(const std::string& name, const std::vector<std::uint32_t>& pixels) const {
    app::Image image{pixels.size(), 1};
    for (const std::uint32_t pixel : pixels) {
      for (const unsigned shift : {24, 16, 8, 0})
        image.samples.push_back(((pixel >> shift) & 255U) * 257);
    }
    app::write_png(scratch_.write(name, ""), image);
  }

  std::vector<std::uint32_t> read_row(const std::string& name) const {
    const app::Image image = app::read_png(scratch_ / name);
    std::vector<std::uint32_t> pixels(image.pixels());
    for (std::size_t at = 0; at < image.samples.size(); ++at) {
      pixels[at / 4] = (pixels[at / 4] << 8U) | (image.samples[at] >> 8U);
    }
    return pixels;
  }

  Scratch scratch_;
  Environment environment_ = driver_environment({pocl()}, scratch_);
};

constexpr std::uint32_t black = 0x000000FF;
constexpr std::uint32_t white = 0xFFFFFFFF;

TEST_F(Programs, PassTheirChecksOnThreeNodes) {
  const Cluster cluster(3);
  environment_ = cluster.client_environment();
  for (const char* program : {"kmeans", "sobel", "sweep"}) {
    EXPECT_THAT(output_of(program, {"--check"}),
                AllOf(HasSubstr("check passed"), HasSubstr("on 3 of 3 devices")));
  }
}

TEST_F(Programs, FailTheirChecksOnADeviceThatComputesNothing) {
  environment_ = merged(driver_environment({PACED_DRIVER}, scratch_),
                        {{"PACED_NS_PER_ITEM", "0"}, {"PACED_SKIP", "1"}});
  for (const char* program : {"kmeans", "sobel", "sweep"})
    expect_failure(program, {"--check"}, 1, "check failed");
}

TEST_F(Programs, ExplainThemselvesAndRefuseBadFlags) {
  for (const std::string program : {"kmeans", "sobel", "sweep"}) {
    EXPECT_THAT(output_of(program, {"--help"}), HasSubstr("Examples:\n  mgl-" + program));
    EXPECT_THAT(output_of(program, {"--version"}),
                testing::MatchesRegex("mgl-" + program + " [0-9.]+\n"));
    expect_failure(program, {}, 2, "is required");
    expect_failure(program, {"--check", "--devices", "gpu"}, 2, "no device");
  }
  expect_failure("sobel", {"a.png", "--devices", "gpu"}, 2, "no device");
  expect_failure("kmeans", {"-k", "0", "a.csv"}, 2, "from 1 to 4096, not '0'");
  expect_failure("kmeans", {"a.csv", "-o", ""}, 2, "expected a file's name");
  expect_failure("kmeans", {"a.csv", "--check"}, 2, "--check excludes INPUT");
  expect_failure("sobel", {"a.png", "--devices", "fpga"}, 2, "one of all|cpu|gpu, not 'fpga'");
  expect_failure("sobel", {"--gain", "nan", "a.png"}, 2, "--gain");
  expect_failure("sweep", {"-p", "a=+-5", "a.cl"}, 2, "NAME=VALUES");
  expect_failure("sweep", {"-p", "a=1..5", "a.cl"}, 2, "NAME=VALUES");
}

TEST_F(Programs, ShowProgressOnATerminalUnlessQuiet) {
  write_row("a.png", {black, white});
  scratch_.write("f.cl", "kernel void f(int a, global int* b) { *b = a; }");
  for (const std::string command :
       {"kmeans a.png", "sobel a.png", "sweep f.cl -p a=1:9 -o a.csv"}) {
    const auto on_terminal = [&](const std::string& flags) {
      return run({.argv = {"script", "-qec", R"("$BIN"/mgl-)" + command + flags, "/dev/null"},
                  .environment = merged(environment_, {{"BIN", build_path("bin")}}),
                  .folder = scratch_.path()})
          .out;
    };
    EXPECT_THAT(on_terminal(""), HasSubstr("#] 100%"));
    EXPECT_EQ(on_terminal(" -q"), "");
  }
}

TEST_F(Programs, KmeansGivesCentresAndLabelledRowsInTheFilesOwnForm) {
  scratch_.write(
      "in.csv",
      "name;time;=y\r\n\"a;b\";1700000001,5;1\r\n=c;1700000020;7\r\nd;1700000000,5;2\r\n");
  EXPECT_EQ(output_of("kmeans", {"-k2", "in.csv", "-o", "out.csv"}),
            "cluster,size,time,'=y\n0,2,1700000001,1.5\n1,1,1700000020,7\n");
  EXPECT_EQ(
      read_file(scratch_ / "out.csv"),
      "name;time;'=y;cluster\n\"a;b\";1700000001,5;1;0\n'=c;1700000020;7;1\nd;1700000000,5;2;0\n");
}

TEST_F(Programs, KmeansTakesNoHeaderOfNumbersForAPoint) {
  scratch_.write("frame.csv", "0,1\n30.25,1.5\n30.5,2.5\n30.75,3.5\n");
  const Outcome outcome = mgl("kmeans", {"-k1", "frame.csv"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("frame.csv: line 1 may be data or the columns' names"));
  EXPECT_EQ(output_of("kmeans", {"-k1", "--header", "frame.csv"}),
            "cluster,size,0,1\n0,3,30.5,2.5\n");
}

TEST_F(Programs, KmeansTakesManyColumnsFewValuesAndUnequalScales) {
  scratch_.write("wide.csv", "1,1,1,1,1,1,1,1\n9,9,9,9,9,9,9,8\n1,1,1,1,1,1,1,1\n");
  const Outcome outcome = mgl("kmeans", {"wide.csv"});
  EXPECT_THAT(outcome.out, testing::EndsWith("\n0,2,1,1,1,1,1,1,1,1\n1,1,9,9,9,9,9,9,9,8\n"));
  EXPECT_THAT(outcome.err, HasSubstr("only 2 different values"));

  std::string text = "a,b,c\n";
  for (int row = 0; row < 40; ++row)
    text += std::to_string(row * 100) + (row % 2 == 0 ? ",0,0\n" : ",1,1\n");
  scratch_.write("scales.csv", text);
  EXPECT_THAT(output_of("kmeans", {"-k2", "--standardize", "scales.csv"}),
              testing::EndsWith("\n0,20,1900,0,0\n1,20,2000,1,1\n"));
}

TEST_F(Programs, KmeansSegmentsAFolderAndNamesTheBadFile) {
  write_row("in/A.PNG", {0xF00000FF, 0x0000F0FF, 0xFA000080, 0x00FF0000, 0x0000FAFF});
  write_row("in/clear.png", {0x12345600});
  scratch_.write("in/bad\033.png", read_file(scratch_ / "in/A.PNG").substr(0, 50));
  scratch_.write("in/notes.txt", "not an image");
  expect_failure("kmeans", {"-k2", "in"}, 1,
                 "bad\\x1b.png: it is damaged (it is cut off)\nmgl-kmeans: 1 of 3 files failed");
  EXPECT_THAT(read_row("segments/A.PNG"),
              ElementsAre(0xF50000FF, 0x0000F5FF, 0xF5000080, 0x00FF0000, 0x0000F5FF));
  EXPECT_THAT(read_row("segments/clear.png"), ElementsAre(0x12345600));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch_ / "segments"), {}), 2);
}

TEST_F(Programs, KmeansDoesTheOtherTablesWhenOneIsBad) {
  scratch_.write("a,b.csv", "x\n1\n3\n");
  scratch_.write("bad.csv", "x,y\n1,2\n3,?\n");
  const Outcome outcome = mgl("kmeans", {"-k1", "bad.csv", "absent.csv", "a,b.csv"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "file,cluster,size,x\n\"a,b.csv\",0,2,2\n");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("bad.csv: line 3: 'y' is '?'"),
                                 HasSubstr("absent.csv: No such file")));
}

TEST_F(Programs, SobelSeesWhatCanBeSeen) {
  write_row("in/step.png", {black, black, white, white, 0x808080FF});
  write_row("in/logo.png", {0xFFFFFF00, 0x00000000, 0xFF000000, black, black});
  output_of("sobel", {"in"});
  EXPECT_THAT(read_row("edges/step.png"), ElementsAre(black, white, white, 0x7F7F7FFF, 0x7F7F7FFF));
  EXPECT_THAT(read_row("edges/logo.png"), ElementsAre(black, black, white, white, black));
  output_of("sobel", {"in/step.png", "--threshold", "0.6", "-o", "lines.png"});
  EXPECT_THAT(read_row("lines.png"), ElementsAre(black, white, white, black, black));
}

TEST_F(Programs, TakeANameInBracketsAsItIs) {
  write_row("[2024,b]/a.png", {black, white});
  output_of("sobel", {"[2024,b]", "-o", "[out]"});
  EXPECT_THAT(read_row("[out]/a.png"), ElementsAre(white, white));
}

TEST_F(Programs, NeverOverwriteAnInputOrAnotherOutput) {
  write_row("in/a.png", {black, white});
  write_row("other/a.png", {white, white});
  const std::string source = "kernel void f(global int* b) {}";
  scratch_.write("f.cl", source);
  std::filesystem::create_directory_symlink("in", scratch_ / "link");
  for (const char* program : {"kmeans", "sobel"}) {
    expect_failure(program, {"in", "-o", "link"}, 1, "would overwrite the input in/a.png");
    expect_failure(program, {"in/a.png", "-o", "./in/../in/a.png"}, 1, "would overwrite the input");
    expect_failure(program, {"in", "other", "-o", "out"}, 1, "would overwrite that of in/a.png");
    expect_failure(program, {"in", "other", "-o", "f.cl"}, 2, "must be a folder");
  }
  expect_failure("sweep", {"f.cl", "-o", "./f.cl"}, 2, "would overwrite the input f.cl");
  EXPECT_THAT(read_row("in/a.png"), ElementsAre(black, white));
  EXPECT_EQ(read_file(scratch_ / "f.cl"), source);
}

TEST_F(Programs, SweepWritesARowForEachPoint) {
  scratch_.write("my model/scale.h", "#define SCALE 10\n");
  scratch_.write(
      "my model/f.cl",
      "\xEF\xBB\xBF#include \"scale.h\"\r\n"
      "kernel void f(double a, long n, global const float* lab, global long* y) {\r\n"
      "  y[0] = n + (long)(SCALE * lab[lab_rows * lab_columns - 1]), y[1] = EXTRA;\r\n}");
  scratch_.write("lab.csv", "t;v\n1;0,5\n2;1,5\n");
  EXPECT_EQ(output_of("sweep", {"my model/f.cl", "-p", "n = 9007199254740993, log:1:4:2", "-p",
                                "a=0.2:0.3:0.1", "--data", "lab=lab.csv", "--size", "y=2",
                                "--options=-DEXTRA=-4"}),
            "n,a,y_0,y_1\n"
            "9007199254740993,0.2,9007199254741008,-4\n9007199254740993,0.3,9007199254741008,-4\n"
            "1,0.2,16,-4\n1,0.3,16,-4\n4,0.2,19,-4\n4,0.3,19,-4\n");
}

TEST_F(Programs, TakeADashForTheStandardOutput) {
  scratch_.write("f.cl", "kernel void f(int a, global int* y) { *y = 2 * a; }");
  EXPECT_EQ(output_of("sweep", {"f.cl", "-p", "a=4", "-o", "-"}), "a,y\n4,8\n");
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "-"));
}

TEST_F(Programs, SweepRefusesDataThatAFloatCannotHold) {
  scratch_.write("f.cl", "kernel void f(global const float* lab, global float* y) { *y = *lab; }");
  scratch_.write("lab.csv", "t,v\n1,2\n3,-1e39\n");
  expect_failure("sweep", {"f.cl", "--data", "lab=lab.csv"}, 2,
                 "lab.csv: line 3: -1e+39 is too large for a float");
}

TEST_F(Programs, SweepKeepsTheOldOutputWhenItCannotRun) {
  scratch_.write("f.cl", "kernel void f(int a, global int* b) {\n  *b = c;\n}");
  scratch_.write("out.csv", "earlier");
  expect_failure("sweep", {"f.cl", "-p", "a=1", "-o", "out.csv"}, 2, "source:2:8");
  EXPECT_EQ(read_file(scratch_ / "out.csv"), "earlier");
  scratch_.write("f.cl", "kernel void f(int a, global int* b) { *b = a; }");
  expect_failure("sweep", {"f.cl", "-p", "a=1", "-o", "/dev/full"}, 2, "No space");
}

TEST_F(Programs, SweepLeavesNothingBehindWhenItIsInterrupted) {
  scratch_.write("f.cl", "kernel void f(int a, int b, global int* c) { *c = a; }");
  const std::string folder = scratch_.folder("out");
  Process sweep({.argv = {build_path("bin/mgl-sweep"), scratch_ / "f.cl", "-pa=1:99999",
                          "-pb=1:99999", "-o", folder + "/all.csv"},
                 .environment = environment_});
  ASSERT_TRUE(eventually([&] {
    std::error_code closed;
    const std::filesystem::directory_iterator files("/proc/" + std::to_string(sweep.pid()) + "/fd");
    return std::ranges::any_of(files, [&](const auto& file) {
      return std::filesystem::read_symlink(file, closed).parent_path() == folder;
    });
  }));
  sweep.signal(SIGKILL);
  sweep.wait();
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(KmeansCheck, NoticesAWrongCentreAndWrongLabels) {
  const app::Points points{1, {-1, -0.5, 0.5, 1}};
  const app::Points start{1, {-1, 1}};
  EXPECT_EQ(compare_with_host(points, start, {{1, {-0.75, 0.75}}, {0, 0, 1, 1}, 1}), std::nullopt);
  EXPECT_NE(compare_with_host(points, start, {{1, {-0.75, 0.751F}}, {0, 0, 1, 1}, 1}),
            std::nullopt);
  EXPECT_NE(compare_with_host(points, start, {{1, {-0.75, 0.75}}, {0, 1, 1, 1}, 1}), std::nullopt);
}

}  // namespace
}  // namespace vcl::test
