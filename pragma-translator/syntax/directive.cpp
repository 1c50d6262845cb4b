#include "pragma-translator/syntax/directive.hpp"

#include "common/text.hpp"
#include "pragma-translator/syntax/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace mglc {
namespace {

/// In the order of DirectiveKind.
constexpr std::array<std::string_view, 6> directive_names{"kernel", "declare",  "end",
                                                          "task",   "taskwait", "parallel"};
constexpr std::array<std::string_view, 9> operators{"+", "*", "min", "max", "&",
                                                    "|", "^", "&&",  "||"};
constexpr std::array<std::string_view, 1> languages{"opencl"};
constexpr std::array<std::string_view, 4> device_types{"cpu", "gpu", "accelerator", "any"};

enum class Takes : std::uint8_t {
  name,
  choice,
  string,
  data,
  data_or_nothing,
  numbers,
  list_and_number,
  combiner_and_data,
  nothing
};
enum class Occurs : std::uint8_t { once, at_most_once, freely };

struct ClauseRule {
  DirectiveKind directive;
  std::string_view name;
  ClauseKind kind;
  Takes takes;
  Occurs occurs;
  std::span<const std::string_view> choices = {};
};

constexpr auto clause_rules = [] {
  using enum DirectiveKind;
  using enum ClauseKind;
  using enum Takes;
  using enum Occurs;
  return std::to_array<ClauseRule>({
      {kernel, "target", target, choice, once, languages},
      {kernel, "implements", implements, name, once},
      {kernel, "options", options, string, at_most_once},
      {declare, "target", target, choice, at_most_once, languages},
      {task, "input", input, data, freely},
      {task, "output", output, data, freely},
      {task, "inout", inout, data, freely},
      {task, "overwrite", overwrite, data, freely},
      {task, "global", global, numbers, once},
      {task, "local", local, numbers, at_most_once},
      {task, "reduction", reduction, combiner_and_data, freely},
      {task, "image", image, numbers, freely},
      {task, "along", along, numbers, at_most_once},
      {task, "scatter", scatter, data_or_nothing, freely},
      {task, "halo", halo, list_and_number, freely},
      {task, "border", border, numbers, at_most_once},
      {task, "parts", parts, numbers, at_most_once},
      {task, "device", device, choice, at_most_once, device_types},
      {task, "device_type", device, choice, at_most_once, device_types},
      {taskwait, "on", on, data, freely},
      {taskwait, "discard", discard, data, freely},
      {loop, "collapse", collapse, numbers, at_most_once},
      {loop, "reduction", reduction, combiner_and_data, freely},
      {loop, "nowait", nowait, nothing, at_most_once},
      {loop, "input", input, data, freely},
      {loop, "output", output, data, freely},
      {loop, "inout", inout, data, freely},
      {loop, "parts", parts, numbers, at_most_once},
      {loop, "device", device, choice, at_most_once, device_types},
      {loop, "device_type", device, choice, at_most_once, device_types},
  });
}();

bool is_name(std::string_view text) {
  if (text.empty() || text.find_first_of("\"'") != std::string_view::npos) return false;
  const auto first = static_cast<unsigned char>(text.front());
  return std::isalpha(first) != 0 || first == '_' || first >= 0x80;
}

std::string unknown(std::string_view what, std::string_view word,
                    std::span<const std::string_view> known) {
  std::string hint = did_you_mean(word, known);
  if (hint.empty() && !known.empty()) hint = "; expected " + alternatives(known);
  return fmt::format("unknown {} '{}'{}", what, word, hint);
}

class DirectiveParser {
 public:
  DirectiveParser(std::span<const Token> tokens, DirectiveKind kind, Diagnostics& diagnostics)
      : tokens_(tokens), end_(tokens.size() - 1), diagnostics_(diagnostics), result_{kind, {}} {}

  DirectiveSyntax parse() && {
    if (result_.kind == DirectiveKind::end) return result_;
    const std::size_t first = result_.kind == DirectiveKind::loop ? 2 : 1;
    if (first == 2 && text(1) != "for") {
      fail(1, "expected 'for' after 'parallel'");
      return result_;
    }
    for (std::size_t next = first; next < end_;) {
      next = text(next) == "," && next > first ? next + 1 : parse_clause(next);
    }
    if (!diagnostics_.has_errors()) require_clauses();
    return std::move(result_);
  }

 private:
  [[nodiscard]] const std::string& text(std::size_t index) const { return tokens_[index].text; }

  /// Returns where reading can go on: nowhere.
  std::size_t fail(std::size_t index, std::string message) {
    diagnostics_.add(Severity::error, tokens_[index].span, std::move(message));
    return end_;
  }

  [[nodiscard]] bool has(ClauseKind kind) const {
    return std::ranges::count(result_.clauses, kind, &ClauseSyntax::kind) > 0;
  }

  /// The index of the bracket that closes the one at `open`, or of whatever is there instead.
  [[nodiscard]] std::size_t closing(std::size_t open) const {
    static constexpr std::string_view openers = "([{";
    static constexpr std::string_view closers = ")]}";
    std::string expected;
    for (std::size_t i = open; i < end_; ++i) {
      if (text(i).size() != 1) continue;
      const char c = text(i).front();
      if (const auto kind = openers.find(c); kind != std::string_view::npos) {
        expected += closers[kind];
      } else if (closers.find(c) != std::string_view::npos) {
        if (c != expected.back()) return end_;
        expected.pop_back();
        if (expected.empty()) return i;
      }
    }
    return end_;
  }

  /// The index of the next token that is not inside a bracket opened at `index`.
  [[nodiscard]] std::size_t step(std::size_t index) const {
    const bool opens = text(index) == "(" || text(index) == "[" || text(index) == "{";
    return (opens ? closing(index) : index) + 1;
  }

  /// The first colon outside brackets that no `?` claims.
  [[nodiscard]] std::optional<std::size_t> free_colon(TokenRange range) const {
    int questions = 0;
    for (std::size_t i = range.begin; i < range.end; i = step(i)) {
      if (text(i) == "?") ++questions;
      if (text(i) == ":" && questions-- == 0) return i;
    }
    return std::nullopt;
  }

  const ClauseRule* find_rule(std::size_t name) {
    std::vector<std::string_view> known;
    for (const ClauseRule& rule : clause_rules) {
      if (rule.directive != result_.kind) continue;
      if (rule.name == text(name)) return &rule;
      known.push_back(rule.name);
    }
    const auto* elsewhere = std::ranges::find(clause_rules, text(name), &ClauseRule::name);
    fail(name, elsewhere == clause_rules.end()
                   ? unknown("clause", text(name), known)
                   : fmt::format("'{}' is a clause of '{}', not of '{}'", text(name),
                                 directive_names.at(static_cast<std::size_t>(elsewhere->directive)),
                                 text(0)));
    return nullptr;
  }

  /// Returns the index of the token after the clause.
  std::size_t parse_clause(std::size_t name) {
    if (!is_name(text(name))) return fail(name, "expected a clause");
    const ClauseRule* rule = find_rule(name);
    const std::size_t open = name + 1;
    if (rule != nullptr && (rule->takes == Takes::nothing ||
                            (rule->takes == Takes::data_or_nothing && text(open) != "("))) {
      result_.clauses.push_back(
          {.kind = rule->kind, .name = name, .arguments = {name, name}, .word = ""});
      return open;
    }
    if (text(open) != "(") {
      return rule ? fail(open, fmt::format("expected '(' after '{}'", text(name))) : end_;
    }
    const std::size_t close = closing(open);
    if (close == end_) {
      return fail(open, fmt::format("expected ')' to close the '{}' clause", text(name)));
    }
    if (rule == nullptr) return close + 1;

    ClauseSyntax clause{.kind = rule->kind, .name = name, .arguments = {open + 1, close}};
    if (rule->occurs != Occurs::freely && has(rule->kind)) {
      fail(name, fmt::format("more than one '{}' clause", text(name)));
    } else if (clause.arguments.empty()) {
      fail(close, fmt::format("the '{}' clause is empty", text(name)));
    } else {
      parse_arguments(*rule, clause);
      result_.clauses.push_back(std::move(clause));
    }
    return close + 1;
  }

  void parse_arguments(const ClauseRule& rule, ClauseSyntax& clause) {
    switch (rule.takes) {
      case Takes::name:
      case Takes::choice:
        clause.word = parse_word(rule, clause.arguments);
        break;
      case Takes::string:
        clause.word = parse_string(clause.arguments);
        break;
      case Takes::combiner_and_data:
        parse_combiner(clause);
        [[fallthrough]];
      case Takes::data:
      case Takes::data_or_nothing:
        clause.colons = parse_sections(clause.arguments);
        break;
      case Takes::list_and_number:
        if (const auto colon = free_colon(clause.arguments)) clause.colons.push_back({*colon, {}});
        break;
      case Takes::numbers:
      case Takes::nothing:
        break;
    }
  }

  /// `operator :` or `function, identity :`
  void parse_combiner(ClauseSyntax& clause) {
    const std::size_t begin = clause.arguments.begin;
    const std::size_t colon = free_colon(clause.arguments).value_or(begin);
    if (colon == begin || colon + 1 == clause.arguments.end) {
      fail(begin, "expected an operator, a colon and a list, as in 'reduction(+: sum)'");
      return;
    }
    clause.arguments.begin = colon + 1;
    std::size_t comma = begin;
    for (; comma < colon && text(comma) != ","; ++comma) clause.combiner += text(comma);
    if (comma > begin && comma + 1 < colon) {
      clause.function = {begin, comma};
      clause.identity = {comma + 1, colon};
    } else if (clause.combiner == "-") {
      clause.combiner = "+";  // as in OpenMP
    } else if (std::ranges::count(operators, clause.combiner) == 0) {
      fail(begin, fmt::format("'{0}' is not {1}; a function needs its identity, as in "
                              "'reduction({0}, 0: list)'",
                              clause.combiner, alternatives(operators)));
    }
  }

  std::string parse_word(const ClauseRule& rule, TokenRange range) {
    const std::string& word = text(range.begin);
    if (!is_name(word) || range.end != range.begin + 1) {
      fail(range.begin + (is_name(word) ? 1 : 0), fmt::format("'{}' takes one name", rule.name));
      return "";
    }
    if (rule.takes == Takes::name) return word;
    if (std::ranges::count(rule.choices, vcl::text::lower(word)) == 0) {
      fail(range.begin,
           unknown(rule.kind == ClauseKind::target ? "target" : "device type", word, rule.choices));
    }
    return vcl::text::lower(word);
  }

  std::string parse_string(TokenRange range) {
    std::string joined;
    for (std::size_t i = range.begin; i < range.end; ++i) {
      if (text(i).size() < 2 || !text(i).starts_with('"') || !text(i).ends_with('"') ||
          text(i).find('\\') != std::string::npos) {
        fail(i, "expected a string without escapes");
        return "";
      }
      joined += text(i).substr(1, text(i).size() - 2);
    }
    return joined;
  }

  std::vector<Colon> parse_sections(TokenRange range) {
    std::vector<Colon> colons;
    for (std::size_t i = range.begin; i < range.end; i = step(i)) {
      const std::size_t after = step(i);
      const auto colon = text(i) == "[" ? free_colon({i + 1, after - 1}) : std::nullopt;
      const bool follows_section = !colons.empty() && colons.back().section->end == i;
      if (follows_section && !colon && text(i) != ",") {
        fail(i, "expected ',' or ')' after a section");
      } else if (colon && (i == range.begin || text(i - 1) == ",")) {
        fail(i, "expected an array or a pointer before the section");
      } else if (const auto stride = colon ? free_colon({*colon + 1, after - 1}) : std::nullopt) {
        fail(*stride, "a section has no stride; write [first:count]");
      } else if (colon) {
        colons.push_back({*colon, TokenRange{i, after}});
      }
    }
    return colons;
  }

  void require_clauses() {
    for (const ClauseRule& rule : clause_rules) {
      if (rule.directive == result_.kind && rule.occurs == Occurs::once && !has(rule.kind)) {
        fail(0, fmt::format("'{}' needs the clause '{}'", text(0), rule.name));
      }
    }
  }

  std::span<const Token> tokens_;
  std::size_t end_;
  Diagnostics& diagnostics_;
  DirectiveSyntax result_;
};

}  // namespace

std::string DirectiveSyntax::word(ClauseKind clause) const {
  const auto found = std::ranges::find(clauses, clause, &ClauseSyntax::kind);
  return found == clauses.end() ? "" : found->word.value_or("");
}

bool is_directive_word(std::string_view word) {
  return std::ranges::count(directive_names, word) > 0 ||
         std::ranges::count(clause_rules, word, &ClauseRule::name) > 0;
}

std::optional<DirectiveSyntax> parse_directive(std::span<const Token> tokens,
                                               Diagnostics& diagnostics) {
  const Token& name = tokens.front();
  const auto* found = std::ranges::find(directive_names, name.text);
  if (found == directive_names.end()) {
    diagnostics.add(Severity::error, name.span,
                    is_name(name.text) ? unknown("directive", name.text, directive_names)
                                       : "expected a directive after '#pragma mgl'");
    return std::nullopt;
  }
  const auto kind = static_cast<DirectiveKind>(found - directive_names.begin());
  return DirectiveParser(tokens, kind, diagnostics).parse();
}

}  // namespace mglc
