#include "vcl-icd/objects/context.hpp"

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/merge/merged_context.hpp"
#include "vcl-icd/migration/supervisor.hpp"
#include "vcl-icd/objects/platform.hpp"

namespace vcl::icd {
namespace {

using ContextCallback = void(CL_CALLBACK*)(const char*, const void*, std::size_t, void*);

std::vector<cl_context_properties> read_context_properties(const cl_context_properties* list) {
  return read_properties(list, CL_INVALID_PROPERTY, [](auto name, cl_context_properties value) {
    if (name == CL_CONTEXT_PLATFORM) {
      Platform::from(reinterpret_cast<cl_platform_id>(value));  // NOLINT(*-int-to-ptr)
    } else {
      require((name == CL_CONTEXT_INTEROP_USER_SYNC || name == CL_CONTEXT_PINNED_VCL) &&
                  (value == CL_TRUE || value == CL_FALSE),
              CL_INVALID_PROPERTY);
    }
  });
}

Context::Notify notifier(ContextCallback callback, void* user_data) {
  require(callback != nullptr || user_data == nullptr, CL_INVALID_VALUE);
  if (callback == nullptr) return nullptr;
  return [=](const char* text) { callback(text, nullptr, 0, user_data); };
}

cl_context open_context(const DeviceList& devices, const std::function<Context&()>& open) {
  Context& context = merge::open_context(devices, open);
  migration::supervise(context);
  return context.handle();
}

cl_context create_context(const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* handles, ContextCallback callback, void* user_data) {
  auto given = read_context_properties(properties);
  Context::Notify notify = notifier(callback, user_data);
  const DeviceList devices = distinct_devices(required_list(count, handles));
  return open_context(devices, [&]() -> Context& {
    return Context::open(devices, std::move(given), std::move(notify));
  });
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type,
                                    ContextCallback callback, void* user_data) {
  auto given = read_context_properties(properties);
  Context::Notify notify = notifier(callback, user_data);
  const auto named = std::ranges::find(given, CL_CONTEXT_PLATFORM);
  // NOLINTNEXTLINE(*-int-to-ptr)
  auto* platform = named != given.end() ? reinterpret_cast<cl_platform_id>(named[1]) : nullptr;
  const DeviceList devices = Platform::from_or_default(platform).devices(type);
  return open_context(devices, [&]() -> Context& {
    return Context::open_best(devices, std::move(given), std::move(notify));
  });
}

Info get_context_info(cl_context handle, cl_context_info name) {
  const Context& context = Context::from(handle);
  switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return context.references();
    case CL_CONTEXT_NUM_DEVICES:
      return static_cast<cl_uint>(context.devices().size());
    case CL_CONTEXT_DEVICES:
      return handles_of(context.devices());
    case CL_CONTEXT_PROPERTIES:
      return context.properties();
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

}  // namespace

void add_context_calls(cl_icd_dispatch& table) {
  table.clCreateContext = entry<create_context>;
  table.clCreateContextFromType = entry<create_context_from_type>;
  table.clRetainContext = entry<retain<Context>>;
  table.clReleaseContext = entry<release<Context>>;
  table.clGetContextInfo = entry<get_context_info>;
  table.clSetContextDestructorCallback = entry<&set_destructor<Context>>;
}

}  // namespace vcl::icd
