#include "vcl-icd/objects/binary.hpp"

#include "common/descriptor.hpp"
#include "common/hash.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {
namespace {

constexpr std::string_view binary_magic = "VCLBIN\r\n";
constexpr std::uint64_t binary_version = 2;

struct BinaryHeader {
  std::uint64_t version;
  std::uint64_t facts_size;
  std::uint64_t contents_size;
  std::uint64_t hash;
};

std::string take_text(std::string_view& bytes) {
  std::uint64_t size = 0;
  const std::size_t read = bytes.copy(reinterpret_cast<char*>(&size), sizeof size);
  if (read != sizeof size || size > bytes.size() - read) throw ProtocolError("a text is cut short");
  std::string text(bytes.substr(read, size));
  bytes.remove_prefix(read + size);
  return text;
}

void take_contents(Binary& binary, std::string_view bytes) {
  binary.native = take_text(bytes);
  binary.model = take_text(bytes);
  Build& source =
      binary.source.emplace(Build{.input = Build::Input::source, .stage = Build::Stage::build});
  source.content = take_text(bytes);
  source.options = take_text(bytes);
  while (!bytes.empty()) source.files.push_back({take_text(bytes), take_text(bytes)});
}

}  // namespace

std::string wrap_binary(const Binary& binary) {
  std::string body = encode(binary.kernels);
  BinaryHeader header{binary_version, body.size()};
  const auto add = [&](const std::string& text) {
    body.append(bytes_of(std::uint64_t{text.size()})).append(text);
  };
  const Build& source = binary.source.value();
  for (const auto* text : {&binary.native, &binary.model, &source.content, &source.options})
    add(*text);
  for (const auto& [name, text] : source.files) {
    add(name);
    add(text);
  }
  header.contents_size = body.size() - header.facts_size;
  header.hash = fnv1a(body);
  return std::string(binary_magic).append(bytes_of(header)).append(body);
}

Binary unwrap_binary(std::string_view bytes) {
  if (!bytes.starts_with(binary_magic)) return {std::string(bytes), {}};
  bytes.remove_prefix(binary_magic.size());

  const auto refuse = [](const char* cause) { return ClError(CL_INVALID_BINARY, cause); };
  BinaryHeader header{};
  if (bytes.size() < sizeof header) throw refuse("the binary is cut short");
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&header), sizeof header));
  if (header.version == 0) throw refuse("the binary is damaged");
  if (header.version > binary_version) throw refuse("the binary is of a later version of VCL");
  if (header.facts_size > bytes.size() || header.contents_size > bytes.size() - header.facts_size) {
    throw refuse("the binary is cut short");
  }
  bytes = bytes.substr(0, header.facts_size + header.contents_size);
  if (header.hash != fnv1a(bytes)) throw refuse("the binary is damaged");
  try {
    Binary binary{.kernels = decode<std::vector<KernelFacts>>(bytes.substr(0, header.facts_size))};
    bytes.remove_prefix(header.facts_size);
    header.version == 1 ? void(binary.native = bytes) : take_contents(binary, bytes);
    return binary;
  } catch (const ProtocolError&) {
    throw refuse("the binary is damaged");
  }
}

}  // namespace vcl::icd
