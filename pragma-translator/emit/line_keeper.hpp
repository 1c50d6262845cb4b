#pragma once

#include "pragma-translator/emit/rewrite.hpp"
#include "pragma-translator/model/program.hpp"

#include <algorithm>
#include <string>

namespace mglc {

/// Text for an extent, in which each of the user's expressions is on the line that it came from.
class LineKeeper {
 public:
  LineKeeper(const Extent& extent, std::string indent)
      : extent_(extent), line_(extent.first_line), indent_(std::move(indent)) {}

  LineKeeper& operator<<(std::string_view text) {
    text_ += text;
    line_ += static_cast<unsigned>(std::ranges::count(text, '\n'));
    return *this;
  }

  LineKeeper& operator<<(const Expression& expression) {
    return move_to(expression.line) << expression.code;
  }

  /// As a MGL::directives::Section. Inner sections are whole, and need no mention.
  LineKeeper& operator<<(const Item& item) {
    const Expression& data = item.expression;
    if (!item.sections.empty()) *this << "{";
    if (data.type.is_variable_length_array) {
      *this << "MGL::directives::array_of(" << data << ", sizeof(" << data << "))";
    } else {
      *this << data;
    }
    if (item.sections.empty()) return *this;
    const Section& section = item.sections.front();
    section.first ? *this << ", " << *section.first : *this << ", 0";
    if (section.count) *this << ", " << *section.count;
    return *this << "}";
  }

  LineKeeper& move_to(unsigned line) {
    line = std::min(line, extent_.last_line);
    if (line <= line_) return *this;
    text_.erase(text_.find_last_not_of(' ') + 1);
    return *this << std::string(line - line_, '\n') << indent_;
  }

  [[nodiscard]] Edit edit() const { return {extent_, text_}; }

 private:
  const Extent& extent_;
  unsigned line_;
  std::string indent_;
  std::string text_;
};

}  // namespace mglc
