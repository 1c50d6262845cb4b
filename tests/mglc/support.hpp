#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/cluster.hpp"

namespace vcl::test {

using Words = std::vector<std::string>;

/// Runs mglc in a folder of its own.
class Mglc : public testing::Test {
 protected:
  Outcome mglc(Words arguments, const Environment& environment = {}) const;

  /// Runs a program on two devices of the native driver.
  Outcome run_natively(const Words& command) const;
  static Outcome run_on(const Cluster& cluster, const Words& command);

  bool exists(const std::string& name) const;

  Scratch folder_;
};

/// PoCL nodes that build each kernel once, whatever its work-group size.
ClusterSpec quick_nodes(std::size_t count);

/// The .cpp files in a folder of tests/mglc, without that suffix.
Words inputs_in(const std::string& folder);

MATCHER_P(Prints, text, "") {
  *result_listener << arg;
  return arg.status == 0 && arg.out == text && arg.err.empty();
}

MATCHER_P(FailsWith, text, "") {
  *result_listener << arg;
  return arg.status == 1 && arg.err.find(text) != std::string::npos;
}

}  // namespace vcl::test
