#include "mgl-programs/common/exit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "common/text.hpp"

namespace app {

int guarded(const char* program, const std::function<int()>& body) noexcept {
  try {
    return body();
  } catch (const Exit& exit) {
    return exit.status;
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: the host is out of memory\n", program);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program, vcl::text::printable(error.what(), "\t\n").c_str());
  }
  return cannot_run;
}

void require_host_memory(double bytes) {
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes <= installed) return;
  throw std::runtime_error(fmt::format("this size needs {:.1f} GiB on the host, which has {:.1f}",
                                       bytes * 0x1p-30, installed * 0x1p-30));
}

}  // namespace app
