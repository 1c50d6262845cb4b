// MGL on real daemons that the test kills, drains and adds.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/mgl/support.hpp"
#include "tests/support/sensors.hpp"

namespace MGL::test {

class ChangingCluster : public testing::Test {
 protected:
  void TearDown() override { Context::Destroy(); }

  /// Starts nodes, each on a machine of its own that is idle and cool. The node list is a file
  /// that has the first `listed`, or all. With `ns_per_item`, the devices are paced.
  void start_nodes(std::size_t count, std::optional<std::size_t> listed = {},
                   const char* ns_per_item = nullptr);
  void start(std::size_t count, const Options& options = {}) {
    start_nodes(count);
    Context::CreateContext(options);
  }

  [[nodiscard]] std::string name_of(std::size_t node);
  /// Makes the node list the first `count` nodes.
  void list(std::size_t count);
  /// `vcl COMMAND NODE MORE...`
  [[nodiscard]] vcl::test::Command vcl_command(const std::string& command, std::size_t node,
                                               const std::vector<std::string>& more);
  void run_vcl(const std::string& command, std::size_t node,
               const std::vector<std::string>& more = {});
  [[nodiscard]] static bool comes_to_be(std::size_t device, DeviceState state);
  /// Kills a node, and waits until MGL has dealt with that.
  void kill_and_recover(std::size_t node);

  static std::set<int> devices_of(const Task& task);
  static TaskOptions on(int device) { return {.prefer = {.device = device}}; }

  vcl::test::Scratch scratch_;
  std::deque<vcl::test::Sensors> sensors_;
  std::optional<vcl::test::Cluster> cluster_;
};

/// The lines that MGL puts on stderr while this lives.
class Said {
 public:
  Said() { testing::internal::CaptureStderr(); }
  Said(const Said&) = delete;
  Said& operator=(const Said&) = delete;
  ~Said() { lines(); }

  /// Ends the capture.
  const std::vector<std::string>& lines();

 private:
  std::optional<std::vector<std::string>> lines_;
};

}  // namespace MGL::test
