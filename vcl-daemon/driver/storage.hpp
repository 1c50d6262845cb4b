#pragma once

#include <span>

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

/// A buffer's or an image's bytes on one device, allocated at first use. Thread-safe. Boxes must
/// fit, and those of an image must hold whole pixels.
class Storage {
 public:
  Storage(std::shared_ptr<Device> device, std::uint64_t size, std::optional<ImageLayout> image);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Whether `memory` may be used in place of `read` and `write`.
  [[nodiscard]] bool direct() const { return !image_ && device_->shares_memory(); }

  /// Calls no driver.
  const std::shared_ptr<std::byte>& memory();

  /// The native object for `view`.
  Native<cl_mem> open(const View& view);

  /// These block. The host's side is packed.
  void read(const Box& box, std::span<std::byte> into);
  void write(const Box& box, std::span<const std::byte> from);

  /// Of a contiguous box of a buffer.
  Native<cl_event> start_read(cl_command_queue queue, const Box& box, void* into);

  Native<cl_event> fill(cl_command_queue queue, const Box& box, const std::string& pattern);

  /// The native object that it uses goes to `held`, to be kept until it has ended.
  Native<cl_event> fill_image(cl_command_queue queue, const FillImage& order, Native<cl_mem>& held);

  /// Whether one native command can copy `box` to `target_box` of `target`.
  [[nodiscard]] bool can_copy(const Box& box, const Storage& target, const Box& target_box) const;
  Native<cl_event> copy(cl_command_queue queue, const Box& box, Storage& target,
                        const Box& target_box);

 private:
  using Triple = std::array<std::size_t, 3>;
  struct Pixels {
    Triple origin;
    Triple region;
  };

  const Native<cl_mem>& native();
  [[nodiscard]] std::optional<Pixels> pixels_of(const Box& box) const;
  void for_each_pixel_box(const Box& box,
                          const std::function<void(const Pixels&, std::size_t)>& visit) const;

  const std::shared_ptr<Device> device_;
  const std::uint64_t size_;
  const std::optional<ImageLayout> image_;

  std::mutex memory_mutex_;
  std::shared_ptr<std::byte> memory_;
  std::mutex native_mutex_;  // taken after the driver's guard
  Native<cl_mem> native_;
};

}  // namespace vcl::daemon
