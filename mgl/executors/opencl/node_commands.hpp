#pragma once

#include <sys/types.h>
#include <mgl/context.hpp>

#include <map>
#include <optional>
#include <string>

#include "mgl/core/sync.hpp"

namespace MGL::detail {

/// Runs the user's commands that start nodes when the backlog is long, and stop them when they are
/// idle. It stops only nodes that came into use after it had asked for some. Never blocks, and is
/// not thread-safe.
class NodeCommands {
 public:
  struct Node {
    bool usable = false;    ///< It is neither lost nor drained.
    bool active = false;    ///< It has had a kernel since the last update.
    bool empty = true;      ///< It has no data and no work.
    bool stranded = false;  ///< There is no usable node for its data to move to.
  };
  using Nodes = std::map<std::string, Node>;
  /// By node: whether to stop giving it work (true) or to use it again (false).
  using Retirements = std::map<std::string, bool>;

  explicit NodeCommands(const Options& options) : options_(options) {}

  /// To be called about once a second. `backlog` is the seconds of work that wait for a device.
  Retirements update(const Nodes& nodes, double backlog);
  /// From now on it starts nothing, and stops all that it has started.
  void shut_down() { shutting_down_ = true; }

  /// Whether it has asked for nodes, and whether one of them may still run.
  [[nodiscard]] bool has_started() const { return last_start_.has_value(); }
  [[nodiscard]] bool has_work_left() const;

 private:
  enum class Phase : std::uint8_t { resident, started, leaving, stopping, stopped };
  struct Known {
    Phase phase;
    Clock::time_point last_active;
    pid_t command = 0;
  };

  void start_if_due(double backlog, Retirements& retirements);
  void update(const std::string& name, const Node& node, bool has_others, Retirements& retirements);

  const Options& options_;
  std::map<std::string, Known> known_;
  std::optional<Clock::time_point> backlog_since_;
  std::optional<Clock::time_point> last_start_;
  pid_t start_command_ = 0;
  bool start_has_failed_ = false;
  bool shutting_down_ = false;
};

}  // namespace MGL::detail
