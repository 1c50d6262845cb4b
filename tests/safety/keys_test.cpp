#include <sys/stat.h>

#include <filesystem>

#include "tests/safety/support.hpp"

namespace vcl::test {
namespace {

struct NamedKeys : testing::Test {
  static Environment with(const std::string& key_file) { return {{"VCL_KEY_FILE", key_file}}; }

  bool lets_in(const std::string& key_file) const {
    return run(client(cluster, "list", with(key_file))).out == "0\n";
  }

  /// The user's own, which outlasts the daemon's.
  std::string copy_of(const std::string& key_file, const std::string& name) const {
    std::filesystem::copy(key_file, users / name);
    return users / name;
  }

  Scratch users;
  Cluster cluster{1};
  Node& node = cluster.node(0);
};

TEST_F(NamedKeys, WorkFromTheSighupAfterTheyAreAdded) {
  Working running(cluster, "churn");
  const Outcome added = keygen(cluster, {"--add", "alice", cluster.key_file()});
  const std::string alice = cluster.key_file() + ".d/alice.key";
  EXPECT_THAT(added.out, testing::AllOf(HasSubstr(alice), HasSubstr("SIGHUP")));
  EXPECT_FALSE(lets_in(alice));
  reread_keys(node);
  EXPECT_TRUE(lets_in(alice));
  EXPECT_TRUE(lets_in(cluster.key_file()));
  EXPECT_EQ(keygen(cluster, {"--list"}).out, "main\nalice\n");
  expect_unharmed(running);

  node.kill();
  node.restart();
  EXPECT_THAT(run(client(cluster, "count", with(alice))).out, testing::StartsWith("1 devices"));
}

TEST_F(NamedKeys, WithdrawingOneEndsItsSessionsAndNoOthers) {
  const std::string alice = copy_of(add_key(cluster, "alice"), "alice");
  const std::string bob = add_key(cluster, "bob");
  Working bobs(cluster, "churn", with(bob));
  Working near(cluster, "churn", with(alice));
  Working far(cluster, "churn", merged(with(alice), {{"VCL_TRANSPORT", "tls"}}));

  EXPECT_EQ(keygen(cluster, {"--withdraw", "alice"}).status, 0);
  reread_keys(node);
  EXPECT_THAT(node.log(), HasSubstr("2 in use, 2 sessions ended"));
  for (Process* program : {&near, &far}) {
    EXPECT_THAT(program->wait().err, HasSubstr("is lost: key alice was withdrawn"));
  }
  EXPECT_THAT(run(client(cluster, "list", with(alice))).err, HasSubstr("wrong key"));
  expect_unharmed(bobs);
}

TEST_F(NamedKeys, ReplacingTheMainOneWithdrawsTheOldOne) {
  const std::string old = copy_of(cluster.key_file(), "old");
  Working program(cluster, "churn", with(old));
  std::filesystem::remove(cluster.key_file());
  create_key_file(cluster.key_file());
  reread_keys(node);
  EXPECT_THAT(program.wait().err, HasSubstr("key main was withdrawn"));
  EXPECT_FALSE(lets_in(old));
  EXPECT_TRUE(lets_in(cluster.key_file()));
}

TEST_F(NamedKeys, BadFilesLoseNothingAndDoNotHoldUpAWithdrawal) {
  const std::string main = copy_of(cluster.key_file(), "main");
  const std::string alices_file = add_key(cluster, "alice");
  const std::string alice = copy_of(alices_file, "alice");
  const std::string bob = copy_of(add_key(cluster, "bob"), "bob");
  Working program(cluster, "churn", with(alice));

  std::filesystem::resize_file(alices_file, 30);
  ::chmod(cluster.key_file().c_str(), 0644);
  EXPECT_EQ(keygen(cluster, {"--withdraw", "bob"}).status, 0);
  cluster.allow_in_log("the key that it had is kept");
  reread_keys(node);
  EXPECT_THAT(node.log(), HasSubstr("alice.key is damaged"));
  EXPECT_THAT(node.log(), HasSubstr("run: chmod 600 " + cluster.key_file()));
  EXPECT_TRUE(lets_in(main));
  EXPECT_TRUE(lets_in(alice));
  EXPECT_FALSE(lets_in(bob));
  expect_unharmed(program);
}

TEST_F(NamedKeys, MistakesAtTheCommandLineAreNamed) {
  const auto complaint = [&](std::vector<std::string> arguments) {
    const Outcome outcome = keygen(cluster, std::move(arguments));
    EXPECT_NE(outcome.status, 0);
    return outcome.err;
  };
  for (const char* name : {"../key", "a/b", ".hidden", "two words", ""}) {
    EXPECT_THAT(complaint({"--add", name}), testing::ContainsRegex("cannot name a key|--add"));
  }
  EXPECT_THAT(complaint({"--withdraw", "main"}), HasSubstr("is the name of the key in"));
  EXPECT_THAT(complaint({"--withdraw", "nobody"}), HasSubstr("there is no key 'nobody'"));
  EXPECT_THAT(complaint({"--add", "alice", users / "typo"}), HasSubstr("there is no main key"));
  add_key(cluster, "alice");
  EXPECT_THAT(complaint({"--add", "alice"}), HasSubstr("already exists"));
}

TEST(KeyFolders, NameEachFileThatTheyLeaveOut) {
  const Scratch scratch;
  const std::string file = scratch / "key";
  Keyring keys(file, create_key_file(file));
  create_key_file(named_key_file(file, "alice"));
  std::filesystem::copy(named_key_file(file, "alice"), named_key_file(file, "twin"));
  create_key_file(file + ".d/no-suffix");
  ::mkfifo(named_key_file(file, "pipe").c_str(), 0600);
  EXPECT_THAT(keys.reread(), testing::ElementsAre(HasSubstr("no-suffix is ignored"),
                                                  HasSubstr("pipe.key is not a file"),
                                                  HasSubstr("same key as 'alice'")));
  EXPECT_EQ(keys.keys().size(), 2U);

  const Key planted = create_key_file(named_key_file(file, "planted"));
  ::chmod((file + ".d").c_str(), 0777);
  EXPECT_THAT(keys.reread(), testing::ElementsAre(HasSubstr("run: chmod 700 " + file + ".d")));
  EXPECT_FALSE(keys.holds(planted));
  EXPECT_EQ(keys.keys().size(), 2U);
  std::filesystem::remove(named_key_file(file, "alice"));
  keys.reread();
  EXPECT_EQ(keys.keys().size(), 1U);
}

TEST(Keys, ADaemonDoesNotStartOnOneThatOthersCanRead) {
  const Scratch scratch;
  create_key_file(scratch / "key");
  ::chmod((scratch / "key").c_str(), 0644);
  const Outcome outcome =
      run({{build_path("bin/vcld"), "--listen", "127.0.0.1:0", "--key-file", scratch / "key"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("run: chmod 600 " + scratch / "key"));
}

TEST(Keys, ReachNoLogCommandLineOrWire) {
  const Environment talkative{{"VCL_LOG", "debug"}};
  Cluster cluster(counted(1, {.environment = talkative}));
  Node& node = cluster.node(0);
  std::string seen;
  node.client_link().tap(
      [&](Direction, std::span<char> bytes) { seen.append(bytes.data(), bytes.size()); });
  const std::string alice = add_key(cluster, "alice");
  Working program(cluster, "churn", merged(talkative, {{"VCL_KEY_FILE", alice}}));
  node.client_link().tap(nullptr);

  seen += node.log() + program.err() + keygen(cluster, {"--list"}).out;
  std::vector<pid_t> processes = node.workers();
  processes.insert(processes.end(), {node.pid(), program.pid()});
  for (const pid_t pid : processes) {
    for (const char* part : {"/cmdline", "/environ"}) {
      seen += read_file("/proc/" + std::to_string(pid) + part);
    }
  }
  EXPECT_NE(seen.find("a session was opened with key alice"), std::string::npos);
  for (const std::string& file : {alice, cluster.key_file()}) {
    const Key key = load_key_file(file);
    EXPECT_EQ(seen.find(key_file_text(key).substr(10, 16)), std::string::npos);
    EXPECT_EQ(seen.find(bytes_of(key).substr(0, 8)), std::string::npos);
  }
}

}  // namespace
}  // namespace vcl::test
