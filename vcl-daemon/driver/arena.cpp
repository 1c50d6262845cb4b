#include "vcl-daemon/driver/arena.hpp"

#include <fmt/core.h>

#include <numeric>

#include "common/pages.hpp"

namespace vcl::daemon {

Arena::Arena(std::uint64_t address, std::uint64_t size)
    : size_(size), memory_(reserve_pages(address, size)) {
  if (memory_ && reinterpret_cast<std::uintptr_t>(base()) == address) return;
  throw ClError(CL_OUT_OF_RESOURCES,
                fmt::format("its worker cannot map {} bytes at {:#x}", size, address));
}

Arena::Arena(const std::shared_ptr<Device>& device, std::uint64_t size, bool cleared)
    : owner_(device), size_(size) {
  Driver& driver = device->driver();
  const Native<cl_context> context = device->context();
  const auto guard = driver.guard();
  void* memory = clSVMAlloc(context.get(), CL_MEM_READ_WRITE, size, 0);
  if (memory == nullptr) {
    throw ClError(CL_OUT_OF_RESOURCES,
                  fmt::format("its driver refuses {} bytes of shared virtual memory", size));
  }
  memory_.reset(static_cast<std::byte*>(memory), [&driver, context](std::byte* unused) {
    ThreadPool::outside_handler([&driver, context, unused] {
      const auto lock = driver.guard();
      clSVMFree(context.get(), unused);
    });
  });
  if (!cleared) return;
  device->run_now([&](cl_command_queue queue, Events& events) {
    static constexpr cl_uint4 zeros{};
    events.push_back(driver.enqueue("clEnqueueSVMMemFill", clEnqueueSVMMemFill, queue, memory,
                                    &zeros, std::gcd(size, sizeof zeros), size));
  });
}

std::shared_ptr<std::byte> Arena::place(const Device& device, std::uint64_t address,
                                        std::uint64_t size) {
  const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(base());
  const bool is_visible =
      owner_ ? owner_->id() == device.id() : device.addressing() == Addressing::worker;
  if (!is_visible || !Box::linear(offset, size).fits(size_)) {
    throw ProtocolError("a storage is not within an arena of its device");
  }
  if (owner_) return {memory_, base() + offset};

  const auto runs = runs_.lock();
  auto first = runs->lower_bound(offset);
  if (first != runs->end() && first->first == offset && first->second.end == offset + size) {
    if (auto same = first->second.memory.lock()) return same;
  }
  // The client reuses addresses once their operations have ended, which may be before those have
  // let go of their storages. Such storages no longer have a say in the pages.
  if (first != runs->begin() && std::prev(first)->second.end > offset) --first;
  runs->erase(first, runs->lower_bound(offset + size));
  const auto let_go = [self = shared_from_this(), offset](std::byte*) mutable {
    ThreadPool::outside_handler([self = std::move(self), offset] { self->vacate(offset); });
  };
  std::shared_ptr<std::byte> memory(base() + offset, let_go);
  runs->emplace(offset, Run{offset + size, memory});
  return memory;
}

void Arena::vacate(std::uint64_t offset) {
  const auto runs = runs_.lock();
  const auto found = runs->find(offset);
  if (found == runs->end() || !found->second.memory.expired()) return;
  wipe_pages(base() + offset, found->second.end - offset);
  runs->erase(found);
}

}  // namespace vcl::daemon
