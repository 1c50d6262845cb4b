// Each fuzzer defines the first two functions. entry.cpp joins them to libFuzzer.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace vcl::fuzz {

/// Good inputs to start from. They are made by the code under test, so they follow its formats.
std::vector<std::string> seeds();

/// Catches only what the parser says that it throws: any other exception is a finding.
void test(std::string_view input);

/// Ends the run with a finding unless `holds`.
void expect(bool holds, const char* property);

inline void expect_cause(const std::exception& refusal) {
  expect(*refusal.what() != '\0', "a refusal names its cause");
}

/// The path of a file in memory, with mode 0600, that holds `content` until the next call.
std::string file_with(std::string_view content);

/// Whether a list of nodes could name a host file. A fuzzer must not open this machine's files.
inline bool may_name_a_file(std::string_view text) {
  return text.find_first_of("@/") != std::string_view::npos;
}

}  // namespace vcl::fuzz
