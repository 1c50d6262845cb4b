#include "pragma-translator/syntax/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.hpp"

namespace mglc {

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  const std::size_t tolerance = (word.size() + 2) / 3;
  std::string_view best;
  std::size_t best_distance = tolerance + 1;
  for (const std::string_view candidate : candidates) {
    std::size_t distance =
        vcl::text::edit_distance(vcl::text::lower(word), vcl::text::lower(candidate));
    if (word.size() > 1 && (candidate.starts_with(word) || candidate.ends_with(word))) {
      distance = std::min(distance, tolerance);  // "out" for "output", "wait" for "taskwait"
    }
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? "" : "; did you mean '" + std::string(best) + "'?";
}

std::string alternatives(std::span<const std::string_view> words) {
  if (words.size() == 1) return fmt::format("'{}'", words.back());
  return fmt::format("'{}' or '{}'", fmt::join(words.first(words.size() - 1), "', '"),
                     words.back());
}

}  // namespace mglc
