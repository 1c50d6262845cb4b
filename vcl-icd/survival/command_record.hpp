#pragma once

#include "dataflow/lineage.hpp"
#include "vcl-icd/objects/request.hpp"

namespace vcl::survival {

using icd::Store;

/// A command as the journal keeps it: its request, on placeholders.
class CommandRecord final : public dataflow::Record {
 public:
  CommandRecord(icd::Device* on, icd::Request&& asked) : device(on), request(std::move(asked)) {}

  /// Every Record in this library's journals is one of these.
  static CommandRecord& of(Record& record) { return static_cast<CommandRecord&>(record); }

  [[nodiscard]] std::size_t stages() const override { return 1; }
  [[nodiscard]] std::size_t parts() const override { return 1; }
  void for_each_effect(std::size_t stage, dataflow::PartList parts,
                       const Visit& visit) const override;
  void replace_buffers(const Replace& /*replace*/) override {}
  [[nodiscard]] std::uint64_t weight() const override;

  /// Makes it a write of a copy of the host's bytes, which have the shape of `to`.
  void become_write(icd::Portion to, const void* memory, const Box& host_box);

  using VisitAccess = std::function<void(Store& store, const Box& box, bool reads, bool writes)>;
  void for_each_access(const VisitAccess& visit) const;

  icd::Device* device;  ///< A logical one of the context's; null if any will do.
  icd::Request request;
  bool has_failed = false;  ///< It never runs again, and what it was to write is poisoned.

 private:
  std::shared_ptr<Store> written_;  // the bytes of a write
};

/// Between two boxes of one shape in this process's memory.
void copy_box(const void* from, const Box& from_box, std::byte* to, const Box& to_box);

/// Those of all the kernels that it launches.
icd::Executable::Traits traits_of(const icd::Request& request);

}  // namespace vcl::survival
