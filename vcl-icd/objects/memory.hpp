#pragma once

#include "vcl-icd/executor/mapping_edits.hpp"
#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/objects/context.hpp"

namespace vcl::icd {

/// A buffer, a sub-buffer or an image: a view of a Store. An image's pixels have linear offsets, so
/// all of them are moved and tracked alike.
class Memory final : public ApiObject<Memory, cl_mem, CL_INVALID_MEM_OBJECT> {
 public:
  struct Description {
    cl_mem_flags flags = 0;
    std::vector<cl_mem_properties> properties;
    std::uint64_t size = 0;
    std::optional<ImageLayout> image;
  };

  /// With a store of its own. `host_pointer` is used or copied, as the flags say.
  Memory(Context& context, Description description, void* host_pointer);

  /// For an allocation of VirtualMemory. If `store` is shared, it is so on any device.
  Memory(Context& context, cl_mem_flags access, std::shared_ptr<Store> store);

  /// Over the program's memory, which it shares on any device.
  Memory(Context& context, std::byte* program_memory, std::uint64_t size);

  /// Over `parent`'s bytes, from `offset`.
  Memory(Memory& parent, Description description, std::uint64_t offset);

  /// A placeholder for `original`: it has the same shape, over `store`, and no context.
  Memory(const Memory& original, std::shared_ptr<Store> store, std::shared_ptr<Memory> parent);

  ~Memory() override;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] cl_mem_flags flags() const { return description_.flags; }
  [[nodiscard]] bool has(cl_mem_flags any) const { return (flags() & any) != 0; }
  [[nodiscard]] const auto& properties() const { return description_.properties; }
  [[nodiscard]] std::uint64_t size() const { return description_.size; }
  [[nodiscard]] const std::optional<ImageLayout>& image() const { return description_.image; }
  [[nodiscard]] Memory* parent() const { return parent_.get(); }
  [[nodiscard]] Store& store() const { return *store_; }

  /// That of CL_MEM_USE_HOST_PTR, or null.
  [[nodiscard]] std::byte* host_pointer() const {
    if (!has(CL_MEM_USE_HOST_PTR)) return nullptr;
    return (store_->block() ? store_->block()->pointer() : store_->mapped_memory()) + offset_;
  }
  /// The parent that the program knows of: none for a buffer over a pointer's memory.
  [[nodiscard]] Memory* associated() const {
    return parent_ && !parent_->is_allocation() ? parent_.get() : nullptr;
  }
  /// Whether it is all the memory behind a pointer of VirtualMemory.
  [[nodiscard]] bool is_allocation() const { return !parent_ && store_->block(); }
  /// Whether a kernel gets its address, and so may reach all of its store.
  [[nodiscard]] bool is_passed_by_address() const { return store_->block() && !image(); }
  /// Where `pointer` lies in such an allocation. Past its end if the pointer is outside.
  [[nodiscard]] std::uint64_t offset_of(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - store_->block()->addresses.begin;
  }

  /// Where it starts in its store.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  [[nodiscard]] bool is_aligned_for(const Device& device) const {
    return is_passed_by_address() || offset_ % device.limits().sub_buffer_alignment == 0;
  }

  /// All its bytes, as a box of its store.
  [[nodiscard]] Box whole() const {
    return (image() ? image()->pixels : Box::linear(0, size())).moved(offset_);
  }

  /// The bytes of its store that a driver needs to make it. An image over a buffer needs all that.
  [[nodiscard]] Range span() const {
    return {offset_, offset_ + (image() && parent_ ? parent_->size() : size())};
  }

  struct Mapping {
    Box box;                              ///< of the store
    std::shared_ptr<MappingEdits> edits;  ///< null unless it is for writing
  };
  using Mappings = std::multimap<const void*, Mapping>;  ///< The oldest of an address comes first.
  /// Buffers over a pointer's memory share those of its allocation.
  Mappings& mappings() {
    return parent_ && is_passed_by_address() ? parent_->mappings() : mappings_;
  }
  [[nodiscard]] bool is_mapped_for_writing(const Box& box) const;

  std::shared_ptr<Memory> placeholder;  ///< What stands for it in a journal, once it is in one.

  void on_destruction(Job callback) { destructors_.push_back(std::move(callback)); }

 private:
  void take_contents(const void* host_pointer);
  void on_released() override;

  const std::shared_ptr<Context> context_;
  const Description description_;
  const std::shared_ptr<Memory> parent_;
  const std::shared_ptr<Store> store_;
  const std::uint64_t offset_ = 0;
  Mappings mappings_;
  std::vector<Job> destructors_;
};

/// A buffer for VCL's own use, of which the program gets no handle.
inline std::shared_ptr<Memory> make_scratch(Context& context, std::uint64_t size) {
  return std::make_shared<Memory>(context, Memory::Description{CL_MEM_READ_WRITE, {}, size},
                                  nullptr);
}

}  // namespace vcl::icd
