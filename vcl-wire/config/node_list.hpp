// Lists of hosts as clusters already have them: names, Slurm's ranges and MPI's host files.
// docs/cluster.md gives the forms. Nothing here asks the name service.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vcl-wire/config/endpoint.hpp"

namespace vcl {

inline constexpr std::size_t most_hosts = 4096;
inline constexpr std::size_t host_file_limit = 4 << 20;  ///< bytes

struct Host {
  std::string user;            ///< empty unless it was given as USER@HOST
  std::string name;            ///< as typed, for ssh and Slurm tell letter cases apart
  std::uint16_t port = 0;      ///< 0 unless it was given as HOST:PORT
  std::uint16_t ssh_port = 0;  ///< 0 unless a host file gave it as port=N
};

/// A bad item costs only itself, and gives a problem that says where it is and why.
struct HostList {
  std::vector<Host> hosts;  ///< in order, none twice, at most `most_hosts`
  std::vector<std::string> problems;
};

/// Reads lists such as "gpu[01-16]:7500, @hosts.txt". A host file's path starts at `folder`.
HostList read_host_list(std::span<const std::string> lists, const std::string& folder);

/// Reads the text of a host file, which `path` only names in problems. It opens no file.
HostList parse_host_file(std::string_view text, const std::string& path);

/// Removes the word "auto", and returns whether it was there. A host of that name needs its port.
bool take_auto(HostList& list);

/// Where the hosts' daemons listen, with names in lower case.
std::vector<Endpoint> endpoints_of(const HostList& list);

/// The `nodes` setting as the settings files and host files give it now, for a running program.
/// The environment and the working folder are those that `settings()` saw. It logs nothing, and
/// any thread may call it.
std::vector<Endpoint> reread_nodes();

}  // namespace vcl
