#pragma once

#include "vcl-daemon/node/nvml.hpp"
#include "vcl-daemon/node/options.hpp"
#include "vcl-wire/protocol/node_state.hpp"

namespace vcl::daemon {

/// The part of a node's state that is the same for every client. Changes are logged.
class NodeMonitor {
 public:
  /// Once overheated, a node must cool by this many degrees below its limit.
  static constexpr float cooling = 5;

  explicit NodeMonitor(const NodeOptions& options);

  /// Reads the sensors, at most every 250 ms.
  void refresh(std::uint64_t now);

  /// Once closed, it stays so for as long as it is drained.
  void set_drained(bool drained, bool closed);
  void set_stopping() { state_.stopping = true; }

  [[nodiscard]] const NodeState& state() const { return state_; }
  [[nodiscard]] const std::vector<GpuReading>& gpus() const { return gpus_; }

 private:
  const NodeOptions& options_;
  const Nvml nvml_;
  NodeState state_;
  std::vector<GpuReading> gpus_;
  std::uint64_t read_at_ = 0;
};

/// Whether `now` differs enough from `sent`. Load, memory and temperature count `with_readings`.
bool is_worth_sending(const NodeState& sent, const NodeState& now, bool with_readings);

}  // namespace vcl::daemon
