// The dispatch table, and all that the library exports.
#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/executor/spans.hpp"
#include "vcl-icd/objects/platform.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {
namespace {

Extensions make_extensions() {
  const cl_icd_dispatch& table = dispatch_table();
  Extensions calls;
  calls.add("clIcdGetPlatformIDsKHR", table.clGetPlatformIDs);
  calls.add("clGetPlatformInfo", table.clGetPlatformInfo);
  calls.add("clCreateCommandQueueWithPropertiesKHR", table.clCreateCommandQueueWithProperties);
  calls.add("clCreateProgramWithILKHR", table.clCreateProgramWithIL);
  calls.add("clGetKernelSubGroupInfoKHR", table.clGetKernelSubGroupInfo);
  for (const auto add :
       {add_access_calls, add_command_buffer_calls, add_node_calls, add_sequence_calls,
        add_suggestion_calls, add_trace_calls, add_usm_calls, add_variable_calls}) {
    add(calls);
  }
  return calls;
}

/// Runs after the program's static destructors.
[[gnu::destructor]] void at_exit() {
  record_last_spans();
  trace::finish();
  runtime().say_farewell();
  Cluster::print_statistics();
}

}  // namespace

cl_int status_of_exception() noexcept {
  const Outcome outcome = outcome_of_exception();
  log::debug("a call fails with {}: {}", status_name(outcome.status), outcome.cause);
  return outcome.status;
}

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch slots{};
    for (const auto add :
         {add_buffer_calls, add_context_calls, add_copy_calls, add_device_calls, add_event_calls,
          add_image_calls, add_kernel_calls, add_launch_calls, add_map_calls, add_platform_calls,
          add_program_calls, add_queue_calls, add_sampler_calls, add_svm_calls, add_transfer_calls,
          add_unsupported_calls}) {
      add(slots);
    }
    if (Platform::is_offered()) trace::start();
    if (trace::enabled()) time_calls(slots);
    return slots;
  }();
  return table;
}

void* extension_function(const char* name) {
  static const Extensions* const calls = new Extensions(make_extensions());  // never destroyed
  return name != nullptr ? calls->find(name) : nullptr;
}

}  // namespace vcl::icd

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  return vcl::icd::extension_function(name);
}

[[gnu::visibility("default")]] cl_int clIcdGetPlatformIDsKHR(cl_uint room,
                                                             cl_platform_id* platforms,
                                                             cl_uint* count) {
  return vcl::icd::dispatch_table().clGetPlatformIDs(room, platforms, count);
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id platform,
                                                        cl_platform_info name, size_t room,
                                                        void* value, size_t* size) {
  return vcl::icd::dispatch_table().clGetPlatformInfo(platform, name, room, value, size);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
