// The paced device is PoCL with a few entries of its dispatch table replaced. Every object is
// PoCL's own, so all other calls reach PoCL untouched.
#pragma once

#include <CL/cl_icd.h>

#include <cstddef>
#include <vector>

#include "tests/support/paced/settings.hpp"
#include "tests/support/paced/timetable.hpp"

namespace vcl::paced {

/// Made once and never destroyed, since PoCL's threads outlive static destructors.
class Driver {
 public:
  /// Throws if the settings are bad or PoCL cannot be loaded.
  static Driver& get();

  /// The place of a device, or of its root device, in `devices` and in `settings.devices`.
  [[nodiscard]] std::size_t index_of(cl_device_id device) const;

  Settings settings = settings_from_environment();
  Timetable timetable{settings.node_file};
  cl_icd_dispatch pocl{};  // the table as it was
  cl_platform_id platform = nullptr;
  std::vector<cl_device_id> devices;
  std::set<std::size_t> absent;  // places in `devices`

 private:
  Driver();
};

/// Answers a clGet*Info call with `bytes` bytes.
cl_int answer(const void* value, std::size_t bytes, std::size_t room, void* out, std::size_t* size);

inline const cl_icd_dispatch& pocl() { return Driver::get().pocl; }
inline const Settings& settings() { return Driver::get().settings; }

template <class T, class Handle>
T query(cl_int (*get)(Handle, cl_uint, std::size_t, void*, std::size_t*), Handle of, cl_uint name) {
  T value{};
  get(of, name, sizeof(T), static_cast<void*>(&value), nullptr);  // NOLINT(*-sizeof-expression)
  return value;
}

inline std::size_t device_of(cl_command_queue queue) {
  return Driver::get().index_of(
      query<cl_device_id>(pocl().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
}

// Each replaces one family of entries. The last six are for a discrete GPU.
void describe_devices(cl_icd_dispatch& table);
void limit_memory(cl_icd_dispatch& table);
void pace_launches(cl_icd_dispatch& table);
void keep_device_memory(cl_icd_dispatch& table);
void keep_svm(cl_icd_dispatch& table);
void keep_queues(cl_icd_dispatch& table);
void keep_contexts(cl_icd_dispatch& table);
void run_transfers(cl_icd_dispatch& table);
void run_kernels(cl_icd_dispatch& table);

}  // namespace vcl::paced
