#include "tests/conformance/fixture.hpp"

#include <cstdlib>

namespace vcl::test {

namespace {

std::string_view native_switch() {
  const char* value = std::getenv("VCL_TEST_NATIVE");
  return value != nullptr ? value : "";
}

}  // namespace

Platform::Platform() {
  NodeSpec node{
      .drivers = {GetParam() == "pocl" ? pocl() : oclgrind()},
      .environment = {{"POCL_DEVICES", "pthread pthread"}, {"POCL_MAX_PTHREAD_COUNT", "4"}}};
  if (is_gpu()) {
    node =
        gpu_node({{"PACED_NS_PER_ITEM", "0,0"},
                  {"PACED_GPU", GetParam()},
                  {"PACED_QUIRKS", GetParam() == "amd" ? "all" : "all -version_2 -silent_failures"},
                  {"POCL_MAX_PTHREAD_COUNT", "4"},
                  {"PACED_CONTROL", control.path()}});
  }
  if (native()) {
    export_environment(merged(driver_environment(node.drivers, files), node.environment));
    return;
  }
  if (can_hide_folders()) node.hidden_folders = {files.path()};
  export_environment(cluster.emplace(ClusterSpec{.nodes = {node}}).client_environment());
}

bool Platform::native() {
  return !is_gpu() && (native_switch() == "1" || native_switch() == "all");
}

bool Platform::avoids_faults_of(std::string_view driver) const {
  return native_switch() == "1" && GetParam() == driver;
}

Kernel Conformance::kernel_from(const std::string& source, const std::string& options) const {
  return make_kernel(build_program(context, source, options), "k");
}

cl_int Conformance::report_of(cl_program program) const {
  const Kernel kernel = make_kernel(program, "report");
  const Memory out = make_buffer(context, Ints{-1});
  set_args(kernel, out);
  launch(queue, kernel, {1});
  return read<cl_int>(queue, out).at(0);
}

}  // namespace vcl::test
