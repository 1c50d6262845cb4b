#include "pragma-translator/syntax/spelling.hpp"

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
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
    text += "'" + std::string(words[i]) + "'";
  }
  return text;
}

}  // namespace mglc
