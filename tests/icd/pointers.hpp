#pragma once

#include <CL/cl_ext.h>

#include "tests/icd/rig.hpp"

/// An extension function, with the type that the headers give it.
#define EXTENSION(name) ::vcl::test::extension<name##_fn>(#name)

namespace vcl::test {

enum class PointerKind : std::uint8_t { coarse, fine, host, device, shared };

/// Null if it is refused. `device` counts only for the last two kinds.
template <class T>
T* try_allocate(cl_context context, cl_device_id device, PointerKind kind, std::size_t count) {
  const std::size_t size = count * sizeof(T);
  void* memory = nullptr;
  if (kind == PointerKind::coarse) memory = clSVMAlloc(context, 0, size, 0);
  if (kind == PointerKind::fine)
    memory = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0);
  if (kind == PointerKind::host)
    memory = EXTENSION(clHostMemAllocINTEL)(context, nullptr, size, 0, nullptr);
  if (kind == PointerKind::device)
    memory = EXTENSION(clDeviceMemAllocINTEL)(context, device, nullptr, size, 0, nullptr);
  if (kind == PointerKind::shared)
    memory = EXTENSION(clSharedMemAllocINTEL)(context, device, nullptr, size, 0, nullptr);
  return static_cast<T*>(memory);
}

/// As `set_args`, where an argument may also be a pointer into an allocation.
template <class... Args>
void set_pointer_args(cl_kernel kernel, const Args&... args) {
  cl_uint index = 0;
  const auto set = [&]<class Arg>(const Arg& arg) {
    if constexpr (std::is_pointer_v<Arg>) {
      ok(clSetKernelArgSVMPointer(kernel, index++, arg));
    } else {
      ok(clSetKernelArg(kernel, index++, sizeof(Arg), &arg));
    }
  };
  (set(args), ...);
}

inline void list_pointers(cl_kernel kernel, const std::vector<const void*>& pointers) {
  ok(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, pointers.size() * sizeof(void*),
                         static_cast<const void*>(pointers.data())));
}

}  // namespace vcl::test
