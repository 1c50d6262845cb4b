// What a daemon with users' keys keeps from each of them.
#include <linux/landlock.h>
#include <sys/syscall.h>

#include <filesystem>

#include "tests/safety/raw_session.hpp"
#include "tests/safety/support.hpp"

namespace vcl::test {
namespace {

/// Any account can use its folder, so that only the daemon's confinement stands in the way.
class TwoUsers : public testing::Test {
 protected:
  void SetUp() override {
    if (::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) < 2) {
      GTEST_SKIP() << "this kernel has no Landlock";
    }
    std::filesystem::permissions(home_.path(), std::filesystem::perms::all);
  }

  void start(NodeSpec node = {}) {
    node.environment = merged(node.environment, {{"XDG_CACHE_HOME", home_.path()},
                                                 {"VCL_CACHE_FOLDER", std::nullopt},
                                                 {"POCL_CACHE_DIR", std::nullopt},
                                                 {"TMPDIR", home_.path()}});
    cluster_.emplace(plain(1, node));
    alice_ = add_key(*cluster_, "alice");
    bob_ = add_key(*cluster_, "bob");
  }

  [[nodiscard]] std::vector<std::string> files_with(std::string_view text) const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home_.path())) {
      if (entry.is_regular_file() && read_file(entry.path()).find(text) != std::string::npos) {
        found.push_back(entry.path());
      }
    }
    return found;
  }

  static std::string log_of(RawSession& session, const Build& request) {
    return std::get<Built>(session.build(request).value().content).log;
  }

  Scratch home_;
  std::optional<Cluster> cluster_;
  std::string alice_;
  std::string bob_;
};

TEST_F(TwoUsers, CannotReadEachOthersCachesOrTemporaryFiles) {
  start();
  RawSession alice(cluster_->node(0), alice_);
  log_of(alice, {.stage = Build::Stage::build, .content = "kernel void unpublished(void) {}"});
  std::vector<std::string> files = files_with("unpublished");
  ASSERT_GE(files.size(), 2U) << "in the build cache and in the driver's";
  for (const auto& entry : std::filesystem::directory_iterator(home_.path())) {
    if (!entry.path().filename().string().starts_with("vcld-")) continue;
    files.push_back(home_.write(entry.path().filename() / "header.h", "unpublished"));
  }

  RawSession bob(cluster_->node(0), bob_);
  for (const std::string& file : files) {
    EXPECT_THAT(log_of(bob, {.content = "#include \"" + file + "\""}),
                HasSubstr("Permission denied"));
  }
  EXPECT_THAT(log_of(alice, {.content = "#include \"" + files.front() + "\""}),
              testing::Not(HasSubstr("Permission denied")));
}

TEST_F(TwoUsers, CannotReadTheUsageRecordFromAWorker) {
  start({.environment = {{"VCL_USAGE_FOLDER", home_ / "usage"}}});
  const std::string page = home_.write("usage/00000001.jsonl", "others' sessions");
  const std::string beside = home_.write("beside.h", "harmless");
  std::filesystem::permissions(home_ / "usage", std::filesystem::perms::all);
  reread_keys(cluster_->node(0));
  RawSession bob(cluster_->node(0), bob_);
  EXPECT_THAT(log_of(bob, {.content = "#include \"" + page + "\""}),
              HasSubstr("Permission denied"));
  EXPECT_THAT(log_of(bob, {.content = "#include \"" + beside + "\""}), HasSubstr("harmless"));
}

TEST_F(TwoUsers, DoNotGetEachOthersBuilds) {
  start({.drivers = {oclgrind()}, .environment = {{"VCL_LOG", "info"}}});
  const Build request{.stage = Build::Stage::build, .content = "kernel void k(void) {}"};
  for (const std::string& key : {alice_, bob_}) {
    RawSession session(cluster_->node(0), key);
    log_of(session, request);
  }
  EXPECT_THAT(cluster_->node(0).log(), testing::Not(HasSubstr("came from the cache")));
  RawSession again(cluster_->node(0), bob_);
  log_of(again, request);
  EXPECT_THAT(cluster_->node(0).log(), HasSubstr("came from the cache"));
}

TEST_F(TwoUsers, HaveWorkersThatWriteOnlyInTheirOwnFolders) {
  // Oclgrind writes its log wherever it is told to, as a kernel on a processor could.
  start({.drivers = {oclgrind()}, .environment = {{"OCLGRIND_LOG", home_ / "shared/log"}}});
  std::filesystem::permissions(home_.folder("shared"), std::filesystem::perms::all);
  reread_keys(cluster_->node(0));
  RawSession bob(cluster_->node(0), bob_);
  log_of(bob, {.stage = Build::Stage::build, .content = "kernel void k(void) {}"});
  EXPECT_FALSE(std::filesystem::exists(home_ / "shared/log"));
  EXPECT_THAT(cluster_->node(0).log(), HasSubstr("Unable to open log file"));
}

TEST_F(TwoUsers, HaveNoWorkerThatRunsAsRoot) {
  start();
  const RawSession alice(cluster_->node(0), alice_);
  EXPECT_TRUE(eventually(
      [&] {
        return std::ranges::none_of(cluster_->node(0).workers(), [](pid_t worker) {
          return read_file("/proc/" + std::to_string(worker) + "/status").find("Uid:\t0") !=
                 std::string::npos;
        });
      },
      10s));
}

TEST_F(TwoUsers, FindNewStorageCleared) {
  NodeSpec gpu = gpu_node();
  std::filesystem::copy_file(gpu.drivers.front(), home_ / "driver.so");
  gpu.drivers = {home_ / "driver.so"};
  start(gpu);
  export_environment(cluster_->client_environment({{"VCL_KEY_FILE", bob_}}));
  Bench bench;
  const Memory buffer = make_buffer(bench.context, 4096);
  bench.add(0, buffer);
  std::vector<cl_uint> expected(1024);
  expected.front() = 1;
  EXPECT_EQ(read<cl_uint>(bench.queues[0], buffer), expected);

  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 32, 32};
  const Memory image = own(clCreateImage(bench.context, 0, &format, &shape, nullptr, Checked()));
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{32, 32, 1};
  ok(clEnqueueCopyImageToBuffer(bench.queues[0], image, buffer, origin.data(), region.data(), 0, 0,
                                nullptr, nullptr));
  EXPECT_THAT(read<cl_uint>(bench.queues[0], buffer), testing::Each(0));
}

TEST(TheGreetingAndTheStatus, ShowNothingOnTheWire) {
  Cluster cluster(counted(1));
  const Environment encrypted{{"VCL_TRANSPORT", "tls"}, {"VCL_CLIENT_NAME", "confidential-job"}};
  std::string wire;
  cluster.node(0).client_link().tap(
      [&](Direction, std::span<char> bytes) { wire.append(bytes.begin(), bytes.end()); });
  Process program(client(cluster, "stay", encrypted));
  program.wait_for_output("holding");
  const Outcome status =
      run({{build_path("bin/vcl"), "status"}, cluster.client_environment(encrypted)});
  cluster.node(0).client_link().tap(nullptr);
  for (const char* text : {"confidential-job", "pthread"}) {
    EXPECT_THAT(status.out, HasSubstr(text));
    EXPECT_EQ(wire.find(text), std::string::npos) << text;
  }
}

}  // namespace
}  // namespace vcl::test
