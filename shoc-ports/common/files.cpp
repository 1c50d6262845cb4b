#include "shoc-ports/common/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <system_error>

namespace shoc {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot(const char* verb, const fs::path& file, int error = errno) {
  throw std::system_error(error, std::generic_category(),
                          std::string("cannot ") + verb + " " + file.string());
}

/// Reads a file or a pipe to its end, and returns the number of bytes.
template <class Container>
std::size_t read_all(const fs::path& file, Container& into, std::size_t expected_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rb"),
                                                               &std::fclose);
  if (!stream) cannot("read", file);
  constexpr std::size_t element = sizeof(typename Container::value_type);
  std::size_t bytes = 0;
  for (std::size_t room = expected_bytes + 4096; bytes == into.size() * element; room *= 2) {
    into.resize(room / element);
    const auto rest = std::as_writable_bytes(std::span(into)).subspan(bytes);
    bytes += std::fread(rest.data(), 1, rest.size(), stream.get());
  }
  if (std::ferror(stream.get()) != 0) cannot("read", file);
  into.resize(bytes / element);
  return bytes;
}

bool write_all(const fs::path& file, std::span<const float> values) {
  std::FILE* stream = std::fopen(file.c_str(), "wb");
  if (stream == nullptr) return false;
  const std::size_t written = std::fwrite(values.data(), sizeof(float), values.size(), stream);
  return std::fclose(stream) == 0 && written == values.size();
}

/// A pipe or a device, which must be written in place.
bool is_stream(const fs::path& file) {
  std::error_code missing;
  return fs::is_other(file, missing);
}

}  // namespace

std::string read_source(const fs::path& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text;
  read_all(file, text, 0);
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

std::vector<float> read_floats(const fs::path& file,
                               const std::function<void(std::size_t)>& check_length) {
  std::error_code unknown;
  const std::size_t bytes = fs::file_size(file, unknown);
  if (!unknown) check_length(bytes);
  std::vector<float> values;
  check_length(read_all(file, values, unknown ? 0 : bytes));
  return values;
}

void require_writable(const fs::path& file) {
  if (access(file.c_str(), W_OK) != 0 && errno != ENOENT) cannot("write", file);
  if (fs::is_directory(file)) cannot("write", file, EISDIR);
  if (is_stream(file)) return;
  const fs::path folder = fs::weakly_canonical(fs::absolute(file)).parent_path();
  if (access(folder.c_str(), W_OK) != 0) cannot("write", file);
}

void write_floats(const fs::path& file, std::span<const float> values) {
  if (is_stream(file)) {
    if (!write_all(file, values)) cannot("write", file);
    return;
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(file));  // a link stays a link
  const fs::path draft = target.parent_path() / (".shoc-" + std::to_string(getpid()));
  const bool written = write_all(draft, values);
  if (written && fs::exists(target)) fs::permissions(draft, fs::status(target).permissions());
  if (!written || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    cannot("write", file, error);
  }
}

}  // namespace shoc
