#include <fmt/core.h>

#include "common/text.hpp"
#include "tests/conformance/error_calls.hpp"
#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

/// Compares the codes that the calls ask for with those in error_codes.txt, both ways.
void expect_full_coverage(std::map<std::string, std::set<std::string>> provoked) {
  const std::string table = read_file(source_path("tests/conformance/error_codes.txt"));
  for (const std::string_view line : text::split(table, "\n")) {
    if (line.starts_with('#')) continue;
    const auto words = text::split(line, " ");
    std::set<std::string> listed;
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (!word.starts_with('(')) listed.insert("CL_" + std::string(word));
    }
    const std::string function(words[0]);
    EXPECT_EQ(provoked[function], listed) << function;
    provoked.erase(function);
  }
  for (const auto& [function, codes] : provoked)
    ADD_FAILURE() << function << " is not in the table";
}

using Errors = Platform;
INSTANTIATE_TEST_SUITE_P(, Errors, testing::Values("pocl"),
                         [](const auto& test) { return test.param; });

TEST_P(Errors, AreThoseOfTheSpecificationAtEveryEntryPoint) {
  ErrorCalls calls(native());
  calls.call_devices_and_contexts();
  calls.call_queues_and_events();
  calls.call_buffers();
  calls.call_buffer_commands();
  calls.call_images_and_samplers();
  calls.call_image_commands();
  calls.call_programs();
  calls.call_kernels();
  calls.call_pointers();
  calls.call_absent_features();

  expect_full_coverage(calls.ledger().provoked);
  const std::string deviations = text::join(calls.ledger().deviations, "\n");
  if (native()) GTEST_SKIP() << "the driver's own deviations:\n" << deviations;
  EXPECT_TRUE(deviations.empty()) << deviations;
}

}  // namespace
}  // namespace vcl::test
