#pragma once

#include <cstdint>
#include <string>

namespace vcl::trace {

/// A task of a library above the platform; 0 is none.
using TaskId = std::uint64_t;

/// Something that a node did, in nanoseconds of the client's steady clock.
struct Span {
  enum class Kind : std::uint8_t { device, transfer, migration };

  Kind kind{};
  std::string node;   ///< for a transfer, its receiver; empty for the client
  std::string track;  ///< the device, or the sender
  std::string name;
  std::uint64_t bytes = 0;
  TaskId task = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool failed = false;
};

/// How the merged device ran one launch, and the bytes that it moved for that.
struct Sharing {
  std::string kernel;
  std::string how;
  std::uint64_t from_client = 0;
  std::uint64_t between_nodes = 0;
};

}  // namespace vcl::trace
