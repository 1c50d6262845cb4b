#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace mglc {

/// A sum of products of unknown integers, modulo 2^64. It shows when two indices are the same, or
/// differ by a number of iterations.
class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(std::int64_t constant) { add({}, static_cast<std::uint64_t>(constant)); }

  static Polynomial unknown(int id) {
    Polynomial result;
    result.add({id}, 1);
    return result;
  }

  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

  [[nodiscard]] std::size_t size() const { return terms_.size(); }

  Polynomial operator+(const Polynomial& other) const {
    Polynomial sum = *this;
    for (const auto& [product, factor] : other.terms_) sum.add(product, factor);
    return sum;
  }

  Polynomial operator-(const Polynomial& other) const { return *this + (other * Polynomial(-1)); }

  Polynomial operator*(const Polynomial& other) const {
    Polynomial result;
    for (const auto& [a, factor_a] : terms_) {
      for (const auto& [b, factor_b] : other.terms_) {
        Product both;
        std::ranges::merge(a, b, std::back_inserter(both));
        result.add(both, factor_a * factor_b);
      }
    }
    return result;
  }

  /// What the unknown is multiplied by.
  [[nodiscard]] Polynomial coefficient(int id) const {
    Polynomial result;
    for (const auto& [product, factor] : terms_) {
      Product rest = product;
      const auto found = std::ranges::find(rest, id);
      if (found == rest.end()) continue;
      rest.erase(found);
      result.add(rest, factor);
    }
    return result;
  }

  /// Whether every term has one of these unknowns, but for a constant below `slack`.
  [[nodiscard]] bool vanishes_with(const std::vector<int>& ids, std::uint64_t slack) const {
    return std::ranges::all_of(terms_, [&](const auto& term) {
      const auto& [product, factor] = term;
      return product.empty() ? factor < slack
                             : std::ranges::find_first_of(product, ids) != product.end();
    });
  }

 private:
  using Product = std::vector<int>;  // sorted

  void add(const Product& product, std::uint64_t factor) {
    terms_[product] += factor;
    if (terms_[product] == 0) terms_.erase(product);
  }

  std::map<Product, std::uint64_t> terms_;
};

}  // namespace mglc
