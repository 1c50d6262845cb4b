#include "mgl/core/storage.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <mgl/error.hpp>

#include <cstdint>
#include <utility>

#include "common/pages.hpp"

namespace MGL::detail {

Storage::Storage(void* data, std::size_t size, BufferType type)
    : Buffer(size), history(size), wrapped_(static_cast<std::byte*>(data)), type_(type) {
  if (wraps()) claim_for_host(Box::linear(0, size));
}

std::shared_ptr<Storage> Storage::make_placeholder() {
  auto made = std::make_shared<Storage>(nullptr, size());
  const std::scoped_lock lock(mutex_);
  made->name_ = name_;
  placeholder_ = made;
  return made;
}

std::shared_ptr<Storage> Storage::snapshot(Range bytes) {
  auto made = std::make_shared<Storage>(nullptr, bytes.end);
  made->first_ = bytes.begin;
  return made;
}

std::shared_ptr<Storage> Storage::try_snapshot(Range bytes) {
  auto made = snapshot(bytes);
  try {
    std::byte* const memory = made->host_memory() + bytes.begin;
    // Page faults would take longer than the copy.
    if (bytes.size() >= std::size_t{2} << 20) madvise(memory, bytes.size(), MADV_HUGEPAGE);
  } catch (const Error&) {
    return nullptr;
  }
  return made;
}

std::byte* Storage::host_memory() {
  if (wraps()) return wrapped_;
  const std::scoped_lock lock(mutex_);
  constexpr std::size_t widest_alignment = 128;  // of OpenCL's double16
  if (!owned_) owned_ = vcl::allocate_pages(size() - first_, widest_alignment, MAP_NORESERVE);
  if (!owned_) {
    throw Error(ERROR_HOST,
                fmt::format("the host has no room for a buffer of {} bytes", size() - first_));
  }
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(owned_.get()) - first_);
}

void Storage::set_name(std::string name) {
  const std::scoped_lock lock(mutex_);
  if (const auto placeholder = placeholder_.lock()) placeholder->set_name(name);
  name_ = std::move(name);
}

std::string Storage::name() const {
  const std::scoped_lock lock(mutex_);
  return name_;
}

std::string Storage::describe() const {
  const std::scoped_lock lock(mutex_);
  return name_.empty() ? fmt::format("a buffer of {} bytes", size())
                       : fmt::format("buffer '{}'", name_);
}

}  // namespace MGL::detail
