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

  /// An *image*: zeros of its own for only `bytes` of some buffer, at their offsets in that buffer.
  static std::shared_ptr<Storage> image(Interval bytes);
  /// The same with its memory reserved, to be filled. Null if the host has no room.
  static std::shared_ptr<Storage> try_image(Interval bytes);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] BufferType type() const { return type_; }
  [[nodiscard]] bool wraps() const { return wrapped_ != nullptr; }

  /// The copy on the host. Memory of its own is reserved at the first call, which may throw Error.
  [[nodiscard]] std::byte* host();

  void set_name(std::string name);
  [[nodiscard]] std::string name() const;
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
  std::size_t first_ = 0;  // of an image
  std::size_t size_;
  BufferType type_;

  mutable std::mutex mutex_;
  std::unique_ptr<std::byte, Release> owned_;
  std::string name_;
};

/// A run of bytes of one buffer.
struct Extent {
  std::shared_ptr<Storage> buffer;
  Interval bytes;
};

}  // namespace MGL::detail
