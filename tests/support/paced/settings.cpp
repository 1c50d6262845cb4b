#include "tests/support/paced/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

#include <unistd.h>

#include "tests/support/paced/timetable.hpp"

namespace vcl::paced {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> words(const char* name) {
  std::string text = variable(name);
  for (char& letter : text) letter = letter == ',' ? ' ' : letter;
  std::istringstream stream(text);
  std::vector<std::string> found;
  for (std::string word; stream >> word;) found.push_back(word);
  return found;
}

[[noreturn]] void refuse(const char* name, const std::string& expected) {
  throw std::invalid_argument(std::string(name) + " is '" + variable(name) + "', not " + expected);
}

double amount(const char* name, const std::string& word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  const bool in_range = value >= 0 && value <= 1e15;
  if (error != std::errc() || *end != '\0' || !in_range) refuse(name, "numbers from 0 to 1e15");
  return value;
}

void read_gpu_settings(Settings& settings) {
  settings.vendor = variable("PACED_GPU");
  if (!std::set<std::string>{"", "nvidia", "amd", "intel"}.contains(settings.vendor)) {
    refuse("PACED_GPU", "nvidia, amd or intel");
  }
  const std::map<std::string, Quirk> quirks{{"lazy_memory", Quirk::lazy_memory},
                                            {"dirty_memory", Quirk::dirty_memory},
                                            {"needs_flush", Quirk::needs_flush},
                                            {"costly_context", Quirk::costly_context},
                                            {"sub_buffer_races", Quirk::sub_buffer_races},
                                            {"exclusive", Quirk::exclusive},
                                            {"small_groups", Quirk::small_groups},
                                            {"silent_failures", Quirk::silent_failures},
                                            {"version_2", Quirk::version_2},
                                            {"sticky_errors", Quirk::sticky_errors},
                                            {"no_empty_programs", Quirk::no_empty_programs},
                                            {"opaque_pointers", Quirk::opaque_pointers},
                                            {"video_formats", Quirk::video_formats},
                                            {"tiles", Quirk::tiles},
                                            {"resident_pointers", Quirk::resident_pointers}};
  for (const std::string& word : words("PACED_QUIRKS")) {
    if (word.starts_with('-') && quirks.contains(word.substr(1))) {
      settings.quirks.erase(quirks.at(word.substr(1)));
      continue;
    }
    if (word != "all" && !quirks.contains(word)) refuse("PACED_QUIRKS", "names of quirks, or all");
    for (const auto& [name, quirk] : quirks) {
      if (word == "all" || word == name) settings.quirks.insert(quirk);
    }
  }
  const auto number = [](const char* name) {
    return variable(name).empty() ? 0 : amount(name, variable(name));
  };
  settings.copy_ns_per_call = number("PACED_COPY_NS_PER_CALL");
  settings.copy_ns_per_byte = number("PACED_COPY_NS_PER_BYTE");
  settings.memory_taken = static_cast<cl_ulong>(number("PACED_MEMORY_TAKEN"));
  settings.control_folder = variable("PACED_CONTROL");
}

}  // namespace

bool Settings::is_told(const std::string& name) const {
  return !control_folder.empty() && access((control_folder + "/" + name).c_str(), F_OK) == 0;
}

bool Settings::take(const std::string& name) const {
  return !control_folder.empty() && unlink((control_folder + "/" + name).c_str()) == 0;
}

double Settings::ns_per_item(std::size_t device) const {
  if (pace_file.empty()) return devices[device].ns_per_item;
  std::ifstream file(pace_file);
  double pace = 0;
  for (std::size_t read = 0; read <= device; ++read) file >> pace;
  return file ? pace : devices[device].ns_per_item;
}

Settings settings_from_environment() {
  Settings settings{.node_file = variable("PACED_NODE_FILE"),
                    .pace_file = variable("PACED_PACE_FILE")};
  for (const std::string& word : words("PACED_NS_PER_ITEM")) {
    settings.devices.push_back({.ns_per_item = amount("PACED_NS_PER_ITEM", word)});
  }
  if (settings.devices.empty() || settings.devices.size() > Timetable::max_devices) {
    refuse("PACED_NS_PER_ITEM", "1 to " + std::to_string(Timetable::max_devices) + " numbers");
  }

  read_gpu_settings(settings);
  std::vector<std::string> types = words("PACED_TYPE");
  if (settings.is_discrete()) types = {"gpu"};
  if (types.size() <= 1) types.resize(settings.devices.size(), types.empty() ? "cpu" : types[0]);
  if (types.size() != settings.devices.size()) refuse("PACED_TYPE", "one type for each device");
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i] != "cpu" && types[i] != "gpu") refuse("PACED_TYPE", "cpu or gpu");
    settings.devices[i].type = types[i] == "gpu" ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
  }

  const std::string skip = variable("PACED_SKIP");
  if (!skip.empty() && skip != "0" && skip != "1") refuse("PACED_SKIP", "0 or 1");
  settings.skip_kernels = skip == "1";

  if (const std::string bytes = variable("PACED_MEMORY"); !bytes.empty()) {
    settings.memory = static_cast<cl_ulong>(amount("PACED_MEMORY", bytes));
  }
  return settings;
}

}  // namespace vcl::paced
