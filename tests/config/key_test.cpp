#include "vcl-wire/config/key.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "common/error.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch.hpp"

namespace vcl {
namespace {

class KeyFiles : public testing::Test {
 protected:
  Key load(const std::string& content, mode_t mode = 0600) const {
    const std::string path = scratch.write("my key", content);
    ::chmod(path.c_str(), mode);
    return load_key_file(path);
  }

  static auto refusal(const std::string& cause) {
    return testing::ThrowsMessage<ConfigError>(testing::HasSubstr(cause));
  }

  test::Scratch scratch;
  std::string digits = "01fe" + std::string(60, '0');
};

TEST_F(KeyFiles, ArePrivateFreshAndNeverOverwritten) {
  const std::string path = scratch / "new/folder/key";
  const Key key = create_key_file(path);
  EXPECT_EQ(test::run({.argv = {"stat", "-c", "%a", path}}).out, "600\n");
  EXPECT_THAT([&] { create_key_file(path); }, refusal("already exists"));
  EXPECT_EQ(load_key_file(path), key);
  EXPECT_EQ(test::run({.argv = {"ls", "-A", scratch / "new/folder"}}).out, "key\n");
  EXPECT_NE(create_key_file(scratch / "other"), key);
}

TEST_F(KeyFiles, SurviveBeingPastedIntoAnEditor) {
  const Key expected{{0x01, 0xfe}};
  EXPECT_EQ(load("vcl-key 1 " + digits + "\n"), expected);
  EXPECT_EQ(load("\uFEFF vcl-key  1\r\n01FE" + digits.substr(4) + " \r\n\r\n"), expected);
}

TEST_F(KeyFiles, ThatAreWrongAreRefusedWithTheCause) {
  EXPECT_THAT([&] { load(""); }, refusal("holds no VCL key"));
  EXPECT_THAT([&] { load("vcl-key 2 " + digits); }, refusal("has version 2"));
  EXPECT_THAT([&] { load("vcl-key 1 " + digits.substr(1)); }, refusal("damaged"));
  EXPECT_THAT([&] { load("vcl-key 1 g" + digits.substr(1)); }, refusal("damaged"));
  EXPECT_THAT([&] { load_key_file(scratch / "none"); }, refusal("does not exist"));
  EXPECT_THAT([&] { load_key_file(scratch.path()); }, refusal("Is a directory"));
  EXPECT_THAT([&] { load_key_file("/dev/zero"); }, refusal("over 4096 bytes"));
}

TEST_F(KeyFiles, ThatOthersCanReadAreRefusedWithTheCommandThatMendsThem) {
  EXPECT_THAT([&] { load("vcl-key 1 " + digits, 0640); },
              refusal("chmod 600 '" + scratch / "my key" + "'"));
}

TEST_F(KeyFiles, AreTheSameForDaemonsThatStartAtOnce) {
  std::array<Key, 8> keys;
  {
    std::vector<std::jthread> starters;
    starters.reserve(keys.size());
    for (Key& key : keys) {
      starters.emplace_back([&] { key = load_or_create_key_file(scratch / "config/vcl/key"); });
    }
  }
  EXPECT_THAT(keys, testing::Each(load_key_file(scratch / "config/vcl/key")));
}

}  // namespace
}  // namespace vcl
