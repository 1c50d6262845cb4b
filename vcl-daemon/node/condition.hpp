#pragma once

#include "vcl-daemon/node/options.hpp"
#include "vcl-wire/protocol/node_state.hpp"

namespace vcl::daemon {

/// The part of a node's state that is the same for every client. Changes are logged.
class Condition {
 public:
  /// Once overheated, a node must cool by this many degrees below its limit.
  static constexpr float cooling = 5;

  explicit Condition(const NodeOptions& options);

  /// Reads the sensors, unless that was done a moment ago.
  void refresh(std::uint64_t now);

  void set_drained(bool drained);
  void set_stopping() { state_.stopping = true; }

  [[nodiscard]] const NodeState& state() const { return state_; }

 private:
  const NodeOptions& options_;
  NodeState state_;
  std::uint64_t read_at_ = 0;
};

/// Whether a client that knows `told` should hear of `now`. Figures count only if `figures`.
bool is_news(const NodeState& told, const NodeState& now, bool figures);

}  // namespace vcl::daemon
