#pragma once

#include <stdexcept>

namespace vcl {

/// A fault in something that a person wrote or set up. `what()` is one line, fit to show them.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace vcl
