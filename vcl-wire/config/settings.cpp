#include "vcl-wire/config/settings.hpp"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-wire/config/key.hpp"
#include "vcl-wire/config/node_list.hpp"
#include "vcl-wire/config/settings_file.hpp"
#include "vcl-wire/config/settings_list.hpp"

namespace vcl {
namespace {

constexpr std::string_view variable_prefix = "VCL_";

std::string working_folder() {
  std::error_code ignored;  // it may be gone; then opening a path in it will fail
  return std::filesystem::current_path(ignored);
}

class SettingsLoader {
 public:
  /// Relative paths start at `folder`.
  SettingsLoader(const std::string& folder, const std::string& key_file) : folder_(folder) {
    result_.values.key_file = key_file;
    for (const Setting& entry : setting_list()) names_.push_back(entry.name);
    result_.origins.assign(names_.size(), "default");
  }

  LoadedSettings load(const SettingSources& sources) && {
    for (const std::string& path : sources.files) {
      apply_file(folder_ / path, sources.files_must_exist);
    }
    for (const std::string& assignment : sources.environment) apply_variable(assignment);
    return std::move(result_);
  }

 private:
  void apply_file(const std::filesystem::path& path, bool must_exist) {
    SettingsFile file = read_settings_file(path, must_exist);
    for (std::string& problem : file.problems) result_.problems.push_back(std::move(problem));
    for (const SettingsFile::Entry& entry : file.entries) {
      const std::string& name = entry.name;
      const std::string& place = entry.place;
      if (assign(name, {entry.items, path.parent_path()}, place, place + ": " + name)) continue;
      const bool as_variable = text::upper(name).starts_with(variable_prefix);
      const auto meant =
          text::nearest(as_variable ? name.substr(variable_prefix.size()) : name, names_);
      result_.problems.push_back(fmt::format("{}: there is no setting {}{}", place,
                                             text::quote(name),
                                             meant ? "; did you mean " + *meant + "?" : ""));
    }
  }

  /// Other software has VCL_* variables too, so only near misses are reported.
  void apply_variable(std::string_view assignment) {
    const std::size_t equals = assignment.find('=');
    const std::string variable(assignment.substr(0, equals));
    const std::string capitals = text::upper(variable);
    if (equals == std::string_view::npos || !capitals.starts_with(variable_prefix)) return;

    const std::string name = text::lower(variable.substr(variable_prefix.size()));
    const SettingInput input{{std::string(assignment.substr(equals + 1))}, folder_};
    if (variable == capitals && assign(name, input, variable, variable)) return;
    if (const auto meant = text::nearest(name, names_)) {
      result_.problems.push_back(fmt::format("{} is not a setting; did you mean {}{}?", variable,
                                             variable_prefix, text::upper(*meant)));
    }
  }

  /// Returns whether there is such a setting.
  bool assign(const std::string& name, const SettingInput& input, const std::string& origin,
              const std::string& label) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    if (index == names_.size()) return false;
    const auto report = [&](const std::string& cause) {
      result_.problems.push_back(fmt::format("{}: {}; it is ignored", label, cause));
    };
    if (setting_list()[index].assign(result_.values, input, report)) {
      result_.origins[index] = origin;
    }
    return true;
  }

  std::filesystem::path folder_;
  std::vector<std::string> names_;
  LoadedSettings result_;
};

}  // namespace

SettingSources SettingSources::of_this_process() {
  SettingSources sources;
  if (const char* only = ::secure_getenv("VCL_SETTINGS_FILE"); only != nullptr && *only != '\0') {
    sources.files = {only};
    sources.files_must_exist = true;
  } else {
    sources.files = {"/etc/vcl/settings.toml"};
    if (const std::string folder = user_config_folder(); !folder.empty()) {
      sources.files.push_back(folder + "/settings.toml");
    }
  }
  // Whoever starts a set-uid program must not choose its nodes or its key.
  if (::getauxval(AT_SECURE) == 0) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      sources.environment.emplace_back(*entry);
    }
  }
  return sources;
}

LoadedSettings load_settings(const SettingSources& sources) {
  return SettingsLoader(working_folder(), default_key_file()).load(sources);
}

namespace {

/// Taken once, since a program may change its folder, and its environment under our threads.
struct FirstSources {
  SettingSources sources = SettingSources::of_this_process();
  std::string folder = working_folder();
  std::string key_file = default_key_file();
};

LoadedSettings load_from_first_sources() {
  static const auto* const first = new FirstSources;  // never destroyed
  return SettingsLoader(first->folder, first->key_file).load(first->sources);
}

const Settings& process_settings(bool log_problems) {
  static const Settings* const values = [log_problems] {
    LoadedSettings loaded = load_from_first_sources();
    log::set_level(loaded.values.log);
    if (!log_problems) loaded.problems.clear();
    for (const std::string& problem : loaded.problems) log::warn("{}", problem);
    return new Settings(std::move(loaded.values));
  }();
  return *values;
}

}  // namespace

const Settings& settings() { return process_settings(true); }

void adopt_settings_quietly() { process_settings(false); }

std::vector<Endpoint> reread_nodes() { return load_from_first_sources().values.nodes; }

}  // namespace vcl
