// The limits file, the usage record's files, and what is typed about them, with no daemon.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "common/error.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "vcl-cli/usage/times.hpp"
#include "vcl-daemon/policy/key_limits.hpp"
#include "vcl-daemon/usage/session_json.hpp"
#include "vcl-daemon/usage/usage_record.hpp"
#include "vcl-wire/auth/dns_sd.hpp"

namespace vcl::daemon {
namespace {

namespace fs = std::filesystem;
using test::Scratch;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

LimitsFile limits_from(std::string_view text) {
  const Scratch scratch;
  LimitsFile file(scratch.write("limits", text), true);
  file.reread();
  return file;
}

TEST(LimitsFile, ASectionChangesWhatStandsAboveAndMainStartsFree) {
  const LimitsFile file = limits_from(
      "programs = 4\nmemory = '2G'\n[a.b]\nmemory = 'unlimited'\nlease = '2h'\n[main]\nprograms = "
      "9");
  EXPECT_EQ(file.of("other"), (KeyLimits{.key = "other", .memory = 2UL << 30, .programs = 4}));
  EXPECT_EQ(file.of("a.b"), (KeyLimits{.key = "a.b", .programs = 4, .lease = 7200}));
  EXPECT_EQ(file.of("main"),
            (KeyLimits{.key = "main", .programs = 9, .max_weight = 1000, .idle_lease = {}}));
  EXPECT_EQ(file.of("Main").max_weight, 1U);
  const std::vector<NamedKey> keys{{"main"}, {"a.c"}};
  EXPECT_THAT(file.stray_sections(keys),
              ElementsAre(HasSubstr(":4: there is no key 'a.b'; did you mean a.c?")));
}

TEST(LimitsFile, ReadsAlikeHoweverItWasSaved) {
  const KeyLimits clean =
      limits_from("[lab]\ndevices = [0, 'gpu']\nmax_weight = 3\nmemory = '1536M'\nlease = false\n")
          .of("lab");
  for (const char* saved :
       {"\uFEFF[lab]\r\ndevices = [0, 'gpu']\r\nmax_weight = 3\r\nmemory = '1536M'\r\nlease = "
        "false",
        "[lab]\rdevices = '0, gpu'\rmax_weight = '3'\rmemory = ' 1.5 GiB '\rlease = 'No'\r",
        "# ours\n\n [ LAB ] \n\tDevices=[\n  0,\n  \"gpu\",\n]\nMax-Weight\u00A0=\u00A03 # !\n"
        "memory = 1_610_612_736\nlease = 0\n"}) {
    EXPECT_EQ(limits_from(saved).of("lab"), clean) << saved;
  }
}

TEST(LimitsFile, WhatIsWrongOrAmbiguousIsNamedWithItsLine) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"\nmemory = 4G", ":2: 'memory = 4G'"},
           {"[me@lab]", "(write [\"name\"], with the quotes)"},
           {"memory = '4 apples'", ":1: memory: '4 apples' is not a size"},
           {"memory = 0", "0 is ambiguous"},
           {"devices = 2", "write [2] for device 2, or max_devices = 2"},
           {"lease = 1", "1 is ambiguous"},
           {"idle_lease = -1", "is not a time"},
           {"programs = [1, 2]", "one value"},
           {"max_weight = 1001", "from 1 to 1000"},
           {"[a]\nprograms = 1\n[A]\nprograms = 2", ":4: 'programs' is set twice"},
           {"[[a]]\nprograms = 1", ":1: 'a': a value is"},
           {"colour = 1", "there is no limit 'colour'; use devices, "}}) {
    EXPECT_THAT([saved = text] { limits_from(saved); },
                ThrowsMessage<ConfigError>(HasSubstr(message)));
  }
  const Scratch scratch;
  ::chmod(scratch.write("open", "").c_str(), 0666);
  EXPECT_THAT([&] { LimitsFile(scratch / "open", false).reread(); },
              ThrowsMessage<ConfigError>(HasSubstr("chmod o-w")));
  LimitsFile emptied(scratch.write("limits", "programs = 1"), false);
  emptied.reread();
  scratch.write("limits", "");
  EXPECT_THAT([&] { emptied.reread(); }, ThrowsMessage<ConfigError>(HasSubstr("is empty")));
  EXPECT_EQ(emptied.of("any").programs, 1U);
  EXPECT_THROW(LimitsFile(scratch / "missing", true).reread(), ConfigError);
  EXPECT_NO_THROW(LimitsFile(scratch / "missing", false).reread());
}

UsagePage all_in(const fs::path& folder) {
  UsageRecord record;
  record.keep_in(folder, 1 << 20);
  UsagePage all;
  do {
    const UsagePage page = record.read({0, all.next}, std::nullopt);
    all.sessions.insert(all.sessions.end(), page.sessions.begin(), page.sessions.end());
    all.problems.insert(all.problems.end(), page.problems.begin(), page.problems.end());
    all.next = page.next;
  } while (all.next != 0);
  return all;
}

SessionRecord ended_session(std::uint64_t client) {
  return {.daemon = DaemonId{~0UL},
          .client = client,
          .start = 1000,
          .end = 2000,
          .ending = Ending::finished};
}

TEST(UsageFiles, StayWithinTheirSizeAndSayWhatWasDropped) {
  const Scratch scratch;
  constexpr std::uint64_t size = 20'000;
  for (std::uint64_t client = 1; client <= 500; ++client) {
    UsageFiles(scratch.path(), size).append(ended_session(client));
    std::uint64_t total = 0;
    for (const auto& file : fs::directory_iterator(scratch.path())) total += file.file_size();
    ASSERT_LE(total, size);
  }
  const UsagePage kept = all_in(scratch.path());
  EXPECT_GT(kept.sessions.size() * to_json_line(kept.sessions.back()).size(), size * 3 / 4);
  for (std::uint64_t client = 501 - kept.sessions.size();
       const SessionRecord& session : kept.sessions) {
    EXPECT_EQ(session, ended_session(client++));
  }
  EXPECT_THAT(kept.problems, ElementsAre(HasSubstr("have been dropped")));
}

TEST(UsageFiles, ACrashAtAnyByteOfAnAppendLosesNoSessionAndDoublesNone) {
  const std::string line = to_json_line(ended_session(2));
  for (std::size_t written = 0; written <= line.size(); ++written) {
    const Scratch scratch;
    scratch.write("00000001.jsonl", to_json_line(ended_session(1)) + line.substr(0, written));
    scratch.write("running.jsonl", to_json_line({DaemonId{~0UL}, 2}) + to_json_line({.client = 3}));
    for (int start = 0; start < 2; ++start) {
      std::vector<std::uint64_t> clients;
      for (const SessionRecord& each : all_in(scratch.path()).sessions)
        clients.push_back(each.client);
      ASSERT_THAT(clients, ElementsAre(1, 2, 3)) << written;
    }
  }
}

TEST(UsageFiles, WhatCannotBeWrittenNowIsWrittenLater) {
  const Scratch scratch;
  {
    UsageRecord record;
    record.keep_in(scratch.path(), 1 << 20);
    const std::string obstacle = scratch.folder("00000001.jsonl");
    record.begin({.client = 1});
    record.end(1, Ending::finished, "");
    const UsagePage page = record.read({}, std::nullopt);
    EXPECT_EQ(page.sessions.size(), 1U);
    EXPECT_THAT(page.problems, ElementsAre(HasSubstr("waits in memory")));
    fs::remove(obstacle);
    record.save();
  }
  EXPECT_EQ(all_in(scratch.path()).sessions.size(), 1U);
}

TEST(UsageFiles, TwoDaemonsNeverShareAFolder) {
  const Scratch scratch;
  const UsageFiles first(scratch / "usage", 1000);
  EXPECT_EQ(UsageFiles(scratch / "usage", 1000).folder(), scratch / "usage/2");
}

TEST(UsageFiles, TheSamplesOfBothFormatsAreRead) {
  EXPECT_EQ(from_json_line(test::read_file(test::source_path("tests/formats/v1/usage.jsonl"))),
            (SessionRecord{DaemonId{7},
                           12,
                           "physics",
                           "00ff",
                           "ana",
                           "head",
                           "solver",
                           4711,
                           1'800'000'000'000,
                           1'800'000'060'000,
                           {{1, "Example GPU", 55'000'000'000, 16'893, 1 << 30}},
                           2048,
                           1024,
                           "killed",
                           "why"}));
  EXPECT_EQ(
      limits_from(test::read_file(test::source_path("tests/formats/v1/key.limits"))).of("physics"),
      (KeyLimits{"physics", {"0", "gpu"}, 2, 8UL << 30, 4, 3, 7200, 30}));
}

TEST(Since, IsReadAsPeopleTypeIt) {
  ::setenv("TZ", "CET-1", 1);
  ::tzset();
  constexpr WallTime now = 1'801'404'000'000;  // 2027-01-31 14:00 UTC
  for (const auto& [typed, meant] : std::initializer_list<std::pair<const char*, const char*>>{
           {"2027-01-05", "2027-01-04T23:00:00Z"},
           {" 2027/1/5\u00A0", "2027-01-04T23:00:00Z"},
           {"2027-01", "2026-12-31T23:00:00Z"},
           {"2027-01-05 9:30", "2027-01-05T08:30:00Z"},
           {"2027-01-05t09:30:15z", "2027-01-05T09:30:15Z"},
           {"2027-01-05T09:30:15-05:00", "2027-01-05T14:30:15Z"},
           {"Today", "2027-01-30T23:00:00Z"},
           {"yesterday", "2027-01-29T23:00:00Z"},
           {"90min", "2027-01-31T12:30:00Z"},
           {"7 days ago", "2027-01-24T14:00:00Z"},
           {"9999w", "1970-01-01T00:00:00Z"}}) {
    EXPECT_EQ(cli::in_utc(cli::read_since(typed, now)), meant) << typed;
  }
  for (const char* typed :
       {"", "7", "01/02/2027", "1/2/27", "2027-02-30", "-1h", "2027-01-05 25:00", "soon"}) {
    EXPECT_THROW(cli::read_since(typed, now), ConfigError) << typed;
  }
}

TEST(Announcements, GiveEachServicesMostReachableAddressFirst) {
  EXPECT_THAT(parse_announcements(
                  "+;eth0;IPv4;b;_vcl._tcp;local\n"
                  "=;lo;IPv4;b;_vcl._tcp;local;b.local;127.0.0.1;7433;\n"
                  "=;eth0;IPv6;b;_vcl._tcp;local;b.local;fe80::1;7433;\n"
                  "=;eth0;IPv4;b;_vcl._tcp;local;b.local;10.0.0.2;7433;\"x;y\"\n"
                  "=;eth0;IPv4;a\\059;_vcl._tcp;local;a.local;10.0.0.8;7500;\"address=10.0.0.9\"\n"
                  "=;eth0;IPv4;c;_vcl._tcp;local;c.local;name.example;7433;\n"
                  "=;eth0;IPv4;d;_vcl._tcp;local;d.local;10.0.0.4;74"),
              ElementsAre(Endpoint{"10.0.0.9", 7500}, Endpoint{"10.0.0.2", 7433},
                          Endpoint{"127.0.0.1", 7433}));
}

}  // namespace
}  // namespace vcl::daemon
