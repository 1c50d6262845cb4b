#include "mgl/executors/input_check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace MGL::detail {

bool is_pure_input(const Stage& stage, std::size_t index) {
  const auto* input = std::get_if<Use>(&stage.operands[index]);
  if (input == nullptr) return false;
  bool written = false;
  stage.for_each_use([&](const Use& use) {
    written |= use.writes() && use.storage == input->storage && use.bytes.overlaps(input->bytes);
  });
  return !written;
}

std::optional<Error> compare_input(const Stage& stage, std::size_t index,
                                   std::span<const std::byte> before,
                                   std::span<const std::byte> after) {
  const auto changed = std::ranges::mismatch(before, after).in1;
  if (changed == before.end()) return std::nullopt;
  return Error(ERROR_INPUT_WRITTEN,
               fmt::format("it wrote byte {} of argument {} ({}), which is declared as input",
                           changed - before.begin(), index,
                           std::get<Use>(stage.operands[index]).storage->describe()));
}

}  // namespace MGL::detail
