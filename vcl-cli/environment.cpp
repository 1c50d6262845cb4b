#include "vcl-cli/environment.hpp"

#include <array>

#include "common/text.hpp"
#include "vcl-wire/config/settings_list.hpp"

namespace vcl::cli {
namespace {

constexpr std::array loader_variables{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES",
                                      "OCL_ICD_DEFAULT_PLATFORM"};

/// Where a loader variable's first value is kept for a nested `vcl run`. Empty: it had none.
std::string saved_name(const std::string& variable) { return "VCL_SAVED_" + variable; }

}  // namespace

Variables command_environment(const std::string& library) {
  Variables variables = our_environment();
  for (const char* name : loader_variables) {
    variables.try_emplace(saved_name(name), variables[name]);
    variables.erase(name);
  }
  // ocl-icd takes a library in the first variable. The Khronos loader finds no folder of vendors
  // there, and takes the library from the second. So neither needs an .icd file, which would
  // have to be written somewhere for an install that has been moved.
  variables["OCL_ICD_VENDORS"] = library;
  variables["OCL_ICD_FILENAMES"] = library;
  return variables;
}

Variables with_settings(Variables variables, const Settings& settings) {
  std::erase_if(variables,
                [](const auto& entry) { return text::upper(entry.first).starts_with("VCL_"); });
  for (const Setting& setting : setting_list()) {
    variables[setting.variable()] = setting.show(settings);
  }
  variables.erase("VCL_NODES");  // it may be too long for a variable
  variables["VCL_SETTINGS_FILE"] = "/dev/null";
  return variables;
}

Variables daemon_environment(const LoadedSettings& settings) {
  Variables variables = our_environment();
  for (const char* name : loader_variables) {
    const auto saved = variables.find(saved_name(name));
    if (saved == variables.end()) continue;
    variables.erase(name);
    if (!saved->second.empty()) variables[name] = saved->second;
  }
  Settings values = settings.values;
  values.usage_size = 0;
  return with_settings(std::move(variables), values);
}

}  // namespace vcl::cli
