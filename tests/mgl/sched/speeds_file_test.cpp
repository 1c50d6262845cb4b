#include "mgl/sched/speeds_file.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>
#include <thread>

#include "mgl/sched/links.hpp"
#include "mgl/sched/speeds.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch.hpp"

namespace MGL::test {
namespace {

using detail::SavedSpeeds;
using detail::SpeedsFile;
using vcl::test::read_file;

// Version 1 as it was released. Later releases must read it, or give the file another version.
constexpr std::string_view version_one =
    "mgl-speeds 1\n"
    "kernel 1bbe578ba9d66b38 e87afbfb83691ff1 1800000000 0000000000000004 1000 0.002 1e+06 0.5\n"
    "link b4291fb74daa474c 1800000000 0.001 0\n";

class SpeedsFiles : public testing::Test {
 protected:
  SpeedsFiles() { vcl::test::export_environment({{"XDG_CACHE_HOME", cache_.path()}}); }

  static SavedSpeeds one_link(std::uint64_t key, std::int64_t time = 1) {
    return {.links = {{key, {time, 1e-3, 1e9}}}};
  }

  vcl::test::Scratch cache_;
  std::string path_ = cache_ / "mgl/speeds";
};

TEST_F(SpeedsFiles, VersionOneIsPinnedInBothDirections) {
  const DeviceInfo device{
      .name = "Model", .vendor = "Maker", .node = "gpu1:7000", .compute_units = 8, .driver = "1.0"};
  detail::Work work;
  work.stages.push_back({.kernel = &detail::intern_kernel("kernel void k() {}", "-DN=1", "k")});
  detail::Speeds speeds;
  speeds.add_device(device);
  speeds.record(speeds.model_of(work), 4, 0, {1e3, 0.002}, 0);
  speeds.record(speeds.model_of(work), 4, 0, {1e6, 0.5}, 0);
  detail::Links links;
  links.add_device(device);
  links.set_round_trip(0, 1e-3);
  SavedSpeeds news;
  speeds.write_to(news, 1'800'000'000);
  links.write_to(news, 1'800'000'000);
  SpeedsFile("").save(news);
  EXPECT_EQ(read_file(path_), version_one);

  cache_.write("mgl/speeds", version_one);
  detail::Speeds recalled(SpeedsFile("").load());
  recalled.add_device(device);
  EXPECT_DOUBLE_EQ(recalled.predict(recalled.model_of(work), 0, 1e6).seconds, 0.5);
  EXPECT_TRUE(detail::Speeds::knows(recalled.model_of(work), 4));
  detail::Links recalled_links(SpeedsFile("").load().links);
  recalled_links.add_device(device);
  EXPECT_DOUBLE_EQ(recalled_links.round_trip(0), 1e-3);
}

TEST_F(SpeedsFiles, AnEditedFileReadsLikeACleanOneAndBadLinesAreSkipped) {
  cache_.write(
      "mgl/speeds",
      "\xEF\xBB\xBFmgl-speeds  1 \r\n\r\n"
      " kernel a b 1 f\t10 2 \r\n"
      "kernel c b 1 f 10 nan\nkernel d b 1 f 10 -2\nkernel e b 1 f 10\nkernel f b 1 f 0 1\n"
      "link 1 1 inf 1\nlink 2 1 0.5 100\r\nfuture 1 2 3\nlink 3 1 0.5 10");
  EXPECT_EQ(SpeedsFile("").load().print(),
            "kernel 000000000000000a 000000000000000b 1 000000000000000f 10 2\n"
            "link 0000000000000002 1 0.5 100\n");
}

TEST_F(SpeedsFiles, ACorruptFileIsMendedByTheNextRun) {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    std::string text(version_one.substr(0, random() % version_one.size()));
    for (char& letter : text)
      letter = random() % 16 == 0 && letter != '1' ? static_cast<char>(random() | 0x80) : letter;
    cache_.write("mgl/speeds", text);
    SpeedsFile("").save(one_link(7));
    ASSERT_TRUE(SpeedsFile("").load().links.contains(7)) << testing::PrintToString(text);
  }
}

TEST_F(SpeedsFiles, RunsThatEndTogetherKeepAFileThatIsWholeAndEachOthersNews) {
  std::vector<std::jthread> runs;
  runs.reserve(4);
  for (std::uint64_t run = 0; run < 4; ++run) {
    runs.emplace_back([run] {
      for (int count = 0; count < 5; ++count) {
        SpeedsFile("").save(one_link(run));
        EXPECT_FALSE(SpeedsFile("").load().links.empty());
      }
    });
  }
  runs.clear();
  EXPECT_EQ(SpeedsFile("").load().links.size(), 4U);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(cache_ / "mgl"), {}), 1);
}

TEST_F(SpeedsFiles, TheOldestEntriesMakeWayForNewOnes) {
  SavedSpeeds many;
  for (int key = 0; key < 20'000; ++key) many.links.merge(one_link(key, key).links);
  SpeedsFile("").save(many);
  EXPECT_LE(std::filesystem::file_size(path_), 257U << 10);
  EXPECT_TRUE(SpeedsFile("").load().links.contains(19'999));
  EXPECT_FALSE(SpeedsFile("").load().links.contains(0));
}

TEST_F(SpeedsFiles, FilesOfOthersAreLeftAlone) {
  const std::string newer = "mgl-speeds 2\nlink 1 1 1 1\n";
  cache_.write("mgl/speeds", newer);
  EXPECT_TRUE(SpeedsFile("").load().links.empty());
  SpeedsFile("").save(one_link(1));
  EXPECT_EQ(read_file(path_), newer);

  const std::string thesis = cache_.write("thesis", "Chapter 1\n");
  ASSERT_EQ(::mkfifo((cache_ / "pipe").c_str(), 0600), 0);
  testing::internal::CaptureStderr();
  SpeedsFile(thesis).save(one_link(1));
  SpeedsFile(cache_ / "pipe").save(one_link(1));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("thesis' holds something else.*pipe' is no file"));
  EXPECT_EQ(read_file(thesis), "Chapter 1\n");
  EXPECT_TRUE(std::filesystem::is_fifo(cache_ / "pipe"));
}

TEST_F(SpeedsFiles, AHomeThatCannotBeWrittenOrIsMissingCostsNothingAndSaysNothing) {
  // Permissions would not stop root, but nobody can make a folder in a file.
  for (const auto& home : {std::optional(cache_.write("file", "")), std::optional<std::string>()}) {
    vcl::test::export_environment({{"XDG_CACHE_HOME", std::nullopt}, {"HOME", home}});
    testing::internal::CaptureStderr();
    SpeedsFile("").save(one_link(1));
    EXPECT_TRUE(SpeedsFile("").load().links.empty());
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  }
}

}  // namespace
}  // namespace MGL::test
