// What the parts of the discrete GPU ask of each other. Everything here is thread-safe.
#pragma once

#include <functional>
#include <memory>

#include "tests/support/paced/driver.hpp"

namespace vcl::paced {

struct Use {
  cl_mem object;
  bool writes;
};

// ---- memory.cpp ----

struct Placement {
  cl_mem root;  ///< the object itself, unless it is a sub-buffer or an image over a buffer
  std::size_t offset;
};
/// Nothing for what is no living memory object.
std::optional<Placement> placement_of(cl_mem object);
/// Takes the device's memory for it, unless that has been done. Returns whether there was room.
bool commit(cl_mem object, cl_command_queue queue);
/// Counts memory that belongs to no object. Returns whether there was room.
bool reserve(std::size_t device, std::int64_t bytes);
cl_ulong free_memory(std::size_t device);
bool is_pinned(const void* address);

// ---- svm.cpp ----

/// Nothing for an address in no allocation.
std::optional<std::size_t> offset_in_svm(const void* address);
/// For an argument that is set to something else, and for a kernel that has gone.
void forget_pointer(cl_kernel kernel, cl_uint index);
void forget_pointers(cl_kernel kernel);
/// Whether the kernel has a pointer to freed memory, or could come by one that it was not told of.
bool would_fault(cl_kernel kernel);

// ---- launches.cpp ----

/// Holds up `work`'s queue for that long on a copy engine. Takes over `work`, and returns the event
/// that stands for it. `follows` is that of the copy before it, if it waits for nothing else.
cl_event pace_copy(cl_command_queue queue, cl_event work, bool upload, double nanoseconds,
                   cl_event follows);

// ---- commands.cpp ----

struct Command {
  cl_command_queue queue;
  const char* kind;  ///< "write", "read", "kernel" or "other"
  std::vector<Use> uses;
  cl_uint waits;
  const cl_event* wait_list;
  cl_event* event;
  bool blocking = false;
  std::optional<double> copy_nanoseconds;
};

/// The one path of every command. `enqueue(event)` gives it to PoCL, and must not block.
cl_int submit(const Command& command, const std::function<cl_int(cl_event*)>& enqueue);

}  // namespace vcl::paced
