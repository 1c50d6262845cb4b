// The parts of `vcl doctor` that run programs.
#pragma once

#include "vcl-cli/doctor/findings.hpp"
#include "vcl-cli/survey.hpp"

namespace vcl::cli {

using Patience = std::chrono::milliseconds;

/// Whether programs here find VCL. `nodes` answer, and may be none. Returns whether there is a
/// loader.
bool check_loader_and_icd(Findings& findings, const std::vector<NodeReport>& nodes,
                          const Settings& values, Patience patience);

/// `nodes` answer and have devices. This uses the library beside `vcl`, so it needs no ICD file.
void check_devices_and_paths(Findings& findings, const std::vector<NodeReport>& nodes,
                             const Settings& values, Patience patience);

/// As VCL_NODES takes it.
inline std::string node_list_of(const std::vector<NodeReport>& nodes) {
  return text::join(nodes, ",", &NodeReport::name);
}

}  // namespace vcl::cli
