#include "mgl/executors/input_check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace MGL::detail {
namespace {

bool is_pure_input(const Stage& stage, std::size_t index) {
  const auto* input = std::get_if<Use>(&stage.operands[index]);
  if (input == nullptr) return false;
  bool written = false;
  stage.for_each_use([&](const Use& use) {
    written |= use.writes() && use.storage == input->storage && use.bytes.overlaps(input->bytes);
  });
  return !written;
}

}  // namespace

void run_checked(const Stage& stage, const std::function<void()>& run,
                 const std::function<Bytes(std::size_t)>& read,
                 const std::function<void(std::size_t, const Bytes&)>& write) {
  std::vector<std::pair<std::size_t, Bytes>> inputs;
  for (std::size_t index = 0; index < stage.operands.size(); ++index) {
    if (is_pure_input(stage, index)) inputs.emplace_back(index, read(index));
  }
  run();
  std::string fault;
  for (const auto& [index, before] : inputs) {
    const auto changed = std::ranges::mismatch(before, read(index)).in1;
    if (changed == before.end()) continue;
    write(index, before);
    if (!fault.empty()) continue;
    fault = fmt::format("it wrote byte {} of argument {} ({}), which is declared as input",
                        changed - before.begin(), index,
                        std::get<Use>(stage.operands[index]).storage->describe());
  }
  if (!fault.empty()) throw InputWritten(ERROR_INPUT_WRITTEN, fault);
}

}  // namespace MGL::detail
