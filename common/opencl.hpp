// What both the daemon and MGL need on top of a driver's OpenCL.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vcl {

/// The code's name in the OpenCL headers.
std::string status_name(cl_int status);

// ---- The clGet* calls, which return their answers through pointers ----

/// The values from `list(arguments..., room, values, count)`. Empty if the call fails.
template <class T, class List, class... Arguments>
std::vector<T> query_list(List list, Arguments... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<T> values(count);
  if (list(arguments..., count, values.data(), nullptr) != CL_SUCCESS) return {};
  return values;
}

/// No value if the driver does not answer.
template <class Get, class... Arguments>
std::optional<std::string> query_bytes(Get get, Arguments... arguments) {
  std::size_t size = 0;
  if (get(arguments..., 0, nullptr, &size) != CL_SUCCESS) return std::nullopt;
  std::string bytes(size, '\0');
  if (size > 0 && get(arguments..., size, bytes.data(), nullptr) != CL_SUCCESS) return std::nullopt;
  return bytes;
}

/// Zero, or empty text, if the driver does not answer.
template <class T>
T query(auto get, auto... arguments) {
  if constexpr (std::is_same_v<T, std::string>) {
    const std::string bytes = query_bytes(get, arguments...).value_or("");
    return bytes.substr(0, bytes.find('\0'));
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    return get(arguments..., sizeof value, &value, nullptr) == CL_SUCCESS ? value : T{};
  }
}

/// A command's execution status. One that the driver cannot tell counts as a failure.
inline cl_int status_of(cl_event event) {
  cl_int status = CL_QUEUED;
  const cl_int asked =
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return asked == CL_SUCCESS ? status : asked;
}

/// `flag`, unless it is 0, is a property that is set to CL_TRUE.
inline cl_context create_context(std::span<const cl_device_id> devices, cl_int* status,
                                 cl_context_properties flag = 0) {
  auto* const platform = query<cl_platform_id>(clGetDeviceInfo, devices[0], CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 5> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), flag, CL_TRUE, 0};
  return clCreateContext(properties.data(), static_cast<cl_uint>(devices.size()), devices.data(),
                         nullptr, nullptr, status);
}

// ---- The types of kernels' parameters ----

struct ScalarType {
  std::string_view name;
  std::uint64_t size;
  std::string_view extension;  ///< That a device needs for it, if any.
};

inline constexpr auto scalar_types = std::to_array<ScalarType>({{"char", 1},
                                                                {"uchar", 1},
                                                                {"short", 2},
                                                                {"ushort", 2},
                                                                {"int", 4},
                                                                {"uint", 4},
                                                                {"long", 8},
                                                                {"ulong", 8},
                                                                {"half", 2, "cl_khr_fp16"},
                                                                {"float", 4},
                                                                {"double", 8, "cl_khr_fp64"}});

struct BuiltInType {
  [[nodiscard]] std::uint64_t size() const { return scalar != nullptr ? scalar->size * width : 0; }

  const ScalarType* scalar = nullptr;  ///< Null for a type that OpenCL C does not define.
  std::uint64_t width = 1;             ///< How many of those it has room for.
};

/// Reads names such as "uint", "unsigned int" and "float4".
BuiltInType built_in_type(std::string_view name);

/// Drivers give only the name of a typedef or a struct, and some take any bytes for it. A *probe*
/// is OpenCL C to put after the program's, which makes the compiler tell more of one such type.
std::string probe_source(std::string_view type, std::size_t number);

struct ProbedType {
  std::uint64_t size;
  std::uint64_t alignment;
  bool is_sampler;
  const ScalarType* scalar;  ///< The one that it is another name for, if any.
};

/// From a program that was built with that probe.
inline std::optional<ProbedType> read_probe(cl_program program, cl_device_id device,
                                            std::size_t number) {
  const std::string name = "vcl_probe_" + std::to_string(number);
  cl_kernel kernel = clCreateKernel(program, name.c_str(), nullptr);
  if (kernel == nullptr) return std::nullopt;
  const auto [size, which, alignment] = query<std::array<std::size_t, 3>>(
      clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  clReleaseKernel(kernel);
  const bool is_scalar = which >= 3 && which - 3 < scalar_types.size();
  return ProbedType{size, alignment, which == 2, is_scalar ? &scalar_types[which - 3] : nullptr};
}

}  // namespace vcl
