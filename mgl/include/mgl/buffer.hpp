#pragma once

#include <mgl/export.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

namespace MGL {

class Task;

namespace detail {
class Storage;
struct Internals;
}  // namespace detail

/// What a task does to a buffer. The order of tasks and the movement of data follow from it.
enum Access : unsigned {
  INPUT = 1,     ///< Reads it.
  OUTPUT = 2,    ///< Writes it and does not read it. Bytes that it leaves alone keep their values.
  INOUT = 3,     ///< Reads and writes it.
  OVERWRITE = 6  ///< Writes every byte, so the old ones are not sent to the device.
};

/// What a buffer is to a kernel.
enum BufferType : unsigned {
  MEMORY,  ///< A `global` or `constant` pointer.
  VALUE,   ///< A scalar or struct, by value. Its bytes are taken when the task is enqueued.
  LOCAL    ///< A `local` pointer to that many bytes. It needs no host memory.
};

/// Bytes that tasks read and write, wherever they run. See Array for the typed form.
///
/// A Buffer is a handle: copies and slices share the data. It may be made before the context and
/// outlive it. Its methods may be called from any thread.
///
/// A buffer made over the program's memory uses that memory as its copy on the host, so the memory
/// must outlive it. Results stay on the devices until Sync(), a read, Context::Finish(),
/// Context::Destroy() or the end of the last handle, which waits for the buffer's tasks and writes
/// their results back. A buffer with memory of its own never blocks when it ends.
///
/// Once it has waited, the program may change memory that no unfinished task uses and whose results
/// are back. The next task finds that out by hashes. Buffers over the same memory are kept in step.
///
/// Calls that take a range throw ERROR_RANGE when it is out of bounds. Calls that give data throw
/// the error of the task that should have written it, if that task failed.
class MGL_API Buffer {
 public:
  /// Wraps `bytes` at `data`. With a null `data` the buffer has memory of its own, all zero.
  Buffer(void* data, std::size_t bytes, Access access = INOUT, BufferType type = MEMORY);

  /// Wraps memory that MGL must not write. A task that would write it fails.
  template <class T>
    requires std::is_const_v<T>
  Buffer(T* data, std::size_t bytes, Access access = INPUT, BufferType type = MEMORY)
      : Buffer(const_cast<void*>(static_cast<const void*>(data)), bytes, access, type) {
    Protect();
  }

  /// Makes `bytes` of zeros, which take up memory only where they are used.
  explicit Buffer(std::size_t bytes) : Buffer(nullptr, bytes) {}

  /// The length in bytes.
  [[nodiscard]] std::size_t GetSize() const { return size_; }

  /// Sets the access of tasks that are enqueued from now on and do not state their own. INOUT
  /// counts as INPUT for a kernel that takes the buffer as a pointer to const.
  void SetAccess(Access access);
  /// The access last set.
  [[nodiscard]] Access GetAccess() const;

  /// Names the buffer in error messages.
  void SetName(std::string name);

  /// A handle on `bytes` from `offset`. A kernel sees it as a buffer that starts there, and only it
  /// is sent to the device. Tasks on slices that do not overlap are independent. A slice that is
  /// out of bounds is reported where it is used, by an error that names the task.
  [[nodiscard]] Buffer Slice(std::size_t offset, std::size_t bytes) const;

  /// Copies `bytes` from `offset` to `destination`, fetching them if need be. Returns false, and
  /// copies nothing, while they are locked: an unfinished task writes them.
  bool GetData(void* destination, std::size_t offset, std::size_t bytes) const;

  /// Copies `bytes` from `source` to `offset`. Returns false, and copies nothing, while they are
  /// locked: an unfinished task reads or writes them.
  bool SetData(const void* source, std::size_t offset, std::size_t bytes) const;

  /// As GetData, but waits for the tasks that lock the bytes.
  void ReadBytes(void* destination, std::size_t offset, std::size_t bytes) const;

  /// As SetData, but waits for the tasks that lock the bytes.
  void WriteBytes(const void* source, std::size_t offset, std::size_t bytes) const;

  /// Waits for the tasks that write the buffer, and brings their results to the memory that it
  /// wraps. Devices keep their copies.
  void Sync() const;

  /// Starts a Sync() and returns the task to wait for, so that many buffers can travel at once.
  [[nodiscard]] Task SyncAsync() const;

  /// Says that the program has changed the wrapped memory: devices drop their copies, and a failed
  /// task's error is forgotten. It does not block, so change the memory only while no unfinished
  /// task uses it.
  void HostChanged() const;

  /// Promises that the program calls Sync() before it reads the wrapped memory and HostChanged()
  /// after it changes it, and has no other buffer over it. MGL then hashes nothing, and
  /// Context::Finish() fetches nothing.
  void TrustHost() const;

  /// Says that the contents are no longer wanted, so they are not written back, and frees their
  /// memory on the devices. They are undefined until they are written again. Waits for the tasks
  /// that use the buffer.
  void Discard() const;

 private:
  friend struct detail::Internals;

  void Protect();

  std::shared_ptr<detail::Storage> storage_;
  std::shared_ptr<void> lease_;  // the last one to go closes the storage
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
  std::shared_ptr<const std::string> fault_;  // why this slice is out of bounds
};

}  // namespace MGL
