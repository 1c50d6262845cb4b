#pragma once

#include <mgl/buffer.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>

#include "mgl/core/history.hpp"

namespace MGL::detail {

struct Job;
struct Spread;

/// What all handles and slices of a buffer share. Tasks keep it alive after the last handle.
class Storage {
 public:
  /// Wraps `data`, or has zeros of its own if that is null.
  Storage(void* data, std::size_t size, BufferType type = MEMORY);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] BufferType type() const { return type_; }
  [[nodiscard]] bool wraps() const { return wrapped_ != nullptr; }

  /// The copy on the host. Memory of its own is reserved at the first call, which may throw Error.
  [[nodiscard]] std::byte* host();

  void set_name(std::string name);
  /// "buffer 'name'", or "a buffer of N bytes".
  [[nodiscard]] std::string describe() const;

  std::atomic<Access> access = INOUT;
  bool read_only = false;            ///< Set before the storage is shared.
  std::atomic<bool> closed = false;  ///< The last handle has gone.

  // Guarded by the scheduler's mutex.
  History<Job> history;
  std::size_t uses = 0;            ///< By unfinished jobs.
  bool blank;                      ///< All zeros, since nothing has written it yet.
  std::shared_ptr<Spread> spread;  ///< How its last scattered task was divided among devices.

 private:
  struct Release {
    void operator()(std::byte* memory) const;
    std::size_t size;
  };

  std::byte* wrapped_;
  std::size_t size_;
  BufferType type_;

  mutable std::mutex mutex_;
  std::unique_ptr<std::byte, Release> owned_;
  std::string name_;
};

}  // namespace MGL::detail
