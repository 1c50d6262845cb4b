// Two GPUs, on buses 2 and 1. $FAKE_NVML names a file with the temperature and the free bytes of
// the one on bus 1. Without that file the library does not start, as without its kernel driver.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>

namespace {

std::array<unsigned, 2> buses{2, 1};

std::uint64_t figure(const unsigned* bus, int which) {
  std::array<std::uint64_t, 2> figures{30, 1 << 20};
  if (*bus == 1) std::ifstream(std::getenv("FAKE_NVML")) >> figures[0] >> figures[1];
  return figures.at(which);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {

int nvmlInit_v2() { return std::ifstream(std::getenv("FAKE_NVML")) ? 0 : 9; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = buses.size();
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned** gpu) {
  *gpu = &buses.at(index);
  return 0;
}

/// The bus follows 16 bytes of text and the domain.
int nvmlDeviceGetPciInfo_v3(const unsigned* gpu, unsigned* words) {
  words[5] = *gpu;
  return 0;
}

int nvmlDeviceGetTemperature(const unsigned* gpu, int /*sensor*/, unsigned* degrees) {
  *degrees = figure(gpu, 0);
  return 0;
}

/// The total, what is free, and what is used.
int nvmlDeviceGetMemoryInfo(const unsigned* gpu, std::uint64_t* bytes) {
  bytes[1] = figure(gpu, 1);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
