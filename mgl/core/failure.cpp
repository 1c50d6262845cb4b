#include "mgl/core/failure.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace MGL {

Error::Error(ErrorCode code, const std::string& message, const std::string& build_log)
    : std::runtime_error(message),
      code_(code),
      build_log_(std::make_shared<const std::string>(build_log)) {}

namespace detail {

std::shared_ptr<Failure> Failure::of(std::string_view task, const Error& cause) {
  return std::make_shared<Failure>(Failure{Error(
      cause.GetCode(), fmt::format("task '{}': {}", task, cause.what()), cause.GetBuildLog())});
}

std::shared_ptr<Failure> Failure::following(std::string_view task,
                                            const std::shared_ptr<Failure>& earlier) {
  const auto& root = earlier->root ? earlier->root : earlier;
  auto failure =
      of(task, Error(ERROR_DEPENDENCY,
                     fmt::format("not run, because it depends on {}", root->error.what()),
                     root->error.GetBuildLog()));
  failure->root = root;
  return failure;
}

void Failure::raise() const {
  if (!nested) throw Error(error);
  try {
    std::rethrow_exception(nested);
  } catch (...) {
    std::throw_with_nested(error);
  }
}

void report(std::string_view message) {
  std::fputs(fmt::format("mgl: {}\n", message).c_str(), stderr);
}

}  // namespace detail
}  // namespace MGL
