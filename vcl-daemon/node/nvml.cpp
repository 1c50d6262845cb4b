#include "vcl-daemon/node/nvml.hpp"

#include <dlfcn.h>

#include <array>
#include <semaphore>

#include "vcl-daemon/policy/device_choice.hpp"
#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {
namespace {

constexpr std::chrono::seconds nvml_interval{1};
constexpr std::chrono::seconds nvml_patience{10};

// The library's own nvmlPciInfo_t and nvmlMemory_t.
struct NvmlPci {
  std::array<char, 16> short_address;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> address;
};

struct NvmlMemory {
  std::uint64_t total, free, used;
};

class NvmlLibrary {
 public:
  explicit NvmlLibrary(void* handle) : handle_(handle) {}

  /// It fails to start until the kernel's driver is loaded, so that is tried each time.
  std::vector<GpuReading> read() {
    has_started_ = has_started_ || call("nvmlInit_v2");
    unsigned count = 0;
    if (!has_started_ || !call("nvmlDeviceGetCount_v2", &count)) return {};
    std::vector<GpuReading> readings;
    for (unsigned index = 0; index < count; ++index) {
      void* gpu = nullptr;
      if (call("nvmlDeviceGetHandleByIndex_v2", index, &gpu)) readings.push_back(read(gpu));
    }
    return readings;
  }

 private:
  /// Returns whether the function is there and has succeeded.
  template <class... Argument>
  bool call(const char* name, Argument... arguments) const {
    const auto function = reinterpret_cast<int (*)(Argument...)>(::dlsym(handle_, name));
    return function != nullptr && function(arguments...) == 0;
  }

  GpuReading read(void* gpu) const {
    constexpr int sensor_on_the_die = 0;
    GpuReading reading;
    if (NvmlPci pci{}; call("nvmlDeviceGetPciInfo_v3", gpu, &pci)) {
      reading.pci_address = pci_address(pci.domain, pci.bus, pci.device, 0);
    }
    if (unsigned degrees = 0; call("nvmlDeviceGetTemperature", gpu, sensor_on_the_die, &degrees)) {
      reading.temperature = static_cast<float>(degrees);
    }
    if (NvmlMemory memory{}; call("nvmlDeviceGetMemoryInfo", gpu, &memory)) {
      reading.memory_free = memory.free;
    }
    return reading;
  }

  void* handle_;
  bool has_started_ = false;
};

}  // namespace

struct Nvml::Shared {
  struct Latest {
    std::vector<GpuReading> readings;
    std::chrono::steady_clock::time_point time;
  };

  void watch(NvmlLibrary library) {
    for (bool is_first = true; is_first || !stop.try_acquire_for(nvml_interval); is_first = false) {
      std::vector<GpuReading> readings = library.read();
      *latest.lock() = {std::move(readings), std::chrono::steady_clock::now()};
      if (is_first) started.release();
    }
    stopped.release();
  }

  Guarded<Latest> latest;
  std::binary_semaphore started{0};
  std::binary_semaphore stop{0};
  std::binary_semaphore stopped{0};
};

Nvml::Nvml() {
  void* handle = ::dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return;
  shared_ = std::make_shared<Shared>();
  start_thread("vcld-nvml", [shared = shared_, handle] { shared->watch(NvmlLibrary(handle)); });
  std::ignore = shared_->started.try_acquire_for(nvml_patience);
}

Nvml::~Nvml() {
  if (!shared_) return;
  shared_->stop.release();
  std::ignore = shared_->stopped.try_acquire_for(nvml_interval);
}

std::vector<GpuReading> Nvml::readings() const {
  if (!shared_) return {};
  const auto latest = shared_->latest.lock();
  const bool is_fresh = std::chrono::steady_clock::now() - latest->time < nvml_patience;
  return is_fresh ? latest->readings : std::vector<GpuReading>();
}

}  // namespace vcl::daemon
