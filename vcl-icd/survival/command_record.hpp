#pragma once

#include "dataflow/lineage.hpp"
#include "vcl-icd/objects/request.hpp"

namespace vcl::survival {

using icd::Store;

/// A command as the journal keeps it: its request, on placeholders. Launches that differ only in
/// their scalar arguments share one request, which is their *pattern*.
class CommandRecord final : public dataflow::Record {
 public:
  /// `scalars` are the bytes of a launch's, end to end.
  CommandRecord(icd::Device* on, std::shared_ptr<const icd::Request> pattern,
                std::string scalars = "")
      : device(on), pattern_(std::move(pattern)), scalars_(std::move(scalars)) {}

  // Records outlast a command's other small objects, and would scatter those over the heap.
  static void* operator new(std::size_t size);
  static void operator delete(void* memory);

  /// Every Record in this library's journals is one of these.
  static CommandRecord& of(Record& record) { return static_cast<CommandRecord&>(record); }

  [[nodiscard]] std::size_t stages() const override { return 1; }
  [[nodiscard]] std::size_t parts() const override { return 1; }
  void for_each_effect(std::size_t stage, dataflow::PartList parts,
                       const Visit& visit) const override;
  void replace_buffers(const Replace& /*replace*/) override {}
  [[nodiscard]] std::uint64_t weight() const override;

  /// Has it count as writing only what the analysis of `launch` finds, which is all that a
  /// checkpoint then has to fetch. That is done only for large buffers.
  void narrow(const icd::LaunchRequest& launch);

  /// Makes it a write of a copy of the host's bytes, which have the shape of `to`.
  void become_write(icd::Portion to, const void* memory, const Box& host_box);

  void for_each_access(const icd::VisitAccess& visit) const;

  [[nodiscard]] const icd::Request& pattern() const { return *pattern_; }
  [[nodiscard]] icd::Request request() const;

  icd::Device* device;      ///< A logical one of the context's; null if any will do.
  bool has_failed = false;  ///< It never runs again, and what it was to write is poisoned.

 private:
  std::shared_ptr<const icd::Request> pattern_;
  std::string scalars_;
  std::unique_ptr<std::vector<icd::Footprint::Access>> exact_writes_;
};

/// Whether `launch`, on the program's memory objects, has `pattern`.
bool has_pattern(const icd::LaunchRequest& launch, const icd::Request& pattern);
std::string scalars_of(const icd::LaunchRequest& launch);

/// Between two boxes of one shape in this process's memory.
void copy_box(const void* from, const Box& from_box, std::byte* to, const Box& to_box);

/// Those of all the kernels that it launches.
icd::Executable::Traits traits_of(const icd::Request& request);

}  // namespace vcl::survival
