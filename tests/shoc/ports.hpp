// Runs the ports as users do, and knows the right answers by the plainest means: none of this is
// shared with the ports' own references.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/support/cluster.hpp"

namespace vcl::test {

using Floats = std::vector<float>;
using Flags = std::vector<std::string>;

struct StencilCase {
  int rows;
  int cols;
  int steps;
  Flags flags;
};

class Ports : public testing::Test {
 protected:
  /// Until this is called, the ports run on the native driver.
  void use(const Cluster& cluster) { environment_ = cluster.client_environment(); }

  Outcome fft(const Flags& flags) const { return run_port("shoc-fft", flags); }
  Outcome stencil(const Flags& flags) const { return run_port("shoc-stencil2d", flags); }

  /// Each runs a port on a random file, and compares the file that it writes.
  void expect_right_fft(int rows, Flags flags = {}) const;
  void expect_right_stencil(const StencilCase& problem) const;

  std::string write_input(const Floats& values) const;
  Floats read_output() const;

  Scratch scratch_;
  std::string output_ = scratch_ / "the result.f32";
  Environment environment_ = driver_environment({pocl()}, scratch_);

 private:
  Outcome run_port(const std::string& name, Flags flags) const;
};

Floats random_floats(std::size_t count);

}  // namespace vcl::test
