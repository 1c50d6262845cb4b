#pragma once

#include "mgl/core/job.hpp"

namespace MGL::detail {

/// While it lives, the platform's timeline shows what this thread does as part of a task.
class Traced {
 public:
  /// The type of clEnterTaskVCL.
  using Enter = std::int32_t (*)(std::uint64_t task, const char* name, std::uint32_t count,
                                 const std::uint64_t* after);

  /// Switches tracing on or, with null, off.
  static void use(Enter enter);
  [[nodiscard]] static bool is_on();

  explicit Traced(const Job& job);
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced();

 private:
  Enter enter_;
  const Job* outer_ = nullptr;  // a host task may enqueue others
};

}  // namespace MGL::detail
