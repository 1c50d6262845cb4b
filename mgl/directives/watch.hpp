#pragma once

#include <mgl/directives.hpp>

#include <cstdint>
#include <thread>
#include <vector>

#include "mgl/directives/bounds.hpp"

namespace MGL::directives {

/// What a living Guard knows. Only its own thread may ask, since that reads its variables.
struct Watch {
  /// Whether `bytes`, a part of `source`, are sure to live as long as the guard.
  [[nodiscard]] bool guarantees(Bytes bytes, const Memory& source) const;

  /// The memory that is freed right after the guard, as far as its variables show.
  [[nodiscard]] std::vector<Bytes> dying() const;

  const Guard* guard = nullptr;
  std::thread::id thread;
  std::uint64_t since = 0;  ///< The tracker's count of uses when it was made.
  std::vector<Variable> variables;
};

/// Whether `source` is, or is kept by, a variable of static storage.
bool is_static(const Memory& source);

}  // namespace MGL::directives
