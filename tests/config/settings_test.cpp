#include "vcl-wire/config/settings.hpp"

#include <gmock/gmock.h>

#include "common/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch.hpp"
#include "vcl-wire/config/settings_list.hpp"

namespace vcl {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

LoadedSettings from_variables(std::vector<std::string> environment) {
  return load_settings({.environment = std::move(environment)});
}

LoadedSettings from_file(const std::string& content) {
  const test::Scratch scratch;
  return load_settings({.files = {scratch.write("s.toml", content)}});
}

TEST(Settings, ComeFromTheEnvironmentThenTheUsersFileThenTheSystems) {
  const test::Scratch scratch;
  const auto [values, origins, problems] = load_settings(
      {.files = {scratch.write("system", "max_devices = 1\nstats = true\nlog = 'info'"),
                 scratch / "missing",
                 scratch.write("user", "version = 1\nmax_devices = 2\nlog = 'error'")},
       .environment = {"VCL_LOG=debug", "VCL_STATS="}});
  EXPECT_THAT(problems, IsEmpty());
  EXPECT_TRUE(values.stats);
  EXPECT_EQ(values.max_devices, 2);
  EXPECT_EQ(values.log, log::Level::debug);
  EXPECT_THAT(origins, testing::IsSupersetOf<std::string>(
                           {scratch / "system:2", scratch / "user:2", "VCL_LOG", "default"}));
}

TEST(Settings, AreReadAsPeopleTypeThem) {
  const auto [values, origins, problems] = from_variables(
      {"VCL_NODES= a:1, b  [::1]:2,\r", "VCL_TRANSPORT=TLS ", "VCL_STATS=Yes",
       "VCL_CONNECT_TIMEOUT=1.5", "VCL_NODE_TIMEOUT=250 ms", "VCL_DEVICE_MEMORY_LIMIT=1.5GiB",
       "VCL_DEVICE_TYPE=GPU,cpu", "VCL_DEVICE_NAME=Radeon Pro, A100", "VCL_DEVICE_INDEX=0 2"});
  EXPECT_THAT(problems, IsEmpty());
  EXPECT_EQ(to_string(values.nodes), "a:1,b:7433,[::1]:2");
  EXPECT_EQ(values.transport, TransportChoice::tls);
  EXPECT_TRUE(values.stats);
  EXPECT_EQ(values.connect_timeout, 1500ms);
  EXPECT_EQ(values.node_timeout, 250ms);
  EXPECT_EQ(values.device_memory_limit, 1536ULL << 20U);
  EXPECT_THAT(values.device_type, ElementsAre(DeviceType::gpu, DeviceType::cpu));
  EXPECT_THAT(values.device_name, ElementsAre("Radeon Pro", "A100"));
  EXPECT_THAT(values.device_index, ElementsAre(0, 2));
}

TEST(Settings, ReadBackWhatTheyShow) {
  const Settings first = from_variables({"VCL_NODES=a,[::1]:2", "VCL_DEVICE_MEMORY_LIMIT=1536K",
                                         "VCL_NODE_TIMEOUT=2500ms", "VCL_DEVICE_TYPE=gpu,custom"})
                             .values;
  for (const Setting& entry : setting_list()) {
    const LoadedSettings second = from_variables({entry.variable() + "=" + entry.show(first)});
    EXPECT_THAT(second.problems, IsEmpty());
    EXPECT_EQ(entry.show(second.values), entry.show(first));
  }
}

TEST(Settings, ThatAreBadGiveOneLineEachAndTheRestApply) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"VCL_TRANSPORT=udp", "VCL_TRANSPORT: 'udp' is not auto, shm, tcp or tls"},
      {"VCL_MAX_DEVICES=-1", "VCL_MAX_DEVICES: '-1' is not a whole number"},
      {"VCL_MAX_DEVICES=4294967296", "not a whole number"},
      {"VCL_NODE_TIMEOUT=0", "not between 1ms and 24h"},
      {"VCL_NODE_TIMEOUT=1,5s", "not a time"},
      {"VCL_NODE_TIMEOUT=nan", "not a time"},
      {"VCL_DEVICE_MEMORY_LIMIT=99999999999T", "not a size"},
      {"VCL_NODES=a:0", "port 0"},
      {"VCL_NODES=a,a:7433", "'a:7433' is listed twice"},
      {"VCL_NODE=a", "VCL_NODE is not a setting; did you mean VCL_NODES?"},
      {"VCL_KEYFILE=a", "did you mean VCL_KEY_FILE?"},
      {"VCL_LOG_LEVEL=a", "did you mean VCL_LOG?"},
      {"VCL_TRANPSORT=tcp", "did you mean VCL_TRANSPORT?"},
      {"vcl_nodes=a", "did you mean VCL_NODES?"}};
  for (const auto& [assignment, problem] : cases) {
    const LoadedSettings loaded = from_variables({assignment, "VCL_STATS=1"});
    EXPECT_THAT(loaded.problems, ElementsAre(HasSubstr(problem)));
    EXPECT_TRUE(loaded.values.stats);
  }
}

TEST(Settings, KeepTheGoodNodesOfAList) {
  EXPECT_EQ(to_string(from_variables({"VCL_NODES=a,b:x,c"}).values.nodes), "a:7433,c:7433");
}

TEST(Settings, LeaveOtherVariablesAlone) {
  EXPECT_THAT(from_variables({"VCL_BUILD=b", "VCL_WORKER=1", "VCL_SETTINGS_FILE=f", "VCL_=", "VCL",
                              "VCL_HIDE_WINDOWS=1", "NODES=a"})
                  .problems,
              IsEmpty());
}

TEST(ASettingsFile, SavedOnWindowsReadsLikeACleanOne) {
  const LoadedSettings loaded = from_file(
      "\uFEFF# ours\r\nVersion = 1\r\n Nodes = [\r\n 'a', \"b:2\",\r\n]  \r\nCONNECT-TIMEOUT "
      "=\u00A00.5\r\n");
  EXPECT_THAT(loaded.problems, IsEmpty());
  EXPECT_EQ(to_string(loaded.values.nodes), "a:7433,b:2");
  EXPECT_EQ(loaded.values.connect_timeout, 500ms);
}

TEST(ASettingsFile, LosesOnlyItsBadLines) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"transport = tcp", "s.toml:2: ignoring 'transport = tcp'"},
      {"größe = 3", "s.toml:2: ignoring 'gr"},
      {"[[[a", "s.toml:2: ignoring '[[[a'"},
      {"stats = false", "s.toml:2: ignoring 'stats = false'"},
      {"node = 'a'", "s.toml:2: there is no setting 'node'; did you mean nodes?"},
      {"VCL_LOG = 'info'", "did you mean log?"},
      {"log = ['info', 'warn']", "s.toml:2: log: it takes one value"},
      {"log = 1979-05-27", "s.toml:2: ignoring 'log'"},
      {"client.log = 'info'", "in no [section]"}};
  for (const auto& [line, problem] : cases) {
    const LoadedSettings loaded = from_file("stats = true\n" + line + "\nmax_devices = 3");
    EXPECT_THAT(loaded.problems, ElementsAre(HasSubstr(problem)));
    EXPECT_TRUE(loaded.values.stats);
    EXPECT_EQ(loaded.values.max_devices, 3);
  }
}

TEST(ASettingsFile, IsIgnoredWithOneLineIfItCannotBeUnderstood) {
  for (const auto& [tail, problem] : std::vector<std::pair<std::string, std::string>>{
           {"version = 2", "reads only version 1"},
           {std::string(1, '\0'), "save it as UTF-8"},
           {std::string(1 << 20, '#'), "over 262144 bytes"}}) {
    const LoadedSettings loaded = from_file("stats = true\n" + tail);
    EXPECT_THAT(loaded.problems, ElementsAre(HasSubstr(problem)));
    EXPECT_FALSE(loaded.values.stats);
  }
}

TEST(ASettingsFile, NamesItsKeyRelativeToItself) {
  const test::Scratch scratch;
  EXPECT_EQ(load_settings({.files = {scratch.write("a/s.toml", "key_file = 'k'")}}).values.key_file,
            scratch / "a/k");
}

TEST(TheUsersFolders, FollowXdgUnlessItsPathIsRelative) {
  test::export_environment({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/c"}, {"XDG_CONFIG_HOME", "/s"}});
  EXPECT_EQ(user_cache_root(), "/c");
  EXPECT_EQ(user_config_folder(), "/s/vcl");
  test::export_environment({{"XDG_CACHE_HOME", "c"}, {"XDG_CONFIG_HOME", "s"}});
  EXPECT_EQ(user_cache_root(), "/h/.cache");
  EXPECT_EQ(user_config_folder(), "/h/.config/vcl");
}

std::string settings_as_markdown() {
  std::string table = "| setting | variable | value | default | meaning |\n|---|---|---|---|---|\n";
  for (const Setting& entry : setting_list()) {
    const std::string initial = entry.show(Settings{});
    table += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", entry.name, entry.variable(),
                         entry.syntax, initial.empty() ? "" : "`" + initial + "`", entry.help);
  }
  return table;
}

TEST(TheManual, HasTheTableOfSettings) {
  const std::string manual = test::read_file(test::source_path("docs/settings.md"));
  EXPECT_TRUE(manual.find("\n\n" + settings_as_markdown() + "\n") != std::string::npos)
      << "docs/settings.md needs this table:\n\n"
      << settings_as_markdown();
}

}  // namespace
}  // namespace vcl
