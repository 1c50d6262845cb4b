#pragma once

#include "dataflow/journal.hpp"
#include "vcl-icd/survival/command_record.hpp"

namespace vcl::survival {

using dataflow::Position;

/// Whether a device takes its contents from the program's own memory when it first needs them, as
/// a discrete GPU does. Programs fill such memory after they have made the object.
inline bool is_read_at_first_use(const icd::Memory& memory) {
  return memory.has(CL_MEM_USE_HOST_PTR) && memory.store().shared() == nullptr;
}

/// A context's commands and inputs in a dataflow::Journal. That knows only *placeholders*: stores
/// of the same shape as the program's, which have no memory until a replay runs on them.
class CommandJournal : public std::enable_shared_from_this<CommandJournal> {
 public:
  CommandJournal();

  /// These make it at first use.
  const std::shared_ptr<icd::Memory>& placeholder_of(icd::Memory& memory);
  icd::Portion placeholder_of(const icd::Portion& portion) {
    return {placeholder_of(*portion.memory), portion.box};
  }
  /// Null if the program is done with it.
  [[nodiscard]] Store* original_of(const dataflow::Buffer& placeholder) const;
  [[nodiscard]] std::vector<std::shared_ptr<Store>> originals() const;

  /// For a launch, a fill, a sequence, a copy or a read, on the program's memory objects.
  Position add(icd::Device& device, const icd::Request& request, bool depends_on_timing = false);

  // In these, the portion is of a placeholder, and the host's bytes are copied at once.

  Position add_input(const icd::Portion& to, const void* memory, const Box& host_box);
  /// The read at `position` has given the program these bytes, which no replay may change.
  void add_seen(Position position, const icd::Portion& from, const void* memory,
                const Box& host_box);
  /// The command at `position` has failed. `input` is what it was to write, if it has no record.
  void add_failure(Position position, const icd::Portion* input);

  /// The bytes that have been added since the start, whatever has been dropped.
  [[nodiscard]] std::uint64_t added() const { return added_; }

  dataflow::Journal entries;
  /// The placeholders whose unsaved bytes may come out differently when they are made again.
  std::set<std::shared_ptr<dataflow::Buffer>> in_doubt;

 private:
  class Attachment;

  Position add(std::unique_ptr<CommandRecord> record);
  std::shared_ptr<const icd::Request> pattern_of(const icd::Request& request);
  icd::Request on_placeholders(icd::Request request);
  void pass_on_doubt(const CommandRecord& record, bool is_doubtful);
  std::shared_ptr<Store> snapshot_of(const Box& box, const void* memory, const Box& host_box);

  std::unordered_map<const dataflow::Buffer*, Store*> originals_;
  std::array<std::weak_ptr<const icd::Request>, 16> patterns_;  // of launches, the latest first
  std::uint64_t added_ = 0;
};

}  // namespace vcl::survival
