// Hosts in network namespaces, on a switch that only this process can reach.
#pragma once

#include <string>
#include <thread>
#include <vector>

#include "tests/support/cluster.hpp"

namespace vcl::test {

/// Moves this process, which must have one thread, into a new network with `count` other hosts.
/// False if the machine does not allow that.
bool enter_network_of(std::size_t count);

/// What runs a command on that host, and a node there.
std::vector<std::string> on_host(std::size_t host);
NodeSpec node_on_host(std::size_t host, const Environment& environment = {});

/// Fixes the size of the host's TCP receive buffers, which otherwise grow with the speed.
void set_receive_buffers(std::size_t host, int bytes);

/// From now on the host drops every packet, in both directions, and says nothing.
void drop_packets_of(std::size_t host);

/// Records every packet on the switch.
class Capture {
 public:
  Capture();

  /// Returns the packets so far, end to end.
  std::string stop();

 private:
  std::string bytes_;
  Descriptor socket_;
  std::jthread reader_;
};

}  // namespace vcl::test
