#pragma once

#include <mgl/export.hpp>

#include <memory>
#include <stdexcept>
#include <string>

namespace MGL {

/// Why a task or a call failed. Zero means that it did not.
enum ErrorCode : int {
  ERROR_NONE = 0,
  ERROR_BUILD = 1,          ///< The kernel's source does not compile.
  ERROR_KERNEL_NAME = 2,    ///< The program has no kernel of that name.
  ERROR_ARGUMENT = 3,       ///< Wrong number, kind or type of arguments, or wrong dimensions.
  ERROR_RANGE = 4,          ///< A range, or a kernel's access, lies outside its buffer.
  ERROR_SCATTER = 5,        ///< A handler's segments overlap, or handlers disagree.
  ERROR_NO_DEVICE = 6,      ///< There is no device, or none that can run the task.
  ERROR_CONTEXT = 7,        ///< The context was destroyed, or cannot be made as asked.
  ERROR_DEPENDENCY = 8,     ///< A task whose result was needed has failed.
  ERROR_DEVICE = 9,         ///< The device, its driver or its node failed.
  ERROR_HOST = 10,          ///< A host task threw, or the host has no room for a buffer.
  ERROR_INPUT_WRITTEN = 11  ///< A task writes a buffer that is declared as input.
};

/// What MGL throws. `what()` names the task and the cause, and ends with the build log, if any.
class MGL_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, const std::string& build_log = {});

  /// The kind of failure.
  [[nodiscard]] ErrorCode GetCode() const noexcept { return code_; }

  /// The compiler's output for ERROR_BUILD, and for an ERROR_DEPENDENCY that follows from one.
  /// Otherwise empty.
  [[nodiscard]] const std::string& GetBuildLog() const noexcept { return *build_log_; }

 private:
  ErrorCode code_;
  std::shared_ptr<const std::string> build_log_;  // shared, so that copying cannot throw
};

}  // namespace MGL
