// Settings, from a file and from the environment.
#include "vcl-wire/config/settings.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/config/settings_file.hpp"
#include "vcl-wire/config/settings_list.hpp"

namespace vcl::fuzz {
namespace {

bool may_open_a_file(std::string_view name, std::string_view value) {
  return text::lower(name).find("nodes") != std::string::npos && may_name_a_file(value);
}

/// What `vcl config` shows can be given back.
void load(const SettingSources& sources) {
  const LoadedSettings loaded = load_settings(sources);
  for (std::size_t i = 0; const Setting& setting : setting_list()) {
    if (loaded.origins.at(i++) == "default") continue;
    const std::string shown = setting.show(loaded.values);
    if (may_open_a_file(setting.name, shown)) continue;
    Settings again = loaded.values;
    setting.assign(again, {{shown}, "/"},
                   [](const std::string&) { expect(false, "a value that is shown can be read"); });
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      "\uFEFFversion = 1\r\n# a comment\n",
      "nodes = ['gpu[1-3]', \"[::1]:7\"]\ndevice_index = [0, 2]\nstats = true\n[part]\nx = 1.5",
      "transport\u00A0=\u00A0tls\nkey_file = \"~/key\"\nnode_timeout = '1.5 min'\n",
      "VCL_DEVICE_MEMORY_LIMIT=1.5G\nVCL_DEVICE_TYPE=gpu; cpu\nvcl_log=debug\nVCL_NODSE=a"};
  for (const Setting& setting : setting_list()) {
    all.push_back(setting.name + " = \"" + setting.show({}) + "\"\n");
    all.push_back(setting.variable() + "=" + setting.show({}));
  }
  return all;
}

void test(std::string_view input) {
  const std::string path = file_with(input);
  const SettingsFile file = read_settings_file(path, true);
  if (std::ranges::none_of(file.entries, [](const SettingsFile::Entry& entry) {
        return may_open_a_file(entry.name, text::join(entry.items, ","));
      })) {
    load({.files = {path}});
  }

  SettingSources environment;
  for (const std::string_view line : text::split(input, "\n")) {
    if (!may_open_a_file(line, line)) environment.environment.emplace_back(line);
  }
  load(environment);
}

}  // namespace vcl::fuzz
