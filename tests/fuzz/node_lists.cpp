// Lists of nodes, Slurm's ranges, MPI's host files and single addresses.
#include "common/error.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/config/host_range.hpp"
#include "vcl-wire/config/node_list.hpp"

namespace vcl::fuzz {
namespace {

/// Names go on to ssh and srun.
bool is_plain(std::string_view name) {
  return !name.starts_with('-') &&
         name.find_first_of(std::string_view(" \t\r\n\0'\"`$;|&<>\\", 15)) == std::string::npos;
}

void check(const HostList& list) {
  expect(list.hosts.size() <= most_hosts, "a list is within its limit");
  for (const Host& host : list.hosts) {
    expect(!host.name.empty() && is_plain(host.name) && is_plain(host.user), "names are plain");
  }
  for (const Endpoint& node : endpoints_of(list)) {
    expect(node.port != 0 && parse_endpoint(to_string(node)) == node, "a node reads back");
  }
}

}  // namespace

std::vector<std::string> seeds() {
  return {"gpu[01-04,7]:7500, rack[1-2]-n[8-10]; [::1]:9 10.0.0.1", "[fe80::1%eth0]:65535",
          "# hosts\nnode1 slots=4 max_slots=8\nme@node2:2 port=22 # more\n\n  NODE3  \n"};
}

void test(std::string_view input) {
  check(parse_host_file(input, "hosts"));
  if (!may_name_a_file(input)) check(read_host_list(std::vector{std::string(input)}, "/"));
  try {
    expect(expand_ranges(input, 16).size() <= 16, "a range is within its limit");
    const Endpoint endpoint = parse_endpoint(input);
    expect(parse_endpoint(to_string(endpoint)) == endpoint, "an address reads back");
  } catch (const ConfigError& error) {
    expect_cause(error);
  }
}

}  // namespace vcl::fuzz
