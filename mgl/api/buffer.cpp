#include <fmt/core.h>
#include <mgl/buffer.hpp>
#include <mgl/task.hpp>

#include <cstring>
#include <mgl/reduction.hpp>
#include <thread>
#include <utility>

#include "mgl/graph/runtime.hpp"
#include "mgl/graph/task_record.hpp"

namespace MGL {

using namespace detail;

namespace {

void end_lease(const std::shared_ptr<Storage>& storage) {
  Scheduler& scheduler = Runtime::get().scheduler();
  Lock lock = Runtime::get().lock();
  if (!storage->wraps()) return scheduler.close(*storage);
  storage->closed = true;  // the scheduler closes it when this last job is over
  const auto save = scheduler.start_saving(storage);
  scheduler.wait_for(lock, *save);
  scheduler.wrapped_memory.remove(*storage);
  if (save->failure) report(save->failure->error.what());
}

std::optional<std::string> find_range_fault(const MemoryArgument& buffer, std::size_t offset,
                                            std::size_t bytes) {
  if (buffer.fault) return *buffer.fault;
  if (offset <= buffer.size && bytes <= buffer.size - offset) return std::nullopt;
  const bool whole = buffer.size == buffer.storage->size();
  return fmt::format("the range of {} bytes at offset {} is out of bounds of {}{}", bytes, offset,
                     whole ? "" : fmt::format("a slice of {} bytes of ", buffer.size),
                     buffer.storage->describe());
}

Use use_of(const Buffer& handle, std::size_t offset, std::size_t bytes, Access access) {
  const MemoryArgument buffer = Internals::memory(handle);
  if (const auto fault = find_range_fault(buffer, offset, bytes)) throw Error(ERROR_RANGE, *fault);
  return {buffer.storage, {buffer.offset + offset, buffer.offset + offset + bytes}, access};
}

bool is_locked(const Use& use) {
  bool locked = false;
  const auto look = [&](const auto& job) { locked |= job->is_task() && !job->is_over(); };
  if (use.writes()) {
    use.storage->history.for_each_user(Box::of(use.bytes), look);
  } else {
    use.storage->history.for_each_writer(Box::of(use.bytes), look);
  }
  return locked;
}

/// Submits a job that gives the host access to `use`, and does not wait for it.
std::shared_ptr<Job> send_to_host(const Use& use) {
  auto job = make_internal_job(Job::Kind::fetch, {use});
  Lock lock = Runtime::get().lock();
  Runtime::get().scheduler().wait_for_room(lock);
  Runtime::get().scheduler().submit(job);
  return job;
}

enum class IfLocked : std::uint8_t { give_up, wait };

/// Waits for earlier tasks on `use`, then calls `visit` on this thread with the host's copy
/// current.
template <class Visit>
bool visit_on_host(const Use& use, IfLocked if_locked, const Visit& visit) {
  Scheduler& scheduler = Runtime::get().scheduler();
  Lock lock = Runtime::get().lock();
  if (if_locked == IfLocked::give_up && is_locked(use)) {
    scheduler.poll();
    scheduler.note_wait();
    if (is_locked(use)) {
      lock.unlock();
      std::this_thread::yield();  // callers spin on this, on cores that the kernels may need
      return false;
    }
  }
  const auto job = make_internal_job(Job::Kind::visit, {use});
  scheduler.submit(job);
  scheduler.wait_or_throw(lock, *job, STATE_RUNNING);
  {
    const Unlocked unlocked(lock);
    visit();
  }
  scheduler.end_visit(*job);
  return true;
}

void refuse_null(const void* pointer, const Use& use) {
  if (pointer != nullptr || use.bytes.empty()) return;
  throw Error(ERROR_ARGUMENT,
              fmt::format("a null pointer was given for data of {}", use.storage->describe()));
}

bool read_out(const Use& use, void* destination, IfLocked if_locked) {
  refuse_null(destination, use);
  if (use.bytes.empty()) return true;
  const std::byte* const source = use.storage->host_memory() + use.bytes.begin;
  return visit_on_host(use, if_locked,
                       [&] { std::memmove(destination, source, use.bytes.size()); });
}

bool write_in(const Use& use, const void* source, IfLocked if_locked) {
  refuse_null(source, use);
  if (use.storage->read_only) {
    throw Error(ERROR_ARGUMENT,
                use.storage->describe() + " wraps const memory, and cannot be written");
  }
  if (use.bytes.empty()) return true;
  std::byte* const destination = use.storage->host_memory() + use.bytes.begin;
  return visit_on_host(use, if_locked,
                       [&] { std::memmove(destination, source, use.bytes.size()); });
}

}  // namespace

Buffer::Buffer(void* data, std::size_t bytes, Access access, BufferType type)
    : storage_(std::make_shared<Storage>(data, bytes, type)),
      lease_(nullptr, [storage = storage_](void*) { end_lease(storage); }),
      size_(bytes) {
  storage_->access = access;
  if (!storage_->wraps() || type != MEMORY || bytes == 0) return;
  const Lock lock = Runtime::get().lock();
  Runtime::get().scheduler().wrapped_memory.add(*storage_);
}

void Buffer::TrustHost() const {
  const Lock lock = Runtime::get().lock();
  Runtime::get().scheduler().wrapped_memory.remove(*storage_);
}

void Buffer::Protect() { storage_->read_only = storage_->wraps(); }

void Buffer::SetAccess(Access access) { storage_->access = access; }

Access Buffer::GetAccess() const { return storage_->access; }

void Buffer::SetName(std::string name) { storage_->set_name(std::move(name)); }

Buffer Buffer::Slice(std::size_t offset, std::size_t bytes) const {
  Buffer slice = *this;
  if (auto fault = find_range_fault(Internals::memory(*this), offset, bytes)) {
    slice.fault_ = std::make_shared<const std::string>(std::move(*fault));
  } else {
    slice.offset_ += offset;
    slice.size_ = bytes;
  }
  return slice;
}

bool Buffer::GetData(void* destination, std::size_t offset, std::size_t bytes) const {
  return read_out(use_of(*this, offset, bytes, INPUT), destination, IfLocked::give_up);
}

bool Buffer::SetData(const void* source, std::size_t offset, std::size_t bytes) const {
  return write_in(use_of(*this, offset, bytes, OVERWRITE), source, IfLocked::give_up);
}

void Buffer::ReadBytes(void* destination, std::size_t offset, std::size_t bytes) const {
  read_out(use_of(*this, offset, bytes, INPUT), destination, IfLocked::wait);
}

void Buffer::WriteBytes(const void* source, std::size_t offset, std::size_t bytes) const {
  write_in(use_of(*this, offset, bytes, OVERWRITE), source, IfLocked::wait);
}

void Buffer::Sync() const { SyncAsync().Finish(); }

Task Buffer::SyncAsync() const {
  auto record = std::make_shared<TaskRecord>();
  record->options.name = "sync";
  record->job = send_to_host(use_of(*this, 0, size_, INPUT));
  return Internals::task(std::move(record));
}

void Buffer::HostChanged() const { send_to_host(use_of(*this, 0, size_, OVERWRITE)); }

// The host's copy becomes the buffer's contents.
void Buffer::Discard() const {
  const Use use = use_of(*this, 0, size_, OVERWRITE);
  visit_on_host(use, IfLocked::wait, [&] {
    const Lock lock = Runtime::get().lock();
    Runtime::get().scheduler().discard(*use.storage, use.bytes);
  });
}

Argument::Argument(const Buffer& buffer, std::optional<Access> access,
                   const ScatterHandler* handler, Type element)
    : content_(Internals::memory(buffer)) {
  auto& memory = std::get<MemoryArgument>(content_);
  memory.access = access;
  memory.element = element;
  if (handler != nullptr) memory.partition = Internals::partition(*handler, memory.offset);
}

Argument detail::Reduced(const Buffer& buffer, Reduction reduction, Type element) {
  MemoryArgument memory = Internals::memory(buffer);
  memory.access = reduction.keeps_old ? INOUT : OVERWRITE;
  memory.element = element;
  memory.reduction = std::make_shared<const Reduction>(std::move(reduction));
  return Argument(Argument::Content(std::move(memory)));
}

}  // namespace MGL
