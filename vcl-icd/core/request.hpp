// Work for a device, checked and with its arguments as they were given. It can be planned at once
// or recorded. One that is `empty()` does nothing, and is neither.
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
  Suspicion suspicion = Suspicion::none;
};

struct LaunchArgument {
  ArgumentValue value;
  std::shared_ptr<Memory> memory;  ///< if set, the value is a View of it, made when it is planned
};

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

  [[nodiscard]] bool empty() const { return to.box.size() == 0; }
};

struct FillRequest {
  Portion to;
  std::string pattern;

  [[nodiscard]] bool empty() const { return to.box.size() == 0; }
};

struct FillImageRequest {
  Portion to;
  FillImage fill;  ///< all but its view

  [[nodiscard]] bool empty() const { return to.box.size() == 0; }
};

}  // namespace vcl::icd
