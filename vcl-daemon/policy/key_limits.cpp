#include "vcl-daemon/policy/key_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "vcl-wire/config/codecs.hpp"
#include "vcl-wire/config/settings_file.hpp"
#include "vcl-wire/protocol/node_state.hpp"

namespace vcl::daemon {
namespace {

using LimitEntry = SettingsFile::Entry;

const std::vector<std::string> limit_names{"devices",    "max_devices", "memory",    "programs",
                                           "max_weight", "lease",       "idle_lease"};

KeyLimits limits_of_main() { return {.max_weight = ClientFacts::max_weight, .idle_lease = {}}; }

std::vector<std::string> read_devices(const LimitEntry& entry) {
  if (!entry.is_list && text::to_unsigned(text::trim(entry.items.front()))) {
    throw ConfigError(fmt::format("write [{0}] for device {0}, or max_devices = {0} for a count",
                                  text::trim(entry.items.front())));
  }
  const std::string joined = text::join(entry.items, ",");
  const std::vector<std::string_view> items = text::split(joined, ",");
  return {items.begin(), items.end()};
}

/// Elsewhere 0 means no limit, and here it would mean nothing at all.
template <class T>
T above_zero(T value) {
  if (value == 0) throw ConfigError("0 is ambiguous; write \"unlimited\", or programs = 0");
  return value;
}

double read_time(std::string_view typed) {
  const double seconds = text::to_seconds(typed).value_or(0);
  if (seconds > 0 && seconds < 1e9) return seconds;
  throw ConfigError(text::quote(typed) + " is not a time, such as 30s, 10min or 2h");
}

std::optional<double> read_lease(std::string_view typed) {
  if (typed == "1") throw ConfigError("1 is ambiguous; write true, or a time such as \"1h\"");
  const std::optional<bool> may_lease = text::to_flag(typed);
  if (!may_lease) return read_time(typed);
  return *may_lease ? std::nullopt : std::optional(0.0);
}

void assign_limit(KeyLimits& limits, const LimitEntry& entry) {
  const std::string& name = entry.name;
  if (name == "devices") return void(limits.devices = read_devices(entry));
  if (entry.items.size() != 1) throw ConfigError("it takes one value, not a list");

  const std::string_view typed = text::trim(entry.items.front());
  const bool is_unlimited = text::lower(typed) == "unlimited";
  const auto set = [&](auto& limit, auto read) {
    is_unlimited ? limit.reset() : void(limit = read(typed));
  };
  if (name == "max_devices") {
    set(limits.max_devices, [](auto count) { return above_zero(codec::Count::read(count)); });
  } else if (name == "memory") {
    set(limits.memory, [](auto size) { return above_zero(codec::Bytes::read(size)); });
  } else if (name == "programs") {
    set(limits.programs, codec::Count::read);
  } else if (name == "max_weight") {
    limits.max_weight = is_unlimited ? ClientFacts::max_weight : codec::Weight::read(typed);
  } else if (name == "lease") {
    set(limits.lease, read_lease);
  } else {
    set(limits.idle_lease, read_time);
  }
}

void apply_limit(KeyLimits& limits, const LimitEntry& entry) {
  if (std::ranges::count(limit_names, entry.name) == 0) {
    const auto meant = text::nearest(entry.name, limit_names);
    throw ConfigError(fmt::format(
        "{}: there is no limit {}; {}", entry.place, text::quote(entry.name),
        meant ? "did you mean " + *meant + "?" : "use " + codec::alternatives(limit_names)));
  }
  try {
    assign_limit(limits, entry);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}: {}", entry.place, entry.name, error.what()));
  }
}

}  // namespace

std::string KeyLimits::rule(std::string_view name) const {
  return fmt::format("the limit {} of key '{}'", name, key);
}

void LimitsFile::reread() {
  // That is what a full disk or a failed copy leaves.
  std::error_code missing;
  if ((of_users_ != KeyLimits() || !sections_.empty()) &&
      std::filesystem::file_size(path_, missing) == 0) {
    throw ConfigError(path_ + " is empty; to lift all limits, leave a comment in it");
  }
  KeyLimits of_users;
  std::map<std::string, Section> sections;
  std::set<std::pair<std::string, std::string>> seen;
  for (const LimitEntry& entry : read_sectioned_file(path_, must_exist_)) {
    const std::string key = text::lower(entry.section);
    if (!seen.emplace(key, entry.name).second) {
      throw ConfigError(fmt::format("{}: {} is set twice", entry.place, text::quote(entry.name)));
    }
    if (key.empty()) {
      apply_limit(of_users, entry);
      continue;
    }
    const Section fresh{key == main_key_name ? limits_of_main() : of_users, entry.place};
    apply_limit(sections.try_emplace(key, fresh).first->second.limits, entry);
  }
  of_users_ = std::move(of_users);
  sections_ = std::move(sections);
}

KeyLimits LimitsFile::of(const std::string& key) const {
  const bool is_main = key == main_key_name;
  KeyLimits limits = is_main ? limits_of_main() : of_users_;
  const auto section = sections_.find(text::lower(key));
  // A user's key that is called "Main" must not get the administrator's.
  if (section != sections_.end() && is_main == (section->first == main_key_name)) {
    limits = section->second.limits;
  }
  limits.key = key;
  return limits;
}

std::vector<std::string> LimitsFile::stray_sections(std::span<const NamedKey> keys) const {
  std::vector<std::string> names;
  for (const NamedKey& key : keys) names.push_back(text::lower(key.name));
  std::vector<std::string> lines;
  for (const auto& [key, section] : sections_) {
    if (std::ranges::count(names, key) > 0) continue;
    const auto meant = text::nearest(key, names);
    lines.push_back(fmt::format(
        "{}: there is no key {}; {}", section.place, text::quote(key),
        meant ? "did you mean " + *meant + "?" : "limits for all stand above the first section"));
  }
  return lines;
}

}  // namespace vcl::daemon
