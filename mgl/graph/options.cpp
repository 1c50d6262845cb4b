#include "mgl/graph/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "common/text.hpp"

namespace MGL::detail {
namespace {

namespace text = vcl::text;

/// `parse` gives nothing for a text that is not what is `expected`.
void override_from(const char* variable, auto& value, const auto& parse, const char* expected) {
  const char* const given = std::getenv(variable);
  const std::string_view typed = text::trim(given != nullptr ? given : "");
  if (typed.empty()) return;
  const auto parsed = parse(typed);
  if (!parsed) {
    throw Error(ERROR_CONTEXT, fmt::format("{} must be {}, not '{}'", variable, expected, typed));
  }
  value = *parsed;
}

void override_from(const char* variable, std::string& value) {
  override_from(variable, value, [](std::string_view typed) { return std::optional(typed); }, "");
}
void override_from(const char* variable, bool& value) {
  override_from(variable, value, text::to_flag, "1 or 0");
}
void override_from(const char* variable, std::uint64_t& value) {
  override_from(variable, value, text::to_unsigned, "a whole number");
}
void override_from(const char* variable, double& value) {
  const auto parse = [](std::string_view typed) {
    if (typed.ends_with('s')) typed.remove_suffix(1);
    return text::to_number<double>(text::lower(typed) == "off" ? "0" : typed);
  };
  override_from(variable, value, parse, "a number of seconds");
}

/// The enumerators are numbered as the names in `choices` are.
template <class Enum>
void override_from(const char* variable, Enum& value, const char* choices) {
  const auto parse = [&](std::string_view typed) {
    auto names = text::split(choices, ", ");
    std::erase(names, "or");
    const auto found = std::ranges::find(names, text::lower(typed));
    return found != names.end() ? std::optional(static_cast<Enum>(found - names.begin()))
                                : std::nullopt;
  };
  override_from(variable, value, parse, choices);
}

void complete_seconds(const char* variable, double& value) {
  constexpr double longest = 1e9;
  override_from(variable, value);
  if (value >= 0 && value <= longest) return;
  throw Error(ERROR_CONTEXT,
              fmt::format("{} must be from 0 to {:.0f} seconds, not {}", variable, longest, value));
}

void complete_for_changes(Options& options) {
  override_from("MGL_RECOVERY", options.recovery);
  complete_seconds("MGL_CHECKPOINT_INTERVAL", options.checkpoint_interval);
  override_from("MGL_CHECKPOINT_MEMORY", options.checkpoint_memory, text::to_bytes, "a size");
  override_from("MGL_TRIES", options.tries);
  complete_seconds("MGL_NODE_WAIT", options.node_wait);
  override_from("MGL_START_COMMAND", options.start_command);
  complete_seconds("MGL_START_BACKLOG", options.start_backlog);
  override_from("MGL_STOP_COMMAND", options.stop_command);
  complete_seconds("MGL_STOP_IDLE", options.stop_idle);
  if (options.tries == 0) throw Error(ERROR_CONTEXT, "MGL_TRIES must be at least 1");
  if (options.start_command.empty() && !options.stop_command.empty()) {
    throw Error(ERROR_CONTEXT,
                "MGL_STOP_COMMAND needs MGL_START_COMMAND, since MGL stops only the nodes that it "
                "has started");
  }
}

}  // namespace

std::optional<std::string_view> find_backend(std::string_view name) {
  for (const std::string_view known : {opencl_backend_name, host_backend_name}) {
    if (text::lower(name) == text::lower(known)) return known;
  }
  return std::nullopt;
}

Options complete(Options options) {
  override_from("MGL_PLATFORM", options.platform);
  override_from("MGL_MAX_DEVICES", options.max_devices);
  override_from("MGL_DEVICE_MEMORY", options.device_memory, text::to_bytes, "a size");
  override_from("MGL_HOST_THREADS", options.host_threads);
  override_from("MGL_WINDOW", options.window);
  override_from("MGL_CHECK", options.check);
  override_from("MGL_PROFILE", options.profile_file);
  override_from("MGL_GRAPH", options.graph_file);
  override_from("MGL_ORDER", options.order, "first-come, shortest-first or round-robin");
  override_from("MGL_PLACEMENT", options.placement, "earliest-finish or round-robin");
  override_from("MGL_LOOKAHEAD", options.lookahead);
  override_from("MGL_SPEEDS", options.speeds_file);
  complete_for_changes(options);

  if (!options.backend.empty()) {
    const auto backend = find_backend(options.backend);
    if (!backend) {
      throw Error(ERROR_CONTEXT,
                  fmt::format("there is no backend '{}'; there are {} and {}", options.backend,
                              opencl_backend_name, host_backend_name));
    }
    options.backend = *backend;
  }
  if (options.window == 0) throw Error(ERROR_CONTEXT, "the window must hold at least one task");
  if (std::isnan(options.lookahead) || options.lookahead < 0) {
    throw Error(ERROR_CONTEXT, fmt::format("the lookahead must be zero or more seconds, not {}",
                                           options.lookahead));
  }
  if (const auto on = text::to_flag(options.speeds_file)) options.speeds_file = *on ? "" : "off";
  if (options.check) options.host_threads = 1;
  options.profile |= !options.profile_file.empty() || !options.graph_file.empty();
  return options;
}

}  // namespace MGL::detail
