#include "vcl-daemon/node/condition.hpp"

#include <cmath>
#include <tuple>
#include <utility>

#include "vcl-daemon/node/sensors.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

Condition::Condition(const NodeOptions& options) : options_(options) {
  state_.load_limit = options.max_load / 100;
  refresh(clock_now());
  if (options.max_temperature && !state_.temperature) {
    log::warn("--max-temperature has no effect yet: this machine shows no temperature sensor");
  }
}

void Condition::refresh(std::uint64_t now) {
  if (read_at_ != 0 && now - read_at_ < 250 * millisecond) return;
  read_at_ = now;
  const Readings readings = read_sensors(options_.sensors);
  state_.cpu_load = readings.cpu_load;
  state_.memory_total = readings.memory_total;
  state_.memory_available = readings.memory_available;
  state_.temperature = readings.temperature;
  if (!options_.max_temperature || !readings.temperature) return;

  const float degrees = *readings.temperature;
  const float limit = *options_.max_temperature;
  const bool hot = state_.overheated ? degrees > limit - cooling : degrees >= limit;
  if (std::exchange(state_.overheated, hot) == hot) return;
  log::line(hot ? fmt::format("overheated at {:.0f} C; work is asked to leave until it is {:.0f} C",
                              degrees, limit - cooling)
                : fmt::format("cooled to {:.0f} C", degrees));
}

void Condition::set_drained(bool drained) {
  if (std::exchange(state_.drained, drained) == drained) return;
  log::line(drained ? "drained: work is asked to leave until 'vcl resume'" : "resumed");
}

bool is_news(const NodeState& told, const NodeState& now, bool figures) {
  const auto flags = [](const NodeState& state) {
    return std::tuple(state.drained, state.overheated, state.stopping,
                      state.cpu_load - state.own_load > state.load_limit);
  };
  if (flags(told) != flags(now) || told.devices != now.devices) return true;
  const auto far = [&](auto a, auto b, double step) {
    return std::abs(static_cast<double>(a) - static_cast<double>(b)) > step;
  };
  return figures &&
         (told.clients != now.clients || told.users != now.users ||
          far(told.cpu_load, now.cpu_load, 0.1) || far(told.own_load, now.own_load, 0.1) ||
          far(told.temperature.value_or(-100), now.temperature.value_or(-100), 2) ||
          far(told.memory_available, now.memory_available,
              static_cast<double>(now.memory_total) / 20));
}

}  // namespace vcl::daemon
