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

 private:
  Driver();
};

/// Answers a clGet*Info call with `bytes` bytes.
cl_int answer(const void* value, std::size_t bytes, std::size_t room, void* out, std::size_t* size);

// Each replaces one family of entries.
void describe_devices(cl_icd_dispatch& table);
void limit_memory(cl_icd_dispatch& table);
void pace_launches(cl_icd_dispatch& table);

}  // namespace vcl::paced
