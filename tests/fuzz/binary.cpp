// The container of a program binary.
#include "vcl-icd/objects/binary.hpp"

#include <array>

#include "common/descriptor.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::fuzz {
namespace {

constexpr std::size_t header_size = 40;

/// A checksum is no defence, and would hide what lies behind it. The first size stays as it is.
std::string with_right_checksum(std::string container) {
  const std::string_view body = std::string_view(container).substr(header_size);
  std::uint64_t facts = 0;
  container.copy(reinterpret_cast<char*>(&facts), sizeof facts, 16);
  const std::uint64_t native = body.size() - facts;
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : body) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return container.replace(24, 8, bytes_of(native)).replace(32, 8, bytes_of(hash));
}

std::string wrap(const icd::Binary& binary) {
  const std::string facts = encode(binary.kernels);
  const std::array<std::uint64_t, 4> header{1, facts.size()};
  return with_right_checksum("VCLBIN\r\n" + std::string(bytes_of(header)) + facts + binary.native);
}

void unwrap(std::string_view input) try {
  const icd::Binary binary = icd::unwrap_binary(input);
  const std::string again = binary.source ? icd::wrap_binary(binary) : wrap(binary);
  expect(input.starts_with("VCLBIN\r\n") ? input.starts_with(again) : binary.native == input,
         "a binary is read exactly");
} catch (const ClError& error) {
  expect(error.status() == CL_INVALID_BINARY, "a bad container is an invalid binary");
}

}  // namespace

std::vector<std::string> seeds() {
  const KernelFacts kernel{"add", "", {{ParameterKind::buffer, 8, 1, 2, 3, "int*", "p"}, {}}, 256};
  const std::string container = wrap({"the driver's own", {kernel, {}}});
  expect(icd::unwrap_binary(container).kernels.size() == 2, "this fuzzer knows the layout");
  const Build source{.content = "source", .options = "-w", .files = {{"a.h", "text"}}};
  return {container, wrap({}), "\x7f" + std::string("ELF"),
          icd::wrap_binary({"native", {kernel}, "model", source})};
}

void test(std::string_view input) {
  unwrap(input);
  if (input.size() >= header_size) unwrap(with_right_checksum(std::string(input)));
}

}  // namespace vcl::fuzz
