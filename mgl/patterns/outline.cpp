#include "mgl/patterns/outline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/text.hpp"

namespace MGL::patterns {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_';
}

/// The length of the comment, literal, word, continued line's end or single letter at the start.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return text.find_first_of("\r\n");
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text.starts_with("\\\r\n")) return 3;
  if (text.starts_with("\\\n")) return 2;
  std::size_t end = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0] && text[end] != '\n') {
      end += text[end] == '\\' ? 2 : 1;
    }
    return end < text.size() && text[end] == '\n' ? end : end + 1;
  }
  while (is_word_letter(text[0]) && end < text.size() && is_word_letter(text[end])) ++end;
  return end;
}

/// Leaves out spaces, comments and the preprocessor's lines.
std::vector<std::string_view> tokens_of(std::string_view text, bool& may_use_local_memory) {
  std::vector<std::string_view> tokens;
  bool in_directive = false;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    text.remove_prefix(token.size());
    in_directive = token == "#" || (in_directive && token != "\n" && token != "\r");
    may_use_local_memory |=
        token == "local" || token == "__local" || (in_directive && token == "include");
    const bool blank = static_cast<unsigned char>(token[0]) <= ' ' || token[0] == '\\' ||
                       token.starts_with("//") || token.starts_with("/*");
    if (!blank && !in_directive) tokens.push_back(token);
  }
  return tokens;
}

/// The place after the token at `at`, or after the whole of the brackets that it opens.
std::size_t skip(Tokens tokens, std::size_t at) {
  int depth = 0;
  do {
    const char letter = tokens[at++][0];
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
  } while (depth > 0 && at < tokens.size());
  return at;
}

std::size_t skip_attributes(Tokens tokens, std::size_t at) {
  while (at + 1 < tokens.size() && tokens[at] == "__attribute__") at = skip(tokens, at + 1);
  return at;
}

void append_word(std::string& text, std::string_view word) {
  text.append(text.empty() ? "" : " ").append(word);
}

Declaration declaration_of(Tokens tokens) {
  constexpr auto qualifiers = std::to_array<std::string_view>(
      {"global", "constant", "local", "private", "const", "volatile", "restrict", "restrict__"});
  Declaration declaration;
  for (const std::string_view token : tokens) append_word(declaration.text, token);
  bool global = false;
  bool constant = false;
  for (std::size_t at = skip_attributes(tokens, 0); at < tokens.size();
       at = skip_attributes(tokens, skip(tokens, at))) {
    const std::string_view token = tokens[at];
    const std::string_view word = token.starts_with("__") ? token.substr(2) : token;
    declaration.pointer |= token == "*" || token == "[";
    global |= word == "global";
    constant |= word == "const" && !declaration.pointer;
    if (!is_word_letter(token[0]) || std::ranges::count(qualifiers, word) != 0) continue;
    if (!declaration.name.empty()) append_word(declaration.type, declaration.name);
    declaration.name = token;
  }
  declaration.output = declaration.pointer && global && !constant;
  return declaration;
}

std::vector<Declaration> declarations_of(Tokens list) {
  std::vector<Declaration> declarations;
  if (list.size() == 1 && list[0] == "void") return declarations;
  for (std::size_t first = 0; first < list.size();) {
    std::size_t end = first;
    while (end < list.size() && list[end] != ",") end = skip(list, end);
    declarations.push_back(declaration_of(list.subspan(first, end - first)));
    first = end + 1;
  }
  return declarations;
}

}  // namespace

const Function* Outline::find(std::string_view name) const {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found != functions.end() ? &*found : nullptr;
}

Outline outline_of(std::string_view source) {
  Outline outline;
  const auto all = tokens_of(vcl::text::without_bom(source), outline.may_use_local_memory);
  const Tokens tokens(all);
  bool kernel = false;
  for (std::size_t at = skip_attributes(tokens, 0); at + 1 < tokens.size();
       at = skip_attributes(tokens, skip(tokens, at))) {
    const std::string_view token = tokens[at];
    kernel = token == "kernel" || token == "__kernel" || (kernel && token != ";" && token != "{");
    if (!is_word_letter(token[0]) || tokens[at + 1] != "(") continue;
    const std::size_t end = skip(tokens, at + 1);
    const std::size_t body = skip_attributes(tokens, end);
    if (body == tokens.size() || tokens[body] != "{") continue;
    outline.functions.push_back(
        {std::string(token), kernel, declarations_of(tokens.subspan(at + 2, end - at - 3))});
  }
  return outline;
}

std::string surround(std::string_view before, std::string_view source, std::string_view after) {
  return fmt::format("#line 1 \"MGL\"\n{}\n#line 1 \"source\"\n{}\n\n#line 1 \"MGL\"\n{}", before,
                     vcl::text::without_bom(source), after);
}

}  // namespace MGL::patterns
