#include "vcl-wire/config/node_list.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/support/process.hpp"
#include "tests/support/scratch.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl {
namespace {

using Examples = std::vector<std::pair<std::string, std::string>>;

HostList listed(const std::string& text, const std::string& folder = "/") {
  return read_host_list({&text, 1}, folder);
}

/// Without the default port, for brevity.
std::string names_in(const HostList& list) {
  std::string names = to_string(endpoints_of(list));
  for (std::size_t at = 0; (at = names.find(":7433")) != std::string::npos;) names.erase(at, 5);
  return names;
}

TEST(ANodeList, TakesSlurmsRanges) {
  for (const auto& [typed, meant] :
       Examples{{"gpu[08-11]", "gpu08,gpu09,gpu10,gpu11"},
                {"n[9-10,007],m", "n9,n10,n007,m"},
                {"r[1-2]-n[1,3].lab:7500",
                 "r1-n1.lab:7500,r1-n3.lab:7500,r2-n1.lab:7500,r2-n3.lab:7500"},
                {" GPU[ 1 - 2, 5 ] ;\u00A0Cpu1\r\n", "gpu1,gpu2,gpu5,cpu1"},
                {"10.0.0.[1-2] [::1]:80", "10.0.0.1,10.0.0.2,[::1]:80"},
                {"[::1]:[80-81],[1-2]a", "[::1]:80,[::1]:81,1a,2a"},
                {"[FE80::1%Eth0]", "[fe80::1%Eth0]"},
                {"me@a", "a"}}) {
    const HostList list = listed(typed);
    EXPECT_THAT(list.problems, testing::IsEmpty()) << typed;
    EXPECT_EQ(names_in(list), meant);
  }
}

TEST(ANodeList, LosesOnlyItsBadItemsAndSaysWhy) {
  for (const auto& [typed, cause] :
       Examples{{"gpu[1-2", "the ']' is missing"},
                {"gpu[]", "empty"},
                {"gpu[3-1]", "'3-1' runs backwards"},
                {"gpu[a-c]", "'a-c' is not a number"},
                {"gpu[1\u20132]", "is not a number or a run"},
                {"gpu[0-18446744073709551615]", "more than 4096 hosts"},
                {"g[1-64]p[1-64]u[1-2]", "more than 4096 hosts"},
                {"gpu![1-9]", "only letters"},
                {"A", "'A' is listed twice"},
                {"-oProxyCommand", "does not start with '-'"},
                {"-l@x", "a user's name"},
                {"conf/hosts", "@FILE"},
                {"@/no/such file", "host file /no/such file does not exist"},
                {"@/dev/null", "names no host"},
                {"@/dev/zero", "over 4194304 bytes"},
                {"@/", "Is a directory"}}) {
    const HostList list = listed("a," + typed + ",z[1]");
    EXPECT_THAT(list.problems, testing::ElementsAre(testing::HasSubstr(cause))) << typed;
    EXPECT_EQ(names_in(list), "a,z1") << typed;
  }
}

TEST(ANodeList, EndsAtItsLimitsWithOneMessage) {
  EXPECT_THAT(listed("n[1-4096]").problems, testing::IsEmpty());
  const HostList over = listed("n[1-4096],m[1-4096],z");
  EXPECT_EQ(over.hosts.size(), most_hosts);
  EXPECT_THAT(over.problems, testing::ElementsAre(testing::HasSubstr("from 'm1' on is past")));

  std::string prose;
  for (int i = 0; i < 1000; ++i) prose += "what?\n";
  EXPECT_EQ(parse_host_file(prose, "f").problems.size(), 11);
}

TEST(AHostFile, IsReadAsEachLauncherWritesIt) {
  for (const auto& [typed, meant] :
       Examples{{"# Open MPI\na slots=4 max_slots=8\nb slots = 2 # two\n// c\nd\n^d", "a,b"},
                {"a:4\nb:128 binding=user:0,1 ifhn=b-ib\nc:7500", "a,b,c:7500"},
                {"a\na\nb\nB\n", "a,b"},
                {"a 4 all.q@a UNDEFINED\nb 2 all.q@b UNDEFINED", "a,b"},
                {"a a b\ngpu[1-2]*4, c", "a,b,gpu1,gpu2,c"},
                {"\"a\",\n\"\"\n'b';;\n::1", "a,b,[::1]"}}) {
    const HostList list = parse_host_file(typed, "f");
    EXPECT_THAT(list.problems, testing::IsEmpty()) << typed;
    EXPECT_EQ(names_in(list), meant);
  }
}

TEST(AHostFile, SaysHowToLogIn) {
  EXPECT_THAT(parse_host_file("me@Gpu1 port=2222\ngpu2 username=you slots=1", "f").hosts,
              testing::ElementsAre(testing::FieldsAre("me", "Gpu1", 0, 2222),
                                   testing::FieldsAre("you", "gpu2", 0, 0)));
}

TEST(AHostFile, SavedOnWindowsReadsLikeACleanOneAndNamesItsBadLine) {
  const test::Scratch scratch;
  scratch.write("my hosts", "\uFEFF GPU1\u00A0SLOTS=4 \r\n\r\n\tgpu$2\r\ngpu3");
  for (const std::string& item :
       std::vector<std::string>{"@my hosts", "./my hosts", scratch / "my hosts "}) {
    const HostList list = listed("a " + item + ",z", scratch.path());
    EXPECT_EQ(names_in(list), "a,gpu1,gpu3,z");
    EXPECT_THAT(list.problems, testing::ElementsAre(testing::HasSubstr("my hosts:3: 'gpu$2'")));
  }
}

TEST(ARunningProgram, SeesAChangedHostFileWhereverItHasGone) {
  const test::Scratch scratch;
  scratch.write("settings.toml", "nodes = ['a[1,2]', '@hosts']");
  scratch.write("hosts", "b");
  ASSERT_EQ(::chdir(scratch.path().c_str()), 0);
  test::export_environment({{"VCL_SETTINGS_FILE", "settings.toml"}, {"VCL_NODES", std::nullopt}});
  EXPECT_EQ(to_string(settings().nodes), "a1:7433,a2:7433,b:7433");

  ASSERT_EQ(::chdir("/"), 0);
  scratch.write("hosts", "b\nc");
  EXPECT_EQ(to_string(reread_nodes()), "a1:7433,a2:7433,b:7433,c:7433");
}

}  // namespace
}  // namespace vcl
