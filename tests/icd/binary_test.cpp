#include "vcl-icd/objects/binary.hpp"

#include <gtest/gtest.h>

#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {
namespace {

std::string from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

/// What version 1 stores for `kernel void k(int n)`. It must open in every later version.
std::string binary_of_version_1() {
  return from_hex(
      "56434c42494e0d0a010000000000000086000000000000000600000000000000ae86ce7afb638e8a01000000"
      "010000006b00000000010000000104000000000000009e110000a3110000000000000000000003000000696e"
      "74010000006e0001000000000000080000000000000000000000000000000000000000000000000000000000"
      "0000000000000000000000000000000000000000000000000000000000000000000000000000000000006e61"
      "74697665");
}

TEST(Binaries, OfVersion2Open) {
  const std::string sample = from_hex(
      "56434c42494e0d0a020000000000000086000000000000004b00000000000000f704059f13a53c6201000000"
      "010000006b00000000010000000104000000000000009e110000a3110000000000000000000003000000696e"
      "74010000006e0001000000000000080000000000000000000000000000000000000000000000000000000000"
      "0000000000000000000000000000000000000000000000000000000000000000000000000000000000000600"
      "0000000000006e617469766505000000000000006d6f64656c0600000000000000736f757263650300000000"
      "0000002d444e03000000000000006e2e68040000000000000074657874");
  const Binary binary = unwrap_binary(sample);
  EXPECT_EQ(binary.native, "native");
  EXPECT_EQ(binary.model, "model");
  EXPECT_EQ(binary.kernels.at(0).name, "k");
  EXPECT_EQ(binary.source.value().content, "source");
  EXPECT_EQ(binary.source.value().options, "-DN");
  EXPECT_EQ(binary.source.value().files.at(0).name, "n.h");
  EXPECT_EQ(wrap_binary(binary), sample);
}

TEST(Binaries, OfVersion1Open) {
  const Binary binary = unwrap_binary(binary_of_version_1());
  EXPECT_EQ(binary.native, "native");
  ASSERT_EQ(binary.kernels.size(), 1U);
  const KernelFacts& kernel = binary.kernels[0];
  EXPECT_EQ(kernel.name, "k");
  EXPECT_EQ(kernel.work_group_size, 256U);
  ASSERT_EQ(kernel.parameters.size(), 1U);
  EXPECT_EQ(kernel.parameters[0].kind, ParameterKind::value);
  EXPECT_EQ(kernel.parameters[0].size, 4U);
  EXPECT_EQ(kernel.parameters[0].name, "n");
}

TEST(Binaries, ThatAreCutOrChangedAnywhereAreRefused) {
  const std::string whole = binary_of_version_1();
  for (std::size_t i = 8; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    EXPECT_THROW(unwrap_binary(changed), ClError) << "byte " << i;
    EXPECT_THROW(unwrap_binary(whole.substr(0, i)), ClError) << i << " bytes";
  }
}

}  // namespace
}  // namespace vcl::icd
