#include "mgl/graph/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <string>

namespace MGL::detail {
namespace {

bool same_word(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// Each returns what was expected, if `text` is not that.
const char* parse_setting(std::string_view text, std::string& value) {
  value = text;
  return nullptr;
}

const char* parse_setting(std::string_view text, bool& value) {
  const auto is = [&](std::string_view word) { return same_word(text, word); };
  value = is("1") || is("true") || is("on") || is("yes");
  return value || is("0") || is("false") || is("off") || is("no") ? nullptr : "1 or 0";
}

const char* parse_setting(std::string_view text, std::uint64_t& value) {
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  return error == std::errc() && end == last ? nullptr : "a whole number";
}

const char* parse_setting(std::string_view text, double& value) {
  if (same_word(text, "off")) text = "0";
  if (text.ends_with('s')) text = trimmed(text.substr(0, text.size() - 1));
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  return error == std::errc() && end == last ? nullptr : "a number of seconds";
}

/// The enumerators are numbered as `names` are.
template <class Enum>
bool parse_name(std::string_view text, std::initializer_list<std::string_view> names, Enum& value) {
  const auto found = std::ranges::find_if(names, [&](auto name) { return same_word(text, name); });
  if (found != names.end()) value = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

const char* parse_setting(std::string_view text, Order& value) {
  return parse_name(text, {"first-come", "shortest-first", "round-robin"}, value)
             ? nullptr
             : "first-come, shortest-first or round-robin";
}

const char* parse_setting(std::string_view text, PlacementRule& value) {
  return parse_name(text, {"earliest-finish", "round-robin"}, value)
             ? nullptr
             : "earliest-finish or round-robin";
}

void override_from(const char* variable, auto& value) {
  const char* const given = std::getenv(variable);
  const std::string_view text = trimmed(given != nullptr ? given : "");
  if (text.empty()) return;
  if (const char* expected = parse_setting(text, value)) {
    throw Error(ERROR_CONTEXT, fmt::format("{} must be {}, not '{}'", variable, expected, text));
  }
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
  override_from("MGL_CHECKPOINT_MEMORY", options.checkpoint_memory);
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
    if (same_word(name, known)) return known;
  }
  return std::nullopt;
}

Options complete(Options options) {
  override_from("MGL_PLATFORM", options.platform);
  override_from("MGL_MAX_DEVICES", options.max_devices);
  override_from("MGL_DEVICE_MEMORY", options.device_memory);
  override_from("MGL_HOST_THREADS", options.host_threads);
  override_from("MGL_WINDOW", options.window);
  override_from("MGL_CHECK", options.check);
  override_from("MGL_PROFILE", options.profile_file);
  override_from("MGL_GRAPH", options.graph_file);
  override_from("MGL_ORDER", options.order);
  override_from("MGL_PLACEMENT", options.placement);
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
  if (bool on = false; parse_setting(options.speeds_file, on) == nullptr) {
    options.speeds_file = on ? "" : "off";
  }
  if (options.check) options.host_threads = 1;
  options.profile |= !options.profile_file.empty() || !options.graph_file.empty();
  return options;
}

}  // namespace MGL::detail
