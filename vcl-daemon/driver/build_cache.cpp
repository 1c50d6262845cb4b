#include "vcl-daemon/driver/build_cache.hpp"

#include <algorithm>

#include "common/descriptor.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {
namespace {

/// A value is this, the facts and the driver's binary.
struct EntryHeader {
  std::uint64_t version = 4;
  std::uint64_t facts_size = 0;
};

bool depends_on_the_moment(std::string_view text) {
  return std::ranges::any_of(std::array{"__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include"},
                             [&](const char* name) { return text.find(name) != text.npos; });
}

/// PoCL's binaries differ within so many bytes.
constexpr std::size_t binary_head = 64;

}  // namespace

void BuildCache::remember_binary(const std::string& binary) const {
  store(binary.substr(0, binary_head), {.binary = binary});
}

bool BuildCache::is_cut_short(std::string_view binary) const {
  if (binary.size() < binary_head) return true;
  const std::optional<Entry> known = find(std::string(binary.substr(0, binary_head)));
  return known && known->binary.size() > binary.size() && known->binary.starts_with(binary);
}

std::optional<std::string> BuildCache::key_for(Build request, std::string_view device) const {
  const bool is_text = request.input == Build::Input::source || request.input == Build::Input::il;
  if (files_.is_off() || request.stage != Build::Stage::build || !is_text || !request.complete) {
    return std::nullopt;
  }
  request.program = {};
  request.device = {};
  std::string key = encode(request).append(device);
  if (depends_on_the_moment(key)) return std::nullopt;
  return key;
}

std::optional<BuildCache::Entry> BuildCache::find(const std::string& key) const {
  const std::string value = files_.find(key).value_or("");
  EntryHeader header;
  const std::string_view rest =
      std::string_view(value).substr(value.copy(reinterpret_cast<char*>(&header), sizeof header));
  if (rest.empty() || header.version != EntryHeader().version || header.facts_size > rest.size()) {
    return std::nullopt;
  }
  try {
    return Entry{decode<Built>(rest.substr(0, header.facts_size)),
                 std::string(rest.substr(header.facts_size))};
  } catch (const ProtocolError&) {
    return std::nullopt;
  }
}

void BuildCache::store(const std::string& key, const Entry& entry) const {
  const std::string facts = encode(entry.built);
  const EntryHeader header{.facts_size = facts.size()};
  if (!files_.store(key, std::string(bytes_of(header)) + facts + entry.binary)) {
    log::info("cannot write to the build cache in {}", files_.folder().string());
  }
}

}  // namespace vcl::daemon
