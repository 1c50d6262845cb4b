#include "vcl-daemon/node/node_monitor.hpp"

#include <cmath>
#include <tuple>
#include <utility>

#include "vcl-daemon/node/sensors.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

NodeMonitor::NodeMonitor(const NodeOptions& options) : options_(options) {
  state_.load_limit = options.max_load / 100;
  refresh(clock_now());
  if (options.max_temperature && !state_.temperature) {
    log::warn("--max-temperature has no effect yet: this machine shows no temperature sensor");
  }
}

void NodeMonitor::refresh(std::uint64_t now) {
  if (read_at_ != 0 && now - read_at_ < 250 * millisecond) return;
  read_at_ = now;
  read_sensors(options_.sensors, state_);
  gpus_ = nvml_.readings();
  for (const GpuReading& gpu : gpus_)
    state_.temperature = std::max(state_.temperature, gpu.temperature);
  if (!options_.max_temperature || !state_.temperature) return;

  const float degrees = *state_.temperature;
  const float limit = *options_.max_temperature;
  const bool hot = state_.overheated ? degrees > limit - cooling : degrees >= limit;
  if (std::exchange(state_.overheated, hot) == hot) return;
  log::line(hot ? fmt::format("overheated at {:.0f} C; work is asked to leave until it is {:.0f} C",
                              degrees, limit - cooling)
                : fmt::format("cooled to {:.0f} C", degrees));
}

void NodeMonitor::set_drained(bool drained, bool closed) {
  closed = drained && (closed || state_.closed);
  if (state_.drained == drained && state_.closed == closed) return;
  state_.drained = drained;
  state_.closed = closed;
  log::line(drained ? fmt::format("drained: work is asked to leave{} until 'vcl resume'",
                                  closed ? ", and new programs are refused," : "")
                    : "resumed");
}

bool is_worth_sending(const NodeState& sent, const NodeState& now, bool with_readings) {
  const auto flags = [](const NodeState& state) {
    return std::tuple(state.drained, state.overheated, state.stopping, state.closed,
                      state.move_orders, state.cpu_load - state.own_load > state.load_limit);
  };
  if (flags(sent) != flags(now) || sent.devices != now.devices) return true;
  const auto far = [&](auto a, auto b, double margin) {
    return std::abs(static_cast<double>(a) - static_cast<double>(b)) > margin;
  };
  return with_readings &&
         (sent.clients != now.clients || sent.users != now.users ||
          far(sent.cpu_load, now.cpu_load, 0.1) || far(sent.own_load, now.own_load, 0.1) ||
          far(sent.temperature.value_or(-100), now.temperature.value_or(-100), 2) ||
          far(sent.memory_available, now.memory_available,
              static_cast<double>(now.memory_total) / 20));
}

}  // namespace vcl::daemon
