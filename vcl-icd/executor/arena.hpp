// Addresses that mean the same in this process and on devices. A CPU's worker can map any that are
// free, so this process proposes them. A GPU's driver chooses its own, which the others must take.
#pragma once

#include <map>
#include <set>
#include <span>

#include "vcl-icd/executor/physical_device.hpp"

namespace vcl::icd {

using dataflow::Range;

/// A run of addresses that this process and some workers have all set aside.
class Arena : public std::enable_shared_from_this<Arena> {
 public:
  using Devices = std::span<const std::shared_ptr<PhysicalDevice>>;

  /// One that serves all of `devices`. If it `is_hidden`, the program's own access to it faults.
  /// Releases the lock. Throws ClError, with the reason why they cannot agree.
  static std::shared_ptr<Arena> reserve(Devices devices, std::uint64_t size,
                                        std::uint32_t alignment, bool is_hidden);
  explicit Arena(bool is_hidden);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Whether an arena has some of `addresses`, and the program may not touch them there.
  static bool forbids(Range addresses);

  [[nodiscard]] ArenaId id() const { return id_; }
  [[nodiscard]] std::uint64_t size() const { return pages_.size(); }
  /// Such a one has room for a single block.
  [[nodiscard]] bool is_from_driver() const { return owner_ != nullptr; }
  [[nodiscard]] bool serves(const PhysicalDevice& device) const;
  /// Makes it serve `device` too. Releases the lock. Throws ClError, whose text has no subject.
  void extend(PhysicalDevice& device);

  class Block;
  /// Null if it has no room. The block holds zeros.
  std::shared_ptr<Block> allocate(std::uint64_t size, std::uint32_t alignment);

 private:
  std::uint64_t ask(PhysicalDevice& device, const ReserveArena& order);
  void take_from_driver(const std::shared_ptr<PhysicalDevice>& device, std::uint64_t size,
                        std::uint32_t alignment);
  bool map(std::uintptr_t wish, std::uint64_t size);
  void add_free(Range range);
  void remove_free(Range range);

  const ArenaId id_;
  const bool is_hidden_;
  std::shared_ptr<std::byte> memory_;
  Range pages_;
  std::shared_ptr<PhysicalDevice> owner_;  // whose driver has chosen it, if any has
  std::set<const Link*> mapped_on_;
  std::set<Link*> asked_;
  std::map<std::uint64_t, Range> free_;                        // by their ends
  std::set<std::pair<std::uint64_t, std::uint64_t>> by_size_;  // the sizes and ends of those
};

/// The addresses of one allocation, and at least one more, so that a pointer to its end names no
/// other. They are reused once it has gone, and so has all that was using them.
class Arena::Block {
 public:
  Block(std::shared_ptr<Arena> from, Range range) : arena(std::move(from)), addresses(range) {}
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  [[nodiscard]] std::byte* pointer() const { return std::bit_cast<std::byte*>(addresses.begin); }

  /// A storage at these addresses has been released, and `users` may still be running on it.
  void note_release(const Dependencies& users);
  /// Those of them that the next such storage on `site` must wait for.
  [[nodiscard]] Dependencies users_on(SiteId site) const;

  const std::shared_ptr<Arena> arena;
  const Range addresses;

 private:
  Dependencies users_;
};

}  // namespace vcl::icd
