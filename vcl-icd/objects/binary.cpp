#include "vcl-icd/objects/binary.hpp"

#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {
namespace {

constexpr std::string_view binary_magic = "VCLBIN\r\n";
constexpr std::uint64_t binary_version = 1;

struct BinaryHeader {
  std::uint64_t version;
  std::uint64_t facts_size;
  std::uint64_t native_size;
  std::uint64_t hash;
};

std::uint64_t fnv1a(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace

Binary unwrap_binary(std::string_view bytes) {
  if (!bytes.starts_with(binary_magic)) return {std::string(bytes), {}};
  bytes.remove_prefix(binary_magic.size());

  const auto refuse = [](const char* cause) { return ClError(CL_INVALID_BINARY, cause); };
  BinaryHeader header{};
  if (bytes.size() < sizeof header) throw refuse("the binary is cut short");
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&header), sizeof header));
  if (header.version != binary_version) throw refuse("the binary is of a later version of VCL");
  if (header.facts_size > bytes.size() || header.native_size > bytes.size() - header.facts_size) {
    throw refuse("the binary is cut short");
  }
  bytes = bytes.substr(0, header.facts_size + header.native_size);
  if (header.hash != fnv1a(bytes)) throw refuse("the binary is damaged");
  try {
    return {std::string(bytes.substr(header.facts_size)),
            decode<std::vector<KernelFacts>>(bytes.substr(0, header.facts_size))};
  } catch (const ProtocolError&) {
    throw refuse("the binary is damaged");
  }
}

}  // namespace vcl::icd
