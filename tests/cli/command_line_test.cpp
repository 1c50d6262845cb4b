#include "tests/cli/fixture.hpp"
#include "vcl-wire/config/key.hpp"

namespace vcl::test {
namespace {

using TheCommandLine = User;

TEST_F(TheCommandLine, GivesHelpWithExamplesAndAVersion) {
  EXPECT_THAT(run(vcl({"--help"})).out, HasSubstr("vcl run --local 2 -- clinfo"));
  EXPECT_THAT(run(vcl({"run", "--help"})).out, HasSubstr("Examples:"));
  EXPECT_THAT(run(vcl({"--version"})).out, testing::MatchesRegex("vcl [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  EXPECT_EQ(run(vcl({})).status, 2);
}

TEST_F(TheCommandLine, NamesAMistakeInOneLine) {
  struct Mistake {
    std::vector<std::string> arguments;
    int status;
    std::string message;
  };
  for (const Mistake& mistake : std::vector<Mistake>{
           {{"kegen"}, 2, "did you mean keygen?"},
           {{"keygen", "a", "b"}, 2, "see 'vcl keygen --help'"},
           {{"run", "--local", "2"}, 125, "A command to run is required"},
           {{"run", "--local", "0", "--", "true"}, 125, "not in range 1 to 256"},
           {{"run", "--local", "two", "--", "true"}, 125, "--local"},
           {{"run", "--locl", "2", "--", "true"}, 125, "--locl"},
           {{"run", "--", "true"}, 125, "no nodes are configured"},
           {{"run", "--local", "1", "--", "./none"}, 127, "cannot run './none': No such file"},
           {{"run", "--local", "1", "--", "/dev/null"}, 126, "Permission denied"}}) {
    const Outcome outcome = run(vcl(mistake.arguments));
    EXPECT_EQ(outcome.status, mistake.status) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(mistake.message));
    EXPECT_EQ(occurrences(outcome.err, "\n"), 1) << outcome;
  }
}

TEST_F(TheCommandLine, OfTheDaemonRefusesWhatWouldPassForSomethingElse) {
  for (const std::string flag :
       {"--user ''", "--key-file ''", "--grace nan", "--ready-fd 3 3>&-"}) {
    const Outcome outcome =
        run({{"sh", "-c", "exec \"$0\" --listen 127.0.0.1:0 " + flag, build_path("bin/vcld")},
             environment});
    EXPECT_NE(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(flag.substr(0, flag.find(' ')) + ": "));
  }
}

TEST_F(TheCommandLine, MakesAKeyOnce) {
  EXPECT_EQ(run(vcl({"keygen", "my key"})).status, 0);
  const Key key = load_key_file(home + "/my key");
  const Outcome again = run(vcl({"keygen", "my key"}));
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr("my key already exists"));
  EXPECT_EQ(load_key_file(home + "/my key"), key);

  EXPECT_EQ(run(vcl({"keygen"})).status, 0);
  EXPECT_NE(load_key_file(home + "/.config/vcl/key"), key);
}

TEST_F(TheCommandLine, ShowsTheSettingsAsAFileThatReadsBack) {
  const std::string file =
      scratch.write("home/.config/vcl/settings.toml", "\nnodes = ['a', 'b:2']");
  const Outcome shown = run(vcl(
      {"config"},
      {{"VCL_SETTINGS_FILE", std::nullopt}, {"VCL_DEVICE_NAME", "a \"b\" \\"}, {"VCL_STAT", "1"}}));
  EXPECT_EQ(shown.status, 1);
  EXPECT_EQ(shown.err, "vcl: warning: VCL_STAT is not a setting; did you mean VCL_STATS?\n");
  EXPECT_THAT(shown.out, testing::ContainsRegex("\nnodes = \"a:7433,b:2\" +# " + file + ":2\n"));

  const Outcome again =
      run(vcl({"config", "--describe"}, {{"VCL_SETTINGS_FILE", scratch.write("copy", shown.out)}}));
  EXPECT_EQ(again.status, 0) << again;
  EXPECT_THAT(again.out, HasSubstr(R"(device_name = "a \u0022b\u0022 \u005c")"));
  EXPECT_THAT(again.out, HasSubstr("# VCL_TRANSPORT: auto, shm, tcp or tls"));
}

TEST_F(TheCommandLine, KeepsAFilesNameWithinItsComment) {
  const std::string file = scratch.write("two\nlines", "stats = true");
  EXPECT_THAT(run(vcl({"config"}, {{"VCL_SETTINGS_FILE", file}})).out,
              HasSubstr("two\\nlines:1\n"));
}

TEST_F(TheCommandLine, FailsWhenItsOutputIsLost) {
  const Outcome outcome = run({{"sh", "-c", "\"$0\" config >/dev/full", program}, environment});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

}  // namespace
}  // namespace vcl::test
