#include "vcl-icd/source/macros.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <span>

#include "vcl-icd/source/bundle.hpp"

namespace vcl::source {
namespace expansion {

constexpr std::size_t max_steps = 2'000'000;
constexpr std::size_t max_nesting = 64;

struct Macro {
  bool takes_arguments = false;
  bool variadic = false;
  std::vector<std::string> parameters;
  Tokens body;

  explicit Macro(std::string_view rest)
      : takes_arguments(rest.starts_with('(')), body(tokenize_line(rest)) {
    if (!takes_arguments) return;
    auto token = body.begin() + 1;
    for (; token != body.end() && token->text != ")"; ++token) {
      variadic = token->text == "...";
      if (token->is_identifier()) parameters.push_back(token->text);
      if (variadic && !token[-1].is_identifier()) parameters.emplace_back("__VA_ARGS__");
    }
    body.erase(body.begin(), token == body.end() ? token : token + 1);
  }
};

/// A token on its way, with the macros that made it and so may not expand it again.
struct Pending {
  Token token;
  std::vector<const std::string*> made_by;
};

using Run = std::deque<Pending>;

std::string spell(const Run::const_iterator& first, const Run::const_iterator& last) {
  std::string text;
  for (auto at = first; at != last; ++at) {
    text += (at != first && at->token.after_space ? " " : "") + at->token.text;
  }
  return text;
}

Pending stringize(const Run& argument) {
  return {{.text = '"' + spell(argument.begin(), argument.end()) + '"',
           .origin = argument.empty() ? nullptr : argument.front().token.origin}};
}

std::optional<HeaderName> header_name(const Run& run) {
  if (run.empty()) return std::nullopt;
  const Token& first = run.front().token;
  if (first.text.size() > 2 && (first.text[0] == '"' || first.text[0] == '<')) {
    return HeaderName{first.text.substr(1, first.text.size() - 2), first.origin};
  }
  const auto close = std::ranges::find(run, ">", [](const Pending& p) { return p.token.text; });
  if (first.text != "<" || close == run.end()) return std::nullopt;
  return HeaderName{spell(run.begin() + 1, close), run[1].token.origin};
}

/// Takes "(a, b)" from the front of `input`.
std::vector<Run> take_arguments(const Macro& macro, Run& input) {
  std::vector<Run> arguments(1);
  input.pop_front();
  for (int depth = 1; !input.empty() && depth > 0; input.pop_front()) {
    const std::string& text = input.front().token.text;
    depth += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    const bool in_tail = macro.variadic && arguments.size() == macro.parameters.size();
    if (text == "," && depth == 1 && !in_tail) {
      arguments.emplace_back();
    } else if (depth > 0) {
      arguments.back().push_back(std::move(input.front()));
    }
  }
  arguments.resize(macro.parameters.size());
  return arguments;
}

}  // namespace expansion

/// Expands one operand again and again, each time with another choice of definitions. A choice is
/// made when a macro is first met, so only those that the operand reaches are multiplied.
class Macros::Expansion {
  using Macro = expansion::Macro;
  using Pending = expansion::Pending;
  using Run = expansion::Run;

 public:
  explicit Expansion(Macros& macros) : macros_(macros) {}

  Run expand(Run input, std::size_t nesting = 0) {
    Run output;
    while (!input.empty()) {
      Pending head = std::move(input.front());
      input.pop_front();
      const std::optional<Macro> macro = macro_for(head);
      const bool called = !input.empty() && input.front().token.text == "(";
      if (!macro || (macro->takes_arguments && !called) || nesting > expansion::max_nesting) {
        output.push_back(std::move(head));
        continue;
      }
      const auto arguments =
          macro->takes_arguments ? take_arguments(*macro, input) : std::vector<Run>();
      Run result = substitute(*macro, arguments, nesting);
      if (!result.empty()) result.front().token.after_space = head.token.after_space;
      head.made_by.push_back(&macros_.definitions_.find(head.token.text)->first);
      for (Pending& made : result) {
        made.made_by.insert(made.made_by.end(), head.made_by.begin(), head.made_by.end());
        spend(made.made_by.size());
      }
      input.insert(input.begin(), result.begin(), result.end());
    }
    return output;
  }

  /// Counts through the choices like an odometer. False when all have been tried.
  bool choose_again() {
    while (!choices_.empty() && ++choices_.back().taken > choices_.back().last) choices_.pop_back();
    return !choices_.empty();
  }

 private:
  struct Choice {
    const std::string* macro;
    std::size_t taken;
    std::size_t last;
  };

  void spend(std::size_t steps) {
    macros_.steps_ += steps;
    if (macros_.steps_ > expansion::max_steps) {
      throw LimitError("the macros in this program's #include lines have too many expansions");
    }
  }

  /// The chosen definition, if `head` is a macro's name.
  std::optional<Macro> macro_for(const Pending& head) {
    spend(1);
    const auto found = macros_.definitions_.find(head.token.text);
    if (found == macros_.definitions_.end()) return std::nullopt;
    const auto& [name, definitions] = *found;
    if (std::ranges::count(head.made_by, &name) != 0) return std::nullopt;

    auto choice = std::ranges::find(choices_, &name, &Choice::macro);
    if (choice == choices_.end()) {
      // A plain word may also stand for itself: its #define may come later, or in another branch.
      const std::size_t last = definitions.size() - (definitions[0].starts_with('(') ? 1 : 0);
      choice = choices_.insert(choice, {&name, 0, last});
    }
    if (choice->taken == definitions.size()) return std::nullopt;
    Macro macro(definitions[choice->taken]);
    spend(macro.body.size());
    return macro;
  }

  Run substitute(const Macro& macro, std::span<const Run> arguments, std::size_t nesting) {
    const auto argument_for = [&](const Token& token) -> const Run* {
      const auto found = std::ranges::find(macro.parameters, token.text);
      return found == macro.parameters.end() ? nullptr
                                             : &arguments[found - macro.parameters.begin()];
    };
    Run result;
    bool left_is_empty = true;
    for (auto token = macro.body.begin(); token != macro.body.end(); ++token) {
      const bool after_space = token->after_space;
      const bool pasted = token->text == "##" && token + 1 != macro.body.end();
      if (pasted) ++token;
      const Token* const following = token + 1 == macro.body.end() ? nullptr : &token[1];

      Run piece{{*token}};
      if (token->text == "#" && following != nullptr && argument_for(*following) != nullptr) {
        piece = {expansion::stringize(*argument_for(*++token))};
      } else if (const Run* argument = argument_for(*token)) {
        const bool as_typed = pasted || (following != nullptr && following->text == "##");
        piece = as_typed ? *argument : expand(*argument, nesting + 1);
      }
      const bool joins = pasted && !left_is_empty;
      left_is_empty = piece.empty() && !joins;
      if (piece.empty()) continue;

      for (const Pending& part : piece) spend(1 + part.token.text.size() / 16);
      piece.front().token.after_space = after_space && !pasted;
      if (joins) result.back().token.text += piece.front().token.text;
      result.insert(result.end(), piece.begin() + (joins ? 1 : 0), piece.end());
    }
    return result;
  }

  Macros& macros_;
  std::vector<Choice> choices_;
};

std::vector<HeaderName> Macros::expand(const Tokens& operand) {
  expansion::Run input;
  for (const Token& token : operand) input.push_back({token});
  std::vector<HeaderName> names;
  Expansion attempt(*this);
  do {
    if (auto name = header_name(attempt.expand(input))) names.push_back(std::move(*name));
  } while (attempt.choose_again());
  return names;
}

}  // namespace vcl::source
