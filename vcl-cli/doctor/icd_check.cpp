#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-cli/doctor/checks.hpp"
#include "vcl-cli/doctor/exercises.hpp"
#include "vcl-cli/doctor/probe.hpp"
#include "vcl-cli/own_files.hpp"
#include "vcl-wire/config/icd_files.hpp"

namespace vcl::cli {
namespace {

namespace fs = std::filesystem;

std::optional<Registration> find_registration(const Variables& environment) {
  const std::vector<Registration> all = registered_drivers(environment);
  const auto found = std::ranges::find_if(all, &Registration::is_vcl);
  return found != all.end() ? std::optional(*found) : std::nullopt;
}

std::string registering_remedy(const std::string& file) {
  std::string library = "libvcl.so.1";
  try {
    library = own_library();
  } catch (const std::exception& error) {
    return error.what();
  }
  return fmt::format(
      "start programs with 'vcl run -- COMMAND', or register VCL: echo {} | sudo tee {}",
      text::shell_word(library), text::shell_word(file));
}

/// Why the loader does not take a library that is registered.
std::string obstacle_to(const Registration& registration, const Variables& environment,
                        Patience patience) {
  if (registration.library.empty()) return "it cannot be read";
  const auto load = [&] {
    if (::dlopen(registration.library.c_str(), RTLD_NOW) == nullptr)
      Probe::report("failure", ::dlerror());
  };
  return Probe(environment, load).finish(patience).failure;
}

void check_registration(Findings& findings, const Variables& environment, bool asked,
                        Patience patience) {
  const std::string place = vendors_place(environment);
  const auto registration = find_registration(environment);
  if (!registration) {
    std::error_code ignored;
    const bool folder = fs::is_directory(place, ignored) || !fs::path(place).has_extension();
    return findings.fail(
        "ICD",
        fmt::format("no ICD file in {} names VCL's library, so programs do not see VCL", place),
        folder ? registering_remedy(fs::path(place) / "vcl.icd")
               : "unset OCL_ICD_VENDORS, or start programs with 'vcl run -- COMMAND'");
  }
  const std::string obstacle = obstacle_to(*registration, environment, patience);
  if (obstacle.empty() && !asked) {
    return Findings::ok("ICD",
                        fmt::format("{} names {}", registration->place, registration->library));
  }
  findings.fail(
      "ICD",
      fmt::format("the loader does not take VCL from {}: {}", registration->place,
                  obstacle.empty() ? "it may have stray spaces or a Windows line end" : obstacle),
      registration->place.ends_with(".icd") ? registering_remedy(registration->place)
                                            : "unset OCL_ICD_VENDORS, or mend its path");
}

}  // namespace

bool check_loader_and_icd(Findings& findings, const std::vector<NodeReport>& nodes,
                          const Settings& values, Patience patience) {
  // VCL offers no platform when it has no node, so then only the files can be checked.
  const bool ask = !nodes.empty();
  Variables environment = with_settings(our_environment(), values);
  environment["VCL_NODES"] = node_list_of(nodes);
  const Probe::Result seen = Probe(environment, [&] { exercise_loader(ask); }).finish(patience);
  if (seen.fact("loader").empty()) {
    findings.fail("loader", "there is no OpenCL loader: " + seen.fact("no-loader") + seen.failure,
                  "install one, such as the package ocl-icd-libopencl1");
    return false;
  }
  Findings::ok("loader", seen.fact("loader"));

  const std::string version = seen.fact("version");
  if (!seen.failure.empty()) {
    findings.fail("ICD", "listing this machine's platforms failed: " + seen.failure,
                  fmt::format("find the driver in {} that 'clinfo -l' fails on, and remove it; "
                              "'vcl run -- COMMAND' loads no other driver",
                              vendors_place(environment)));
  } else if (version.empty()) {
    check_registration(findings, environment, ask, patience);
  } else if (!version.ends_with(" " VCL_CLI_VERSION)) {
    findings.warn("ICD",
                  fmt::format("programs get '{}', and this is vcl " VCL_CLI_VERSION, version),
                  fmt::format("remove the other VCL from {}", vendors_place(environment)));
  } else {
    Findings::ok("ICD", "programs see the platform " + version);
  }

  const auto has_devices = [](const NodeReport& node) { return !node.status.devices.empty(); };
  if (seen.fact("devices") == "0" && std::ranges::any_of(nodes, has_devices)) {
    findings.fail("settings", "programs see none of the nodes' devices",
                  "loosen the device_* settings; 'vcl config' shows where each comes from");
  }
  return true;
}

}  // namespace vcl::cli
