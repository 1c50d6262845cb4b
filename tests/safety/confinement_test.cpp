#include <linux/landlock.h>
#include <pwd.h>
#include <sys/syscall.h>

#include <filesystem>

#include "tests/safety/raw_session.hpp"
#include "tests/safety/support.hpp"

namespace vcl::test {
namespace {

void expect_no_privileges(pid_t worker) {
  for (const auto& thread :
       std::filesystem::directory_iterator("/proc/" + std::to_string(worker) + "/task")) {
    const std::string status = read_file(thread.path() / "status");
    for (const char* line : {"CapPrm:\t0000000000000000", "CapEff:\t0000000000000000",
                             "CapAmb:\t0000000000000000", "NoNewPrivs:\t1"}) {
      EXPECT_THAT(status, HasSubstr(line));
    }
  }
}

TEST(Workers, HaveNoCapabilitiesAndCanGainNone) {
  Cluster cluster(1);
  expect_no_privileges(cluster.node(0).workers().at(0));
}

TEST(Workers, RunAndBuildUnderAnAccountThatHasNoHome) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can change accounts";
  Rig rig(plain(1, {.environment = {{"OCL_ICD_VENDORS", pocl()},  // not a folder of root's
                                    {"POCL_CACHE_DIR", std::nullopt},
                                    {"XDG_CACHE_HOME", std::nullopt},
                                    {"TMPDIR", "/tmp"}},
                    .arguments = {"--user", "nobody"}}));
  const pid_t worker = std::ranges::min(rig.cluster.node(0).workers());
  const std::string id = "\t" + std::to_string(::getpwnam("nobody")->pw_uid);
  EXPECT_THAT(read_file("/proc/" + std::to_string(worker) + "/status"),
              HasSubstr("Uid:" + id + id + id + id));
  expect_no_privileges(worker);

  const Scratch headers;
  headers.write("seven.h", "#define SEVEN 7\n");
  const Program program =
      build_program(rig.context, "#include <seven.h>\nkernel void k(global int* p) { *p = SEVEN; }",
                    "-I " + headers.path());
  const Kernel kernel = make_kernel(program, "k");
  const Memory result = rig.counter();
  set_args(kernel, result);
  launch(rig.queues[0], kernel, {1});
  EXPECT_EQ(rig.first_word(0, result), 7U);
}

TEST(Workers, AnAccountThatDoesNotExistIsNamedAtTheStart) {
  const Cluster cluster(0);
  const Outcome outcome = run({{build_path("bin/vcld"), "--listen", "127.0.0.1:0", "--key-file",
                                cluster.key_file(), "--user", "no-such-account"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("there is no account 'no-such-account'"));
}

TEST(Workers, OfOneUserCannotReadTheKeysOfOthers) {
  if (::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) < 2) {
    GTEST_SKIP() << "this kernel has no Landlock";
  }
  const Scratch elsewhere;
  const std::string harmless = elsewhere.write("harmless", "vcl-key of no worth\n");
  Cluster cluster(1);
  // The workers of root's daemon have another account.
  std::filesystem::permissions(elsewhere.path(), std::filesystem::perms::all);
  const std::string bob = add_key(cluster, "bob");
  RawSession alice(cluster.node(0), add_key(cluster, "alice"));
  const auto log_of_including = [&](const std::string& path) {
    return std::get<Built>(alice.build({.content = "#include \"" + path + "\""}).value().content)
        .log;
  };
  EXPECT_THAT(log_of_including(harmless), HasSubstr("unknown type name 'vcl'"));
  for (const std::string& key : {bob, cluster.key_file()}) {
    EXPECT_THAT(log_of_including(key), HasSubstr("Permission denied"));
  }
}

TEST(Workers, WriteNoHeaderOutsideTheirFolder) {
  const Scratch scratch;
  Cluster cluster(plain(1, {.environment = {{"TMPDIR", scratch.folder("tmp")}}}));
  cluster.allow_in_log("a header's path leads out of the build's folder");
  cluster.allow_in_log("a worker exited with status 1");
  for (const std::string& name :
       {scratch / "out", std::string("../../../out"), std::string("a/../../../../out"),
        std::string("..\0/out", 7), std::string()}) {
    RawSession session(cluster.node(0), cluster.key_file());
    EXPECT_FALSE(session.build({.files = {{name, "text"}}})) << name;
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "out"));

  RawSession session(cluster.node(0), cluster.key_file());
  const auto answer = session.build(
      {.content = "#include \"a/..b/c..\"", .files = {{"a/..b/c..", "kernel void inside() {}"}}});
  EXPECT_EQ(std::get<Built>(answer.value().content).kernels.at(0).name, "inside");
}

}  // namespace
}  // namespace vcl::test
