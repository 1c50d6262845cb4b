#pragma once

#include <nlohmann/json.hpp>

#include "tests/icd/rig.hpp"
#include "tests/support/sensors.hpp"

namespace vcl::test {

using nlohmann::json;
using testing::Not;

/// All that a terminal, JSON, a shell or Prometheus would take for something else.
inline const std::string hostile_name =
    "a\"b'c\\d\ne\x1b[31mf\x07g\xc2\x9bh\xe2\x80\xaei\xffj{}$(k)\xe6\x97\xa5";

inline const Environment leasing{{"VCL_LEASE", "true"}};

inline Command vcl_command(const Cluster& cluster, std::vector<std::string> arguments,
                           const Environment& changes = {}) {
  arguments.insert(arguments.begin(), build_path("bin/vcl"));
  return {arguments, cluster.client_environment(changes)};
}

inline std::string name_of(Cluster& cluster, std::size_t node) {
  return to_string(cluster.node(node).client_endpoint());
}

/// What `vcl status --json` says of one node.
inline json node_status(const Cluster& cluster, std::size_t node = 0) {
  return json::parse(run(vcl_command(cluster, {"status", "--json"})).out).at("nodes").at(node);
}

/// See client.cpp.
inline Command kernels(const Cluster& cluster, int ahead, int items, int count,
                       const Environment& changes = {}) {
  return {{build_path("tests/bin/nodes-client"), std::to_string(ahead), std::to_string(items),
           std::to_string(count)},
          cluster.client_environment(changes)};
}

inline cl_node_state_vcl state_of(cl_device_id device) {
  return info<cl_node_state_vcl>(clGetDeviceInfo, device, CL_DEVICE_NODE_STATE_VCL);
}

[[nodiscard]] inline bool comes_to(cl_device_id device, cl_node_flags_vcl flags) {
  return eventually([&] { return state_of(device).flags == flags; });
}

}  // namespace vcl::test
