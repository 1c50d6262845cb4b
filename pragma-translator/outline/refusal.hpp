#pragma once

#include <clang/AST/Stmt.h>
#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace mglc {

/// Why a loop cannot become a kernel.
struct Refusal : std::runtime_error {
  Refusal(clang::SourceRange where, const std::string& why) : runtime_error(why), range(where) {}

  clang::SourceRange range;
};

template <class... Values>
[[noreturn]] void refuse(const clang::Stmt& where, fmt::format_string<Values...> format,
                         Values&&... values) {
  throw Refusal(where.getSourceRange(), fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace mglc
