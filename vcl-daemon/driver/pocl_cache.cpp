#include "vcl-daemon/driver/pocl_cache.hpp"

#include <fcntl.h>

#include <chrono>
#include <thread>

#include "common/files.hpp"
#include "common/text.hpp"

namespace vcl::daemon {

bool has_pocl_cache(const Device& device) {
  const char* setting = std::getenv("POCL_KERNEL_CACHE");  // NOLINT(concurrency-mt-unsafe)
  return text::lower(device.driver().platform.version).find(" pocl ") != std::string::npos &&
         (setting == nullptr || *setting == '1');
}

Descriptor lock_pocl_cache(std::string_view source) {
  using namespace std::chrono_literals;
  const char* named = std::getenv("POCL_CACHE_DIR");  // NOLINT(concurrency-mt-unsafe)
  const std::string folder = named != nullptr ? named : user_cache_root() + "/pocl/kcache";
  Descriptor file(::open((folder + "/vcl.lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

  // A byte of one empty file stands for each source.
  struct flock byte{};
  byte.l_type = F_WRLCK;
  byte.l_start = static_cast<off_t>(std::hash<std::string_view>()(source) % (1U << 30U));
  byte.l_len = 1;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (file && ::fcntl(file.get(), F_OFD_SETLK, &byte) != 0 && errno == EAGAIN &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(2ms);
  }
  return file;
}

}  // namespace vcl::daemon
