#include "tests/support/paced/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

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

}  // namespace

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

  std::vector<std::string> types = words("PACED_TYPE");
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
