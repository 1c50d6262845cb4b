#include "mgl-programs/common/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <system_error>

#include "common/text.hpp"

namespace app {
namespace {

namespace fs = std::filesystem;

constexpr const char* standard_output = "/dev/stdout";

[[noreturn]] void unreadable(const fs::path& file, std::string_view why) {
  throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), why));
}

bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}

std::string from_utf16(const fs::path& file, std::string& text) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) cannot("read", file, errno);
  std::string converted(text.size() / 2 * 3, '\0');
  char* from = text.data();
  char* to = converted.data();
  std::size_t left = text.size();
  std::size_t room = converted.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left != 0) {
    unreadable(file, fmt::format("its UTF-16 is broken or cut off at byte {}", text.size() - left));
  }
  converted.resize(converted.size() - room);
  return converted;
}

void require_text(const fs::path& file, std::string_view bytes) {
  if (bytes.find('\0') == std::string_view::npos) return;
  unreadable(file, "it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark");
}

/// A pipe or a device, which must be written in place. So must the file that the shell has opened.
bool is_stream(const fs::path& file) {
  std::error_code missing;
  return file == standard_output || fs::is_other(file, missing);
}

std::string link_to(std::FILE* stream) { return fmt::format("/proc/self/fd/{}", fileno(stream)); }

/// A file that has no name yet, and so is gone if the program is killed. Null where there is none.
Stream open_nameless(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  Stream stream(descriptor >= 0 ? fdopen(descriptor, "wb") : nullptr, &std::fclose);
  if (stream && access(link_to(stream.get()).c_str(), F_OK) != 0) stream.reset();
  return stream;
}

}  // namespace

void cannot(const char* verb, const fs::path& file, int error) {
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", verb, file.string()));
}

Stream open_to_read(const fs::path& file) {
  Stream stream(std::fopen(file.c_str(), "rbe"), &std::fclose);
  if (!stream) cannot("read", file, errno);
  return stream;
}

std::string read_text(const fs::path& file, std::size_t most_bytes) {
  const auto require_room = [&](std::size_t bytes) {
    if (bytes <= most_bytes) return;
    unreadable(file, fmt::format("it is larger than the limit of {} MiB", most_bytes >> 20U));
  };
  const Stream stream = open_to_read(file);
  std::string text;
  std::error_code unknown;
  if (const std::size_t size = fs::file_size(file, unknown); !unknown) {
    require_room(size);
    text.reserve(size);
  }
  std::string block(std::size_t{1} << 16U, '\0');
  while (const std::size_t bytes = std::fread(block.data(), 1, block.size(), stream.get())) {
    require_room(text.size() + bytes);
    text.append(block, 0, bytes);
    if (!is_utf16(text)) require_text(file, {block.data(), bytes});
  }
  if (std::ferror(stream.get()) != 0) cannot("read", file, errno);
  if (is_utf16(text)) {
    text = from_utf16(file, text);
    require_text(file, text);
  }
  text.erase(0, text.size() - vcl::text::without_bom(text).size());
  return text;
}

std::string read_source(const fs::path& file) { return read_text(file, std::size_t{64} << 20U); }

void require_writable(const fs::path& file) {
  if (file == standard_output) return;
  if (access(file.c_str(), W_OK) != 0 && errno != ENOENT) cannot("write", file, errno);
  if (fs::is_directory(file)) cannot("write", file, EISDIR);
  if (is_stream(file)) return;
  const fs::path folder = fs::weakly_canonical(fs::absolute(file)).parent_path();
  if (access(folder.c_str(), W_OK) != 0) cannot("write", file, errno);
}

Output::Output() : Output(standard_output) {}

Output::Output(const fs::path& file) : name_(file), stream_(nullptr, &std::fclose) {
  require_writable(file);
  if (file == standard_output) {
    stream_ = Stream(stdout, &std::fflush);
  } else if (is_stream(file)) {
    stream_.reset(std::fopen(file.c_str(), "wbe"));
  } else {
    static std::atomic<unsigned> drafts = 0;
    target_ = fs::weakly_canonical(fs::absolute(file));  // a link stays a link
    draft_ = target_.parent_path() / fmt::format(".draft-{}-{}", getpid(), drafts++);
    stream_ = open_nameless(target_.parent_path());
    nameless_ = stream_ != nullptr;
    if (!nameless_) stream_.reset(std::fopen(draft_.c_str(), "wbxe"));
  }
  if (!stream_) cannot("write", file, errno);
}

Output::~Output() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Output::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1) cannot("write", name_, errno);
}

void Output::commit() {
  if (nameless_ && linkat(AT_FDCWD, link_to(stream_.get()).c_str(), AT_FDCWD, draft_.c_str(),
                          AT_SYMLINK_FOLLOW) != 0) {
    cannot("write", name_, errno);
  }
  if (stream_.get_deleter()(stream_.release()) != 0) cannot("write", name_, errno);
  if (draft_.empty()) return;
  if (fs::exists(target_)) fs::permissions(draft_, fs::status(target_).permissions());
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) cannot("write", name_, errno);
  draft_.clear();
}

}  // namespace app
