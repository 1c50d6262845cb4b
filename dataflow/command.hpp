// What the planner is asked to do, as plain values.
#pragma once

#include "dataflow/buffer.hpp"

namespace dataflow {

/// Memory that a command needs on its device. It is allocated if the device has none like it.
struct Use {
  /// All but the first say that the memory is *dedicated* to commands like this one. It is then
  /// filled when it is made, with zeros where nothing was written, and a launch may touch any byte.
  enum class Role : std::uint8_t {
    as_accessed,
    input,
    output,
    overwritten,  ///< An output whose layout's write segment need not be filled.
  };

  Buffer* buffer;
  Range window;                    ///< The bytes that it has, side by side, unless it has a layout.
  const Layout* layout = nullptr;  ///< Of one part of a partition.
  Role role = Role::as_accessed;
  /// Whatever its role, new memory gets the zeros, and only the bytes that commands access.
  bool is_lazy = false;
};

struct Access {
  std::size_t use;  ///< Its place in the command's list.
  Piece bytes;
  bool reads;   ///< They must be current before.
  bool writes;  ///< No other copy is current after.
};

/// Work for one device, on memory of its own: a kernel, one part of one, or a fill.
struct Compute {
  Device* device;
  std::size_t stage = 0;  ///< These two are the caller's, and are passed on to the Launch.
  std::size_t part = 0;
  boost::container::small_vector<Use, 4> uses;
  boost::container::small_vector<Access, 6> accesses;
};

/// A read, a write or a copy, between two boxes of one shape.
struct Copy {
  struct Side {
    Buffer* buffer = nullptr;  ///< Null for memory of the caller's on the host.
    Box box;
    Range window;  ///< As for a Use, should the buffer need memory on the device.
  };

  /// A target buffer is written there. For a write it may be null, which stands for the host.
  Device* device;
  Side from;
  Side to;
  bool divisible = true;  ///< Whether parts of it may come from different places.
};

}  // namespace dataflow
