#pragma once

#include <mgl/error.hpp>

#include <exception>
#include <memory>
#include <string_view>

namespace MGL::detail {

/// Why a task failed.
struct Failure {
  /// `cause`, prefixed with the name `task`.
  static std::shared_ptr<Failure> of(std::string_view task, const Error& cause);

  /// That `task` cannot run because of `earlier`.
  static std::shared_ptr<Failure> following(std::string_view task,
                                            const std::shared_ptr<Failure>& earlier);

  /// Marks it and its root cause as seen by the user.
  void acknowledge() {
    reported = true;
    if (root) root->reported = true;
  }

  /// Throws `error`, with `nested` inside it.
  [[noreturn]] void raise() const;

  Error error;
  std::exception_ptr nested;      ///< What a host task threw.
  std::shared_ptr<Failure> root;  ///< The failure that this one follows from, if any.
  bool reported = false;          ///< Guarded by the scheduler's mutex.
};

/// Prints a line on stderr, for an error that has no caller to throw to.
void report(std::string_view message);

}  // namespace MGL::detail
