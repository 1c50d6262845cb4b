#pragma once

#include "mgl/backend/opencl/cl.hpp"
#include "mgl/core/job.hpp"

namespace MGL::detail {

/// While it lives, the platform's timeline shows what this thread does as part of a task.
class Traced {
 public:
  /// Switches tracing on or, with null, off.
  static void use(clEnterTaskVCL_fn enter);
  [[nodiscard]] static bool is_on();

  explicit Traced(const Job& job);
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced();

 private:
  clEnterTaskVCL_fn enter_;
  const Job* outer_ = nullptr;  // a host task may enqueue others
};

}  // namespace MGL::detail
