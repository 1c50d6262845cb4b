#pragma once

#include <list>

#include "vcl-icd/core/suspects.hpp"
#include "vcl-icd/link/link.hpp"
#include "vcl-icd/plan/directory.hpp"

namespace vcl::icd {

class Device;
class NativeContext;
class SharedMemory;
class Store;

/// The account of one device's memory in one session.
class DeviceMemory {
 public:
  DeviceMemory(Link& link, const Device& device);

  [[nodiscard]] Link& link() const { return link_; }
  [[nodiscard]] plan::Place place() const { return place_; }

  /// Whether `size` more bytes fit, once released storage that is still in use has been counted as
  /// gone where need be. Those who use it are added to `leaving`.
  bool has_room(std::uint64_t size, plan::Edges& leaving);

  /// How many bytes would have to be evicted for `size` more.
  [[nodiscard]] std::uint64_t excess(std::uint64_t size) const;

  /// Those with storage here, the least recently used first.
  [[nodiscard]] const std::list<Store*>& residents() const { return residents_; }

  /// Ends once all that was evicted is really gone. New storage waits for it.
  StepRef fence;
  std::weak_ptr<NativeContext> native_context;
  /// Whether it is a GPU's, whose driver may track a buffer and its sub-buffers apart.
  const bool is_discrete;

 private:
  friend class Store;

  struct Released {
    std::uint64_t size;
    plan::Edges users;
  };

  Link& link_;
  const plan::Place place_;
  const std::uint64_t capacity_;
  std::uint64_t used_ = 0;
  std::list<Store*> residents_;
  std::deque<Released> released_;
};

/// The bytes of a buffer or an image, in all the places that have any. Sub-buffers, and images
/// over a buffer, share their parent's.
class Store : public std::enable_shared_from_this<Store> {
 public:
  /// `user_memory` is that of CL_MEM_USE_HOST_PTR, or null. Unless it is `shared`, it serves as the
  /// host's copy.
  Store(std::uint64_t size, std::optional<ImageLayout> image, std::byte* user_memory, bool shared);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool is_image() const { return image_.has_value(); }
  [[nodiscard]] Box whole() const { return image_ ? image_->pixels : Box::linear(0, size_); }
  [[nodiscard]] SharedMemory* shared() const { return shared_.get(); }

  struct Allocation {
    std::shared_ptr<DeviceMemory> memory;
    StorageId id;
    StepRef fence;
    std::list<Store*>::iterator seat;
    bool subdivided = false;  ///< its node has been told
  };

  /// Null if it has no storage there.
  Allocation* find(plan::Place place);

  /// Makes storage if there is none, and counts as a use of it.
  Allocation& allocate(const std::shared_ptr<DeviceMemory>& memory);

  /// Gives up its storage at `place`, and all that is valid there.
  void evict(plan::Place place);

  /// The host's copy, made at first use. Whoever uses it later keeps `host_owner()` meanwhile.
  std::byte* host_memory();
  [[nodiscard]] const std::shared_ptr<std::byte>& host_owner() const { return own_memory_; }

  /// What a map gives the program.
  std::byte* mapped_memory() { return user_memory_ != nullptr ? user_memory_ : host_memory(); }
  /// The host's copy is to stay where it is from now on.
  void keep_host_memory() { keeps_host_memory_ = true; }
  void free_host_memory_if_stale();

  /// A comparison of copies finds out later what the directory is to say of `range`. Until it has
  /// ended, commands that write the range or bring it to the host are not planned.
  void add_comparison(plan::Range range, StepRef step);
  /// Ends when all that meet `range` have; null if there is none.
  StepRef comparisons_of(plan::Range range);

  plan::Directory directory;
  Suspects suspects;
  bool has_sub_buffers = false;

  /// The command that last named it. A command's own objects are not evicted for it.
  std::uint64_t pinned_by = 0;

  /// Evictions that are still writing to the program's own memory.
  plan::Edges spills;

 private:
  void release(const Allocation& allocation);

  const std::uint64_t size_;
  const std::optional<ImageLayout> image_;
  std::byte* const user_memory_;
  const std::unique_ptr<SharedMemory> shared_;
  std::vector<std::pair<plan::Range, StepRef>> comparisons_;
  std::shared_ptr<std::byte> own_memory_;
  bool keeps_host_memory_ = false;
  std::map<plan::Place, Allocation> allocations_;
};

}  // namespace vcl::icd
