// Work for a device, checked and with its arguments as they were given. It can be planned at once
// or recorded.
#pragma once

#include "vcl-icd/core/memory.hpp"
#include "vcl-icd/core/program.hpp"

namespace vcl::icd {

/// A box of a memory object's store.
struct Portion {
  std::shared_ptr<Memory> memory;
  Box box;
};

struct Access {
  Store* store;  ///< of a memory object that its request holds
  Box box;
  bool reads;
  bool writes;
};

struct LaunchArgument {
  ArgumentValue value;
  std::shared_ptr<Memory> memory;  ///< if set, the value is a View of it, made when it is planned
};

/// One with a global size of 0 does nothing.
struct LaunchRequest {
  std::shared_ptr<Executable> executable;
  Launch launch;
  std::vector<LaunchArgument> arguments;
  std::vector<Access> accesses;

  [[nodiscard]] bool empty() const { return std::ranges::count(launch.global, 0U) > 0; }
};

struct CopyRequest {
  Portion from;
  Portion to;
};

/// Its box may be empty.
struct FillRequest {
  Portion to;
  std::string pattern;
};

struct FillImageRequest {
  Portion to;
  FillImage fill;  ///< all but its view
};

}  // namespace vcl::icd
