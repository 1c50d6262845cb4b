#include "pragma-translator/driver/system.hpp"

#include "common/process/foreground.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace mglc {
namespace {

[[noreturn]] void fail_with(int error, std::string_view action, std::string_view object) {
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} '{}'", action, object));
}

}  // namespace

void require_readable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) fail_with(errno, "read", path);
  if (std::filesystem::is_directory(path)) fail_with(EISDIR, "read", path);
  if (!std::filesystem::is_regular_file(path)) {
    throw std::runtime_error(fmt::format("cannot read '{}': it is not a regular file", path));
  }
}

void write_file(const std::string& path, std::string_view text) {
  std::FILE* file = path == "-" ? stdout : std::fopen(path.c_str(), "wb");
  if (file == nullptr) fail_with(errno, "write", path);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if ((file == stdout ? std::fflush(file) : std::fclose(file)) != 0 || !is_whole) {
    fail_with(errno, "write", path);
  }
}

void remove_regular_file(const std::string& path) {
  std::error_code ignored;
  if (path != "-" && is_regular_file(std::filesystem::symlink_status(path, ignored))) {
    std::filesystem::remove(path, ignored);
  }
}

int run_command(const Words& command, bool is_silent) {
  namespace process = vcl::process;
  process::Command laid_out(command);
  process::Setup setup;
  if (is_silent) setup.descriptors[STDERR_FILENO] = process::null_device;
  const vcl::SignalsBlocked restores_the_mask(vcl::signal_set({}));
  return process::shell_status(process::run_in_foreground(std::move(setup), [&] {
    const std::string cause = std::generic_category().message(laid_out.exec());
    fmt::print(stderr, "mglc: error: cannot run '{}': {}\n", command.front(), cause);
    return 1;
  }));
}

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::string name =
      fmt::format("{}/mglc-XXXXXX", parent != nullptr && *parent != 0 ? parent : "/tmp");
  if (mkdtemp(name.data()) == nullptr) fail_with(errno, "make", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace mglc
