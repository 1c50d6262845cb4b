#include "vcl-wire/auth/dns_sd.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "common/descriptor.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-wire/config/addresses.hpp"

namespace vcl {
namespace {

constexpr const char* service_type = "_vcl._tcp";
constexpr std::string_view address_label = "address=";  // in the TXT record
constexpr std::size_t most_browser_output = std::size_t{4} << 20;

/// The lower, the better.
int rank_of_address(std::string_view address) {
  if (address.starts_with("127.") || address == "::1") return 2;
  return address.find(':') != std::string_view::npos ? 1 : 0;
}

/// A program that runs with more rights than its user passes on neither.
process::Variables avahi_environment() {
  process::Variables variables;
  for (const char* name : {"PATH", "DBUS_SYSTEM_BUS_ADDRESS"}) {
    if (!own_variable(name).empty()) variables[name] = own_variable(name);
  }
  return variables;
}

}  // namespace

std::unique_ptr<process::Child> announce_node(const Endpoint& bound) {
  constexpr std::size_t longest_host = 40;  // a service's name has at most 63 bytes
  const std::string port = std::to_string(bound.port);
  const std::string name = fmt::format("vcld on {}:{}", host_name().substr(0, longest_host), port);
  std::vector<std::string> words{"avahi-publish", "--service", "--no-fail", name,
                                 service_type,    port};
  // Avahi resolves a host to any one of its addresses, which need not be the one that is served.
  const std::vector<std::string> addresses = addresses_of(bound.host);
  if (addresses.size() == 1 && addresses.front() != "0.0.0.0" && addresses.front() != "::") {
    words.push_back(std::string(address_label) + addresses.front());
  }
  process::Command command(std::move(words), avahi_environment());
  const process::Setup setup{.descriptors = {{STDIN_FILENO, process::null_device}},
                             .blocked = signal_set({SIGTERM, SIGINT, SIGHUP})};
  return std::make_unique<process::Child>(setup, [&] {
    ::closefrom(STDERR_FILENO + 1);
    command.exec();
    return 127;
  });
}

std::vector<Endpoint> announced_addresses(std::chrono::milliseconds deadline) {
  const auto end = std::chrono::steady_clock::now() + deadline;
  auto [reader, writer] = make_pipe();
  auto [complaints, their_stderr] = make_pipe();
  const pid_t browser = process::Command({"/usr/bin/env", "avahi-browse", "--parsable", "--resolve",
                                          "--terminate", "--no-db-lookup", service_type},
                                         avahi_environment())
                            .spawn({{STDIN_FILENO, process::null_device},
                                    {STDOUT_FILENO, writer.get()},
                                    {STDERR_FILENO, their_stderr.get()}});
  writer = {};
  their_stderr = {};

  // It waits for every announcement to be resolved, which a false one never is.
  std::string output;
  bool has_ended = false;
  while (!has_ended && output.size() < most_browser_output) {
    const auto left = duration_cast<std::chrono::milliseconds>(end - decltype(end)::clock::now());
    const auto more = left.count() > 0 ? read_within(reader.get(), left) : std::nullopt;
    if (!more) break;
    output += *more;
    has_ended = more->empty();
  }
  if (!has_ended) ::kill(browser, SIGKILL);
  // Its status is not asked for, since the program may reap its children itself.
  uninterrupted([&] { return ::waitpid(browser, nullptr, 0); });

  const std::string complaint = read_within(complaints.get(), {}).value_or("");
  if (output.empty() && !complaint.empty()) {
    throw ConfigError(fmt::format(
        "nodes = \"auto\" needs avahi-utils and a running avahi-daemon on this machine ({})",
        text::trim(complaint)));
  }
  return parse_announcements(output);
}

std::vector<Endpoint> parse_announcements(std::string_view output) {
  enum Field : std::uint8_t {
    event,
    interface,
    protocol,
    name,
    type,
    domain,
    host,
    address,
    port,
    txt
  };
  std::set<std::tuple<std::string_view, int, std::string_view, std::uint16_t>> heard;
  for (const std::string_view line : text::split(output.substr(0, output.rfind('\n') + 1), "\n")) {
    const std::vector<std::string_view> fields = text::split(line, ";");
    if (fields.size() <= port || fields[event] != "=") continue;
    const auto number = text::to_number<std::uint16_t>(fields[port]).value_or(0);
    std::string_view served = fields[address];
    for (const std::string_view entry : text::split(fields.size() > txt ? fields[txt] : "", "\"")) {
      if (entry.starts_with(address_label)) served = entry.substr(address_label.size());
    }
    // A link-local address means nothing without its interface, which other nodes name otherwise.
    if (number == 0 || served.starts_with("fe80:") || !is_numeric_address(std::string(served)))
      continue;
    heard.emplace(fields[name], rank_of_address(served), served, number);
  }

  std::vector<Endpoint> addresses;
  for (const auto& [service, rank, numeric, number] : heard) {
    const Endpoint found{std::string(numeric), number};
    if (std::ranges::count(addresses, found) == 0) addresses.push_back(found);
    if (addresses.size() == most_announcements) break;
  }
  return addresses;
}

}  // namespace vcl
