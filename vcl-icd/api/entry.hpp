// Entry points are plain functions that check, delegate and return, and that throw ClError. The
// templates here give them OpenCL's signatures, under the runtime's lock.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>

#include "vcl-icd/objects/object.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {

/// Logs the exception in flight, and returns its code.
cl_int status_of_exception() noexcept;

template <class Body>
cl_int guarded(Body body) noexcept {
  try {
    const Runtime::Lock lock;
    body();
    return CL_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

/// The answer to an info query. Its type must be the one that the spec names.
class Info {
 public:
  // NOLINTBEGIN(google-explicit-constructor, hicpp-explicit-conversions)
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool> && !std::is_array_v<T>)
  Info(const T& value) : bytes_(bytes_of(value)) {}

  template <class T>
  Info(std::span<const T> values)
      : bytes_(values.empty() ? "" : reinterpret_cast<const char*>(values.data()),
               values.size_bytes()) {}

  template <class T>
  Info(const std::vector<T>& values) : Info(std::span<const T>(values)) {}

  Info(const std::string& text) : bytes_(text + '\0') {}
  Info(const char* text) : Info(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor, hicpp-explicit-conversions)

  static Info bytes(std::span<const char> bytes) { return bytes; }

  void write(std::size_t room, void* value, std::size_t* size) const {
    require(value == nullptr || room >= bytes_.size(), CL_INVALID_VALUE);
    if (value != nullptr) bytes_.copy(static_cast<char*>(value), bytes_.size());
    if (size != nullptr) *size = bytes_.size();
  }

 private:
  std::string bytes_;
};

template <auto Function, class Signature = decltype(Function)>
struct Entry;

template <auto Function, class... Arguments>
struct Entry<Function, void (*)(Arguments...)> {
  static cl_int CL_API_CALL call(Arguments... arguments) noexcept {
    return guarded([&] { Function(arguments...); });
  }
};

template <auto Function, class... Arguments>
struct Entry<Function, Info (*)(Arguments...)> {
  static cl_int CL_API_CALL call(Arguments... arguments, std::size_t room, void* value,
                                 std::size_t* size) noexcept {
    return guarded([&] { Function(arguments...).write(room, value, size); });
  }
};

template <auto Function, class Made, class... Arguments>
struct Entry<Function, Made* (*)(Arguments...)> {
  static Made* CL_API_CALL call(Arguments... arguments, cl_int* errcode_ret) noexcept {
    Made* made = nullptr;
    const cl_int status = guarded([&] { made = Function(arguments...); });
    if (errcode_ret != nullptr) *errcode_ret = status;
    return made;
  }
};

/// A function that returns nothing gives a status; one that returns Info gets a query's last three
/// parameters; one that returns a handle gets `errcode_ret`.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::call;

// What a forked child inherits it cannot use, but its destructors may let go of it.

template <class T>
void retain(typename T::Handle handle) {
  T* object = T::find(handle);
  require(object != nullptr, T::invalid);
  object->retain();
}

template <class T>
void release(typename T::Handle handle) {
  T* object = T::find(handle);
  require(object != nullptr, T::invalid);
  if (!object->inherited()) object->release();
}

template <class T, class Handle = typename T::Handle>
void set_destructor(Handle handle, void(CL_CALLBACK* callback)(Handle, void*), void* user_data) {
  T& object = T::from(handle);
  require(callback != nullptr, CL_INVALID_VALUE);
  object.on_destruction([=] { callback(handle, user_data); });
}

/// A count and a pointer, of which neither or both are given.
template <class T>
std::span<const T> optional_list(cl_uint count, const T* items,
                                 cl_int otherwise = CL_INVALID_VALUE) {
  require((count == 0) == (items == nullptr), otherwise);
  return {items, count};
}

template <class T>
std::span<const T> required_list(cl_uint count, const T* items) {
  require(count > 0 && items != nullptr, CL_INVALID_VALUE);
  return {items, count};
}

/// Gives the program as many of `items` as it has room for, and their number.
template <class T>
void give_list(const std::vector<T>& items, cl_uint room, T* list, cl_uint* count) {
  if (list != nullptr) std::copy_n(items.begin(), std::min<std::size_t>(room, items.size()), list);
  if (count != nullptr) *count = static_cast<cl_uint>(items.size());
}

/// Calls `take(name, value)` for each pair of a property list, and returns the list with its end.
/// A name that stands twice gives `repeated`.
template <class T, class Take>
std::vector<T> read_properties(const T* list, cl_int repeated, Take take) {
  if (list == nullptr) return {};
  std::vector<T> copy;
  for (; list[0] != 0; list += 2) {
    for (std::size_t i = 0; i < copy.size(); i += 2) require(copy[i] != list[0], repeated);
    take(list[0], list[1]);
    copy.insert(copy.end(), list, list + 2);
  }
  copy.push_back(0);
  return copy;
}

// Each family of entry points fills in its own slots.
void add_buffer_calls(cl_icd_dispatch& table);
void add_context_calls(cl_icd_dispatch& table);
void add_copy_calls(cl_icd_dispatch& table);
void add_device_calls(cl_icd_dispatch& table);
void add_event_calls(cl_icd_dispatch& table);
void add_image_calls(cl_icd_dispatch& table);
void add_kernel_calls(cl_icd_dispatch& table);
void add_launch_calls(cl_icd_dispatch& table);
void add_map_calls(cl_icd_dispatch& table);
void add_platform_calls(cl_icd_dispatch& table);
void add_program_calls(cl_icd_dispatch& table);
void add_queue_calls(cl_icd_dispatch& table);
void add_sampler_calls(cl_icd_dispatch& table);
void add_svm_calls(cl_icd_dispatch& table);
void add_transfer_calls(cl_icd_dispatch& table);
void add_unsupported_calls(cl_icd_dispatch& table);

/// Makes the table's calls show in a trace.
void time_calls(cl_icd_dispatch& table);

/// The functions that programs look up by name.
class Extensions {
 public:
  /// Naming the type that a header declares has the compiler check the function against it.
  template <class Function>
  void add(std::string_view name, Function function) {
    functions_.emplace(name, reinterpret_cast<void*>(function));
  }

  /// Null for a name that is not known.
  [[nodiscard]] void* find(std::string_view name) const {
    const auto found = functions_.find(name);
    return found != functions_.end() ? found->second : nullptr;
  }

 private:
  std::map<std::string_view, void*> functions_;
};

void add_access_calls(Extensions& calls);
void add_command_buffer_calls(Extensions& calls);
void add_node_calls(Extensions& calls);
void add_sequence_calls(Extensions& calls);
void add_suggestion_calls(Extensions& calls);
void add_trace_calls(Extensions& calls);
void add_usm_calls(Extensions& calls);
void add_variable_calls(Extensions& calls);

void* extension_function(const char* name);

}  // namespace vcl::icd
