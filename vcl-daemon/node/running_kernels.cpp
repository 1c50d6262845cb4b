#include "vcl-daemon/node/running_kernels.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <span>

#include "common/text.hpp"
#include "vcl-wire/io/guarded.hpp"

namespace vcl::daemon {
namespace {

constexpr std::size_t most_kernel_names = 8192;
constexpr std::size_t kernel_file_size = most_kernel_names * sizeof(RunningKernels::Entry);

struct KernelTable {
  std::span<RunningKernels::Entry> unused;
  std::map<std::string, RunningKernels::Entry*, std::less<>> by_name;
};

Locked<KernelTable> kernel_table() {
  static Guarded<KernelTable> table;
  return table.lock();
}

}  // namespace

Descriptor RunningKernels::make_file() {
  Descriptor file(checked(::memfd_create("vcld-kernels", MFD_CLOEXEC), "memfd_create"));
  checked(::ftruncate(file.get(), kernel_file_size), "ftruncate");
  return file;
}

// A kernel may have written anything there, and the worker may have cut the file short.
std::vector<std::string> RunningKernels::read(const Descriptor& file) {
  std::vector<Entry> entries(most_kernel_names);
  if (::pread(file.get(), entries.data(), kernel_file_size, 0) < 0) return {};
  std::vector<std::string> names;
  for (const auto& [launches, name] : entries) {
    if (launches == 0) continue;
    names.push_back(text::printable({name.data(), ::strnlen(name.data(), name.size())}));
  }
  return names;
}

void RunningKernels::attach(const Descriptor& file) {
  void* memory =
      ::mmap(nullptr, kernel_file_size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  checked(memory == MAP_FAILED ? -1 : 0, "mmap");
  kernel_table()->unused = {static_cast<Entry*>(memory), most_kernel_names};
}

RunningKernels::Entry* RunningKernels::entry_for(std::string_view name) {
  const auto table = kernel_table();
  auto& [unused, by_name] = *table;
  if (const auto known = by_name.find(name); known != by_name.end()) return known->second;
  if (unused.empty()) return nullptr;
  Entry& entry = std::exchange(unused, unused.subspan(1)).front();
  name.copy(entry.name.data(), entry.name.size());
  return by_name[std::string(name)] = &entry;
}

}  // namespace vcl::daemon
