#pragma once

namespace vcl {

/// Several lambdas as one visitor for std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace vcl
