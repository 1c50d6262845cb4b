// The dispatch table, and all that the library exports.
#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/core/platform.hpp"

namespace vcl::icd {
namespace {

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

/// Runs after the program's static destructors.
[[gnu::destructor]] void at_exit() {
  runtime().say_farewell();
  Platform::print_statistics();
}

}  // namespace

cl_int status_of_exception() noexcept {
  const Outcome outcome = attempt([] { throw; });
  log::debug("a call fails with {}: {}", status_name(outcome.status), outcome.cause);
  return outcome.status;
}

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch slots{};
    for (const auto add :
         {add_buffer_calls, add_context_calls, add_device_calls, add_event_calls, add_image_calls,
          add_kernel_calls, add_launch_calls, add_map_calls, add_platform_calls, add_program_calls,
          add_queue_calls, add_sampler_calls, add_transfer_calls, add_unsupported_calls}) {
      add(slots);
    }
    return slots;
  }();
  return table;
}

void* extension_function(const char* name) {
  const cl_icd_dispatch& table = dispatch_table();
  const std::string_view wanted = name != nullptr ? name : "";
  for (const auto& [known, function] : std::initializer_list<std::pair<std::string_view, void*>>{
           {"clIcdGetPlatformIDsKHR", address_of(table.clGetPlatformIDs)},
           {"clGetPlatformInfo", address_of(table.clGetPlatformInfo)},
           {"clCreateCommandQueueWithPropertiesKHR",
            address_of(table.clCreateCommandQueueWithProperties)},
           {"clCreateProgramWithILKHR", address_of(table.clCreateProgramWithIL)},
           {"clGetKernelSubGroupInfoKHR", address_of(table.clGetKernelSubGroupInfo)},
           {"clSetKernelArgAccessVCL", set_kernel_arg_access_entry()},
       }) {
    if (known == wanted) return function;
  }
  return node_function(wanted);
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
