#pragma once

#include <cstdint>
#include <string_view>

namespace vcl {

/// The same in every version and on every machine. It is no defence against forgery.
constexpr std::uint64_t fnv1a(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace vcl
