// A call that works, and the changes to its arguments that must each give a certain error.
//
//   Call(ledger, ENTRY(clCreateBuffer), {{"context", context}, {"flags", 0}, {"size", 4}, {"host",
//   nullptr}})
//       .gives(CL_INVALID_BUFFER_SIZE, {{"size", 0}});
//
// What all calls have in common is checked without being asked for: null handles and handles of
// another kind, bad wait lists, and unknown names and short buffers in queries.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/support/opencl.hpp"

#define ENTRY(function) ::vcl::test::Entry(#function, function)

namespace vcl::test {

/// Every argument of the API is an integer or a pointer.
struct Argument {
  template <class T>
  Argument(const char* label, const T& value) : name(label) {
    if constexpr (requires { value.get(); }) {
      bits = reinterpret_cast<std::uintptr_t>(value.get());
    } else if constexpr (std::is_integral_v<T>) {
      bits = static_cast<std::uintptr_t>(value);
    } else {
      bits = reinterpret_cast<std::uintptr_t>(static_cast<std::decay_t<const T>>(value));
    }
  }

  const char* name;
  std::uintptr_t bits;
};

using Arguments = std::initializer_list<Argument>;

/// An entry point, callable with plain words.
struct Entry {
  template <class Result, class... Parameters>
  Entry(const char* label, Result (*function)(Parameters...))
      : name(label),
        handle_errors{handle_error<Parameters>()...},
        has_errcode(!std::is_same_v<Result, cl_int>) {
    invoke = [function](const std::uintptr_t* words) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return finish(function(from_word<Parameters>(words[I])...));
      }(std::index_sequence_for<Parameters...>());
    };
  }

  std::string name;
  std::vector<cl_int> handle_errors;  ///< for each parameter: the code for a bad handle, or 0
  bool has_errcode;
  /// Returns the call's code, or else whether it made something, which it releases.
  std::function<cl_int(const std::uintptr_t*)> invoke;

 private:
  template <class T>
  static constexpr cl_int handle_error() {
    if (std::is_same_v<T, cl_device_id>) return CL_INVALID_DEVICE;
    if (std::is_same_v<T, cl_context>) return CL_INVALID_CONTEXT;
    if (std::is_same_v<T, cl_command_queue>) return CL_INVALID_COMMAND_QUEUE;
    if (std::is_same_v<T, cl_mem>) return CL_INVALID_MEM_OBJECT;
    if (std::is_same_v<T, cl_sampler>) return CL_INVALID_SAMPLER;
    if (std::is_same_v<T, cl_program>) return CL_INVALID_PROGRAM;
    if (std::is_same_v<T, cl_kernel>) return CL_INVALID_KERNEL;
    if (std::is_same_v<T, cl_event>) return CL_INVALID_EVENT;
    if (std::is_same_v<T, cl_platform_id>) return CL_INVALID_PLATFORM;
    return 0;
  }

  template <class T>
  static T from_word(std::uintptr_t word) {
    if constexpr (std::is_pointer_v<T>) return reinterpret_cast<T>(word);
    if constexpr (!std::is_pointer_v<T>) return static_cast<T>(word);
  }

  static cl_int finish(cl_int code) { return code; }
  static cl_int finish(void* mapping) { return mapping != nullptr ? 1 : 0; }
  template <class Object>
  static cl_int finish(Object* made) {
    return own(made).get() != nullptr ? 1 : 0;
  }
};

/// What the calls of one test share.
struct Ledger {
  cl_event event;  ///< complete
  cl_event failed_event;
  cl_event foreign_event;  ///< of another context
  cl_mem buffer;
  bool isolate;  ///< make each bad call in a forked child, since a driver may crash

  std::map<std::string, std::set<std::string>> provoked;  ///< by function, the names of codes
  std::vector<std::string> deviations;
};

class Call {
 public:
  /// `arguments` stops short of a wait list and its event, a query's result, and `errcode_ret`.
  /// A call for an absent feature has an `outcome` other than success.
  Call(Ledger& ledger, Entry entry, Arguments arguments, cl_int outcome = CL_SUCCESS);

  Call& gives(cl_int code, Arguments changes);

 private:
  void expect(cl_int code, const std::vector<Argument>& changes);
  cl_int attempt(std::vector<Argument> arguments) const;
  cl_int attempt_in_child(const std::vector<Argument>& arguments) const;
  bool has(std::string_view name) const;
  void try_bad_handles();
  void try_bad_wait_lists();
  void try_bad_queries();

  Ledger& ledger_;
  Entry entry_;
  std::vector<Argument> arguments_;
  std::vector<char> answer_ = std::vector<char>(4096);
};

}  // namespace vcl::test
