// Each program here prints its results. They must be the same with mglc and without.
#pragma once

#include <cstdint>
#include <cstdio>
#include <iterator>

/// A hash of the bytes, which must have no padding.
template <class Range>
void show(const char* name, const Range& range) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(std::data(range));
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < std::size(range) * sizeof(*std::data(range)); ++i) {
    hash = (hash ^ bytes[i]) * 0x100000001b3;
  }
  std::printf("%s %016llx\n", name, static_cast<unsigned long long>(hash));
}

template <class Range>
Range filled(Range range, unsigned seed) {
  for (auto& element : range) {
    seed = seed * 1103515245 + 12345;
    element = static_cast<typename Range::value_type>((seed >> 16) % 200) - 100;
  }
  return range;
}
