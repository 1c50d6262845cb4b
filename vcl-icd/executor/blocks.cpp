#include "vcl-icd/executor/blocks.hpp"

namespace vcl::icd {

std::vector<Box> blocks_where(const Box& box, const std::function<bool(std::size_t)>& test) {
  std::vector<Range> runs;
  for (std::uint64_t position = 0; position < box.size(); position += digest_block) {
    if (!test(position / digest_block)) continue;
    append_run(runs, {position, std::min(position + digest_block, box.size())});
  }
  std::vector<Box> parts;
  for (const Range& run : runs) {
    box.for_each_piece(run.begin, run.size(),
                       [&](const Box& piece, std::uint64_t) { parts.push_back(piece); });
  }
  return parts;
}

std::vector<Box> equal_parts(const Box& box, const Digesting& first, const Digesting& second) {
  if (first.step->failed() || second.step->failed()) return {};
  return blocks_where(box.simplified(), [&](std::size_t block) {
    return (*first.digests)[block] == (*second.digests)[block];
  });
}

}  // namespace vcl::icd
