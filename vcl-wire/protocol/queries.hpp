// OpenCL's clGet* calls, which return their answers through pointers.
#pragma once

#include <CL/cl.h>

#include <optional>
#include <string>
#include <vector>

namespace vcl {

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

/// Empty if the driver does not answer.
std::string query_text(auto... arguments) {
  const std::string bytes = query_bytes(arguments...).value_or("");
  return bytes.substr(0, bytes.find('\0'));
}

/// Zero if the driver does not answer.
template <class T, class Get, class... Arguments>
T query(Get get, Arguments... arguments) {
  T value{};
  return get(arguments..., sizeof value, &value, nullptr) == CL_SUCCESS ? value : T{};
}

}  // namespace vcl
