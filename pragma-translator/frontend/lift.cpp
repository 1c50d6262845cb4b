#include "pragma-translator/frontend/lift.hpp"

#include "pragma-translator/frontend/raw_lexer.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace mglc {
namespace {

/// Yields the code of one branch of each conditional, so that braces which several branches open
/// are counted once. It stops at a directive of ours, and where an outer conditional goes on.
class DeviceCode {
 public:
  DeviceCode(std::string_view file, std::size_t begin) : lexer_(file, begin), end_(begin) {}

  std::optional<RawToken> next() {
    while (!is_stopped_ && !lexer_.is_done()) {
      const RawToken token = lexer_.next();
      if (token.starts_directive()) {
        read_directive(token);
      } else if (is_live()) {
        end_ = token.end();
        return token;
      }
    }
    return std::nullopt;
  }

  /// Reads on to the `#endif` of every open conditional. False if there is none.
  bool close_conditionals() {
    while (!is_stopped_ && !lexer_.is_done() && !branches_.empty()) {
      if (const RawToken token = lexer_.next(); token.starts_directive()) read_directive(token);
    }
    return branches_.empty();
  }

  /// Of the last token that was read, or the start of the directive that stopped it.
  [[nodiscard]] std::size_t end() const { return end_; }
  [[nodiscard]] bool is_at_end_directive() const { return is_at_end_directive_; }

 private:
  enum class Branch : std::uint8_t { awaited, live, passed };

  [[nodiscard]] bool is_live() const {
    return std::ranges::all_of(branches_, [](Branch branch) { return branch == Branch::live; });
  }

  void read_directive(const RawToken& hash) {
    std::vector<std::string_view> words;
    end_ = hash.end();
    while (!lexer_.is_line_done()) {
      end_ = lexer_.peek().end();
      words.push_back(lexer_.next().text);
    }
    const bool is_never = words.size() == 2 && words[1] == "0";
    words.resize(std::max<std::size_t>(words.size(), 3));

    const bool goes_on = words[0] == "else" || words[0].starts_with("elif");
    const bool is_ours = words[0] == "pragma" && words[1] == "mgl" && is_live();
    if (is_ours || (branches_.empty() && (goes_on || words[0] == "endif"))) {
      is_stopped_ = true;
      is_at_end_directive_ = is_ours && words[2] == "end" && branches_.empty();
      end_ = hash.offset;
    } else if (words[0].starts_with("if")) {
      branches_.push_back(is_never ? Branch::awaited : Branch::live);
    } else if (goes_on) {
      branches_.back() = branches_.back() == Branch::awaited ? Branch::live : Branch::passed;
    } else if (words[0] == "endif") {
      branches_.pop_back();
    }
  }

  RawLexer lexer_;
  std::vector<Branch> branches_;
  std::size_t end_;
  bool is_stopped_ = false;
  bool is_at_end_directive_ = false;
};

/// Follows one declaration at a time, to tell a kernel's definition from the helpers before it.
class KernelFinder {
 public:
  explicit KernelFinder(std::string_view wanted) : wanted_(wanted) {}

  void read(const RawToken& token) {
    if (token.text == "{") {
      ++braces_;
    } else if (token.text == "}") {
      if (--braces_ == 0 && !is_kernel()) head_ = {};
    } else if (braces_ == 0) {
      read_head(token);
    }
    is_complete_ = braces_ == 0 && token.text == "}" && is_kernel();
  }

  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] bool is_lost() const { return braces_ < 0; }
  [[nodiscard]] RawToken name() const { return is_kernel() ? head_.name : RawToken{}; }

 private:
  struct Head {
    bool has_keyword = false;
    int parentheses = 0;
    RawToken previous;
    RawToken name;
  };

  [[nodiscard]] bool has_wanted_name() const {
    return head_.name.is_word && head_.name.text == wanted_;
  }
  [[nodiscard]] bool is_kernel() const { return head_.has_keyword || has_wanted_name(); }

  void read_head(const RawToken& token) {
    if (token.text == ";" && head_.parentheses == 0) head_ = {};
    if (token.text == "kernel" || token.text == "__kernel") head_.has_keyword = true;
    if (token.text == ")") --head_.parentheses;
    if (token.text == "(" && head_.parentheses++ == 0 && head_.previous.is_word &&
        head_.previous.text != "__attribute__" && !has_wanted_name()) {
      head_.name = head_.previous;
    }
    head_.previous = token;
  }

  std::string_view wanted_;
  Head head_;
  int braces_ = 0;
  bool is_complete_ = false;
};

}  // namespace

Lifted lift_kernel(std::string_view file, std::size_t begin, std::string_view name) {
  DeviceCode code(file, begin);
  KernelFinder finder(name);
  while (!finder.is_complete() && !finder.is_lost()) {
    const auto token = code.next();
    if (!token) break;
    finder.read(*token);
  }
  const bool is_complete = finder.is_complete() && code.close_conditionals();
  return {code.end(), is_complete, std::string(finder.name().text), finder.name().offset};
}

Lifted lift_declarations(std::string_view file, std::size_t begin) {
  DeviceCode code(file, begin);
  while (code.next()) {
  }
  return {.end = code.end(), .is_complete = code.is_at_end_directive()};
}

}  // namespace mglc
