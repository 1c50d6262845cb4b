// The one list of settings, from which parsing, variable names, help and the manual follow.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "vcl-wire/config/settings.hpp"

namespace vcl {

/// A value as somebody wrote it.
struct SettingInput {
  std::vector<std::string> items;  ///< one, unless it was an array
  std::string folder;              ///< where relative paths start
};

struct Setting {
  using Report = std::function<void(const std::string& cause)>;

  std::string name;
  std::string syntax;
  std::string help;

  /// Reports what is wrong with the input and stores the rest. Returns whether it stored anything.
  std::function<bool(Settings&, const SettingInput&, const Report&)> assign;
  std::function<std::string(const Settings&)> show;

  /// "VCL_" and the name in capitals.
  std::string variable() const;
};

std::span<const Setting> setting_list();

}  // namespace vcl
