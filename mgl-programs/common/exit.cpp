#include "mgl-programs/common/exit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

namespace app {

int guarded(const char* program, const std::function<int()>& body) noexcept {
  try {
    return body();
  } catch (const Exit& exit) {
    return exit.status;
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: the host is out of memory\n", program);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program, printable(error.what(), true).c_str());
  }
  return cannot_run;
}

std::string printable(std::string_view text, bool lines) {
  std::string safe;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool plain = (code >= ' ' && code != 0x7F) || code == '\t' || (lines && code == '\n');
    safe += plain ? std::string(1, letter) : fmt::format("\\x{:02x}", code);
  }
  return safe;
}

void require_host_memory(double bytes) {
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes <= installed) return;
  throw std::runtime_error(fmt::format("this size needs {:.1f} GiB on the host, which has {:.1f}",
                                       bytes * 0x1p-30, installed * 0x1p-30));
}

}  // namespace app
