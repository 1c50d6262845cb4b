#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>

#include "tests/support/cluster.hpp"

namespace vcl::test {

/// Kills a node when the client has sent so many more bytes to the cluster, or else when this ends.
/// Unlike a time, that is a moment within the run however loaded the machine is.
class Assassin {
 public:
  /// The cluster must have links.
  Assassin(Cluster& cluster, std::size_t victim, std::uint64_t bytes)
      : thread_([this, &cluster, victim, moment = bytes_sent(cluster) + bytes] {
          while (!ending_ && bytes_sent(cluster) < moment) {
            std::this_thread::sleep_for(std::chrono::microseconds(200));
          }
          cluster.node(victim).kill();
        }) {}
  Assassin(const Assassin&) = delete;
  Assassin& operator=(const Assassin&) = delete;
  ~Assassin() {
    ending_ = true;
    thread_.join();
  }

  static std::uint64_t bytes_sent(Cluster& cluster) {
    std::uint64_t bytes = 0;
    for (std::size_t node = 0; node < cluster.size(); ++node) {
      bytes += cluster.node(node).client_link().traffic().bytes_up;
    }
    return bytes;
  }

  /// How many runs a test that kills makes: RECOVERY_SEEDS, or a few.
  static unsigned seeds() {
    const char* given = std::getenv("RECOVERY_SEEDS");
    return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : 4;
  }

 private:
  std::atomic<bool> ending_ = false;
  std::thread thread_;
};

}  // namespace vcl::test
