#pragma once

#include "pragma-translator/frontend/imports.hpp"

#include <vector>

namespace mglc {

/// Writes a C++ type or constant as OpenCL C, from its meaning and not from its text: members lose
/// their initialisers, `std::array` becomes an array, `int32_t` an `int`, and a constant its value.
/// The types that it needs come first. Empty if it is not plain data.
std::vector<Piece> write_as_c(const clang::NamedDecl& declaration);

}  // namespace mglc
