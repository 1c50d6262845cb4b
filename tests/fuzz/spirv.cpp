// What the client reads of a program's SPIR-V.
#include <cstdint>

#include "kernel-analysis/spirv/self_contained.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace vcl::fuzz {

std::vector<std::string> seeds() {
  // Each instruction is its opcode and its operands.
  const std::vector<std::vector<std::uint32_t>> instructions{
      {15, 6, 10, 'k'},     // the entry point
      {71, 11, 38, 2},      // whose parameter is passed by value
      {32, 2, 7, 1},        // a pointer type
      {54, 1, 10, 0, 3},    // the function
      {55, 2, 11},          // its parameter
      {248, 12},            // a label
      {70, 2, 13, 11, 4},   // a pointer into the parameter
      {61, 5, 14, 13},      // a load through that
      {120, 2, 15, 14},     // made a pointer
      {57, 1, 16, 20, 15},  // and passed to a function
      {56},
      {54, 1, 20, 0, 3},
      {55, 2, 21},
      {62, 21, 4},
      {56}};
  std::vector<std::uint32_t> words{0x07230203, 0x10000, 0, 30, 0};
  for (const auto& each : instructions) {
    words.push_back(static_cast<std::uint32_t>(each.size() << 16) | each.front());
    words.insert(words.end(), each.begin() + 1, each.end());
  }
  const std::string module(reinterpret_cast<const char*>(words.data()), 4 * words.size());
  expect(analysis::self_contained_kernels(module).contains("k"), "the seed is a good module");
  return {module};
}

void test(std::string_view input) {
  for (const auto& [name, kernel] : analysis::self_contained_kernels(input)) {
    expect(input.find(name) != std::string_view::npos, "a kernel is named in its module");
  }
}

}  // namespace vcl::fuzz
