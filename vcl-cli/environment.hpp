// The environments that `vcl` gives its children.
#pragma once

#include "common/process/child.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl::cli {

using process::our_environment;
using process::Variables;

/// Ours, changed so that the ICD loader finds `library` and nothing else.
Variables command_environment(const std::string& library);

/// With a variable for each of `settings` but the nodes, and no file or other variable of VCL's.
Variables with_settings(Variables variables, const Settings& settings);

/// Ours, with the loader's variables as they were before any `vcl run`, so that the native drivers
/// are found, and with the settings spelt out, so that no daemon repeats a warning about them.
/// Such a daemon keeps its usage record in memory.
Variables daemon_environment(const LoadedSettings& settings);

}  // namespace vcl::cli
