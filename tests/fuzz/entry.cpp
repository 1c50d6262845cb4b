#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "tests/fuzz/fuzz.hpp"

namespace vcl::fuzz {

void expect(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

std::string file_with(std::string_view content) {
  static const int file = ::memfd_create("input", MFD_CLOEXEC);
  expect(::fchmod(file, S_IRUSR | S_IWUSR) == 0 && ::ftruncate(file, 0) == 0 &&
             ::pwrite(file, content.data(), content.size(), 0) == std::ssize(content),
         "the input can be written");
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace vcl::fuzz

/// Writes the seeds into the corpus, if the last argument is a folder.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::string corpus = (*argv)[*argc - 1];
  for (int number = 0; const std::string& seed : vcl::fuzz::seeds()) {
    std::ofstream(corpus + "/seed-" + std::to_string(number++), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  vcl::fuzz::test({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
