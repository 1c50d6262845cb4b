#include "common/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"

namespace vcl {
namespace {

std::string without_mark_or_returns(std::string_view bytes) {
  bytes = text::without_bom(bytes);
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes.substr(i, 2) != "\r\n") text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

/// The XDG specification says to ignore a relative path.
std::string xdg_folder(const char* variable, const std::string& home, const char* in_home) {
  if (own_variable(variable).starts_with('/')) return own_variable(variable);
  return home.empty() ? "" : home + in_home;
}

}  // namespace

std::optional<SmallFile> read_small_file(const std::string& path, std::size_t limit) {
  const auto unreadable = [&](std::string_view cause) {
    return ConfigError(fmt::format("cannot read {}: {}", path, cause));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             &std::fclose);
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  struct stat status{};
  if (!file || ::fstat(::fileno(file.get()), &status) != 0) throw unreadable(error_text(errno));

  std::string bytes;
  std::array<char, 4096> block{};
  while (std::feof(file.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw unreadable(error_text(errno));
    if (bytes.size() > limit) throw unreadable(fmt::format("it is over {} bytes long", limit));
  }
  if (bytes.find('\0') != std::string::npos) throw unreadable("it is not text; save it as UTF-8");
  return SmallFile{without_mark_or_returns(bytes), status.st_mode};
}

bool replace_file(const std::string& path, std::string_view bytes) {
  std::string draft = path + ".XXXXXX";
  const int file = ::mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return false;
  const bool written = std::cmp_equal(::write(file, bytes.data(), bytes.size()), bytes.size());
  if (::close(file) == 0 && written && ::rename(draft.c_str(), path.c_str()) == 0) return true;
  ::unlink(draft.c_str());
  return false;
}

std::string own_variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string home_folder() {
  if (std::string home = own_variable("HOME"); !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

std::string user_config_folder() {
  const std::string base = xdg_folder("XDG_CONFIG_HOME", home_folder(), "/.config");
  return base.empty() ? "" : base + "/vcl";
}

std::string user_cache_root(const std::string& home) {
  return xdg_folder("XDG_CACHE_HOME", home, "/.cache");
}

std::string user_state_folder() {
  const std::string base = xdg_folder("XDG_STATE_HOME", home_folder(), "/.local/state");
  return base.empty() ? "" : base + "/vcl";
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string error_text(int error) { return std::generic_category().message(error); }

}  // namespace vcl
