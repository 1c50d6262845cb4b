#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

/// A buffer's or an image's bytes on one device, allocated at first use. Thread-safe. Boxes must
/// fit, and those of an image must hold whole pixels.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  /// With `cleared` it starts as zeros, and not as whatever the device last held there.
  Storage(std::shared_ptr<Device> device, std::uint64_t size, std::optional<ImageLayout> image,
          bool cleared);
  /// One that lies in an Arena, and is never paged out. Its buffer starts `lead` bytes earlier.
  Storage(std::shared_ptr<Device> device, std::uint64_t size, std::shared_ptr<std::byte> placed,
          std::uint64_t lead);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// `check`, unless it is empty, runs before each use and may throw. Set it before the first.
  void check_before_use(std::function<void()> check) { check_ = std::move(check); }

  /// Where kernels see it, if it lies in an Arena; or null.
  [[nodiscard]] std::byte* address() const { return placed_.get(); }

  /// Whether `memory` may be used in place of `transfer`.
  [[nodiscard]] bool direct() const { return !image_ && device_->shares_memory(); }
  /// Calls no driver.
  std::shared_ptr<std::byte> memory();

  /// OpenCL leaves it undefined to write a buffer while another queue uses a sub-buffer of it. So
  /// from now on, a command on part of it goes through a sub-buffer of its own.
  void subdivide();

  // ---- For the Pager ----

  /// The Pager's time at its last use, or 0 while it is not on the device.
  [[nodiscard]] std::uint64_t used_at() const { return used_at_; }
  /// Gives up its native objects and keeps its bytes.
  void page_out();

  // ---- For use within Pager::with_room ----

  /// A view's native object, which paging out takes away.
  using Opened = std::shared_ptr<Native<cl_mem>>;
  Opened open(const View& view);
  /// Counts as a use. It takes no lock, unless it must first bring the storage onto the device.
  void touch();

  // ---- Commands. They make room by themselves, and wait for nothing else. ----

  /// Writes to the device if `Byte` is const, and otherwise reads from it. `host` is packed.
  template <class Byte>
  void transfer(cl_command_queue queue, const Box& box, Byte* host, Events& events) {
    device_->pager().with_room([&] {
      transfer(queue, window(box), host, events);
      return Enqueued{};
    });
  }
  Enqueued fill(cl_command_queue queue, const Box& box, const std::string& pattern);
  Enqueued fill_image(cl_command_queue queue, const FillImage& order);
  /// Whether the device can copy `box` to `target_box` of `target` by itself.
  [[nodiscard]] bool can_copy(const Box& box, const Storage& target, const Box& target_box) const;
  Enqueued copy(cl_command_queue queue, const Box& box, Storage& target, const Box& target_box);

 private:
  using Triple = std::array<std::size_t, 3>;
  struct Pixels {
    Triple origin;
    Triple region;
  };
  /// A native object and a box within it.
  struct Window {
    Native<cl_mem> object;
    Box box;
  };

  struct State {
    std::shared_ptr<std::byte> memory;  // of a direct storage
    Native<cl_mem> native;
    std::shared_ptr<std::byte> paged_out;
    bool is_known_to_pager = false;
  };

  Native<cl_mem> native();
  Native<cl_mem> create();
  void commit(const Native<cl_mem>& object, const std::byte* contents);
  Window window(const Box& box);
  Native<cl_mem> image_over(const Native<cl_mem>& object, const ImageView& view) const;
  Native<cl_mem> sub_buffer(std::uint64_t offset, std::uint64_t size);

  template <class Byte>
  void transfer(cl_command_queue queue, const Window& window, Byte* host, Events& events) const;
  Enqueued fill_window(cl_command_queue queue, const Window& to, std::string_view pattern) const;
  Native<cl_event> clear(cl_command_queue queue, cl_mem object) const;
  Enqueued copy_between_buffers(cl_command_queue queue, const Window& from, const Window& to,
                                bool same_storage) const;
  [[nodiscard]] Box whole() const { return image_ ? image_->pixels : Box::linear(0, size_); }
  [[nodiscard]] std::optional<Pixels> pixels_of(const Box& box) const;
  void for_each_pixel_box(const Box& box,
                          const std::function<void(const Pixels&, std::size_t)>& visit) const;

  const std::shared_ptr<Device> device_;
  const std::uint64_t size_;
  const std::optional<ImageLayout> image_;
  const bool cleared_ = false;
  const std::shared_ptr<std::byte> placed_;  // outlives the native objects over it
  const std::uint64_t lead_ = 0;
  std::function<void()> check_;
  std::atomic<bool> subdivided_ = false;
  std::atomic<std::uint64_t> used_at_ = 0;
  Guarded<State> state_;
  WeakList<Native<cl_mem>> opened_;
};

}  // namespace vcl::daemon
