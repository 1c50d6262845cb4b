// What an administrator types, and what a daemon or Avahi has written. The first byte chooses.
#include <CL/cl_ext.h>

#include "common/descriptor.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "vcl-cli/usage/times.hpp"
#include "vcl-daemon/policy/device_choice.hpp"
#include "vcl-daemon/policy/key_limits.hpp"
#include "vcl-daemon/usage/session_json.hpp"
#include "vcl-wire/auth/dns_sd.hpp"
#include "vcl-wire/config/addresses.hpp"

namespace vcl::fuzz {
namespace {

using namespace daemon;

enum Part : char { limits, session, since, device, announcements, parts };

void read_limits(std::string_view input) {
  LimitsFile file(file_with("programs = 7"), true);
  file.reread();
  const KeyLimits before = file.of("alice");
  expect(file_with(input) == file.path(), "the file keeps its path");
  try {
    file.reread();
  } catch (const ConfigError& error) {
    expect(std::string_view(error.what()).find(file.path()) != std::string_view::npos,
           "a refusal names the file");
    return expect(file.of("alice") == before, "a damaged file changes nothing");
  }
  const KeyLimits now = file.of("alice");
  expect(now.max_weight >= 1 && now.max_weight <= 1000 && now.memory != 0U &&
             now.max_devices != 0U && now.idle_lease.value_or(1) > 0 && now.lease.value_or(0) >= 0,
         "limits are within their ranges");
  for (const std::string& line : file.stray_sections({}))
    expect(!line.empty(), "a section is named");
}

void read_session(std::string_view input) {
  const std::optional<SessionRecord> read = from_json_line(input);
  if (!read) return;
  const std::string line = to_json_line(*read);
  expect(line.find('\n') == line.size() - 1, "a session is one line");
  expect(from_json_line(line) == read, "a session reads back");
  expect(cli::in_utc(read->end).size() == 20, "its times can be shown");
}

void read_time(std::string_view input) {
  const WallTime time = cli::read_since(input, 1'800'000'000'000);
  if (time <= 0 || cli::in_utc(time).size() != 20) return;
  expect(cli::read_since(cli::in_utc(time), 0) == time - time % 1000, "a time reads back");
}

void name_device(std::string_view input) {
  const std::array<cl_uint, 4> address{0, 0x65, 0, 0};
  const DeviceFacts facts{
      {{CL_DEVICE_NAME, "GPU 4090"}, {CL_DEVICE_PCI_BUS_INFO_KHR, std::string(bytes_of(address))}}};
  expect(names_device(input, facts, 1) == names_device(text::upper(input), facts, 1),
         "case does not matter");
}

void read_announcements(std::string_view input) {
  for (const Endpoint& found : parse_announcements(input)) {
    expect(is_numeric_address(found.host) && found.port != 0, "an announcement gives an address");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  const auto seed = [](Part part, std::string_view bytes) {
    return static_cast<char>(part) + std::string(bytes);
  };
  return {
      seed(limits,
           "\uFEFFprograms = 4\r\nmemory = \"1.5G\"\n[alice]\ndevices = [0, 'gpu']\n"
           "max_weight = 3\nlease = '2h'\nidle_lease = 'unlimited'\n[a.b]\nmax_devices = 1"),
      seed(session, to_json_line({.key = "k\n", .start = 1, .end = 2, .devices = {{0, "d", 3}}})),
      seed(since, "2027-01-31T14:00:00+01:00"),
      seed(since, "1.5 days ago"),
      seed(since, "yesterday"),
      seed(device, "0000:65:00.0"),
      seed(device, "GPU"),
      seed(announcements, "=;eth0;IPv4;a\\032b;_vcl._tcp;local;a.local;10.0.0.1;7433;\n")};
}

void test(std::string_view input) try {
  if (input.empty()) return;
  const std::array readers{read_limits, read_session, read_time, name_device, read_announcements};
  readers.at(static_cast<std::uint8_t>(input.front()) % parts)(input.substr(1));
} catch (const ConfigError& error) {
  expect_cause(error);
}

}  // namespace vcl::fuzz
