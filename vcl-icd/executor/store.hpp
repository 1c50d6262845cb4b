#pragma once

#include "vcl-icd/executor/arena.hpp"
#include "vcl-icd/executor/read_ahead.hpp"
#include "vcl-icd/executor/suspects.hpp"

namespace vcl::icd {

class SharedMemory;

/// The bytes of a buffer or an image, in all the places that have any. Sub-buffers, and images
/// over a buffer, share their parent's.
class Store final : public dataflow::Buffer {
 public:
  /// `user_memory` is where the program sees it, as with CL_MEM_USE_HOST_PTR, or null. Unless it is
  /// `shared`, that serves as the host's copy. With a `block`, kernels see it at those addresses.
  Store(std::uint64_t size, std::optional<ImageLayout> image, std::byte* user_memory, bool shared,
        std::shared_ptr<Arena::Block> block = nullptr);
  ~Store() override;

  /// One that has host memory only for `bytes`, and that serves as a backup of those.
  static std::shared_ptr<Store> snapshot(Range bytes);
  /// Returns a snapshot that has taken over the host's memory, or null if there is none.
  std::shared_ptr<Store> give_up_host_memory();

  /// Every Buffer that the planner knows is a Store.
  static Store& of(Buffer& buffer) { return static_cast<Store&>(buffer); }
  std::shared_ptr<Store> share() { return std::static_pointer_cast<Store>(shared_from_this()); }

  [[nodiscard]] const std::optional<ImageLayout>& image() const { return image_; }
  [[nodiscard]] Box whole() const { return image_ ? image_->pixels : Box::linear(0, size()); }
  [[nodiscard]] SharedMemory* shared() const { return shared_.get(); }

  /// Null unless the program knows it by a pointer.
  [[nodiscard]] const std::shared_ptr<Arena::Block>& block() const { return block_; }
  [[nodiscard]] bool can_be_on(const PhysicalDevice& device) const {
    return !block_ || block_->arena->serves(device);
  }

  /// Whether `device` may hold less than all of it, as it does of a buffer that cannot fit.
  [[nodiscard]] bool is_windowed_on(const PhysicalDevice& device) const {
    return !image_ && !block_ && (is_sliced || size() > device.largest_allocation);
  }
  /// The part of it that `device` is to hold, for a command that uses `bytes`.
  [[nodiscard]] Range window_for(const PhysicalDevice& device, Range bytes) const;

  /// Whoever uses the host's copy later keeps `host_owner()` meanwhile.
  std::byte* host_memory() override;
  [[nodiscard]] const std::shared_ptr<std::byte>& host_owner() const { return own_memory_; }

  /// What a map gives the program.
  std::byte* mapped_memory() { return user_memory_ != nullptr ? user_memory_ : host_memory(); }
  /// The host's copy is to stay where it is from now on.
  void keep_host_memory() { keeps_host_memory_ = true; }
  [[nodiscard]] bool keeps_host_memory() const { return keeps_host_memory_; }
  /// Whether the program may be using the host's copy.
  [[nodiscard]] bool is_seen_by_program() const {
    return user_memory_ != nullptr || keeps_host_memory_;
  }
  void free_host_memory_if_stale();

  /// The program may write `range` of the host's copy for as long as this lives.
  struct Loan {
    Range range;
    std::uint64_t moment;
  };
  [[nodiscard]] std::shared_ptr<const Loan> lend(Range range);
  [[nodiscard]] bool has_loans();
  /// The runs of `range` that can be used without meeting such a write. A loan of all of it from
  /// before `moment` does not count.
  std::vector<Range> unlent(Range range, std::uint64_t moment = 0);

  /// Frees all its memory on devices. What only they held is lost.
  void release_from_devices();
  /// Reading `box` fails until it has been overwritten.
  void poison(const Box& box);
  /// Adds all that still uses any copy of it to `steps`.
  void list_users(std::vector<StepRef>& steps);

  /// Call it after each write. Scattered writes split the directory for good. Once it has a cell
  /// for every 4 KiB, their device takes the rest of the bytes, as it would for a kernel.
  void consolidate();

  [[nodiscard]] bool has_sub_buffers() const { return has_sub_buffers_; }
  void note_sub_buffer();

  /// A comparison of copies finds out later what the directory is to say of `range`. Until it has
  /// ended, commands that write the range or bring it to the host are not planned.
  void add_comparison(Range range, StepRef step);
  /// Ends when all that meet `range` have; null if there is none.
  StepRef comparisons_of(Range range);

  void note_eviction(dataflow::AllocationId allocation, const Dependencies& users);
  /// Blocks while evictions are writing to the program's own memory.
  void await_evictions();

  bool is_shared_everywhere = false;  ///< Even with devices whose drivers share no host memory.
  Suspects suspects;
  ReadAhead read_ahead;
  std::uint64_t uploads = 0;             ///< That have been planned from the host's copy.
  unsigned maps_until_comparison = 0;    ///< MappingEdits' own.
  const FaultObserver* owner = nullptr;  ///< Its context; only for comparing.

  /// What a journal keeps for it. That ends when the store does.
  class Journalled {
   public:
    virtual ~Journalled() = default;
    /// Returns a snapshot of what the program has just put in `box` of its shared memory, or null.
    virtual std::shared_ptr<Store> note_edit(const Box& box) = 0;

    std::shared_ptr<Store> placeholder;
  };
  std::unique_ptr<Journalled> journalled;

  // For the merged device. The last two are moments of the runtime's.
  bool is_sliced = false;  ///< Devices get only windows of it, as memory is short.
  std::uint64_t written_at = 0;
  std::uint64_t gathered_at = 0;  ///< By a launch that could not be split.

 private:
  const std::shared_ptr<Arena::Block> block_;
  const std::optional<ImageLayout> image_;
  std::byte* const user_memory_;
  const std::unique_ptr<SharedMemory> shared_;
  std::vector<std::pair<Range, StepRef>> comparisons_;
  std::vector<std::weak_ptr<const Loan>> loans_;
  std::shared_ptr<std::byte> own_memory_;
  std::uint64_t writes_ = 0;
  bool keeps_host_memory_ = false;
  bool has_sub_buffers_ = false;
  Dependencies evictions_;
};

}  // namespace vcl::icd
