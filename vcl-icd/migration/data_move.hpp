#pragma once

#include "vcl-icd/executor/executor.hpp"
#include "vcl-icd/objects/context.hpp"

namespace vcl::migration {

/// Brings what a context has on one device to another. Its functions block, and throw ClError.
class DataMove {
 public:
  /// `check` runs after each wait, and may throw to end the move.
  DataMove(icd::Context& context, std::shared_ptr<icd::PhysicalDevice> from,
           std::shared_ptr<icd::PhysicalDevice> to, Job check);
  /// Frees what it has put on a device that has not become a member.
  ~DataMove();
  DataMove(const DataMove&) = delete;
  DataMove& operator=(const DataMove&) = delete;

  /// While the program runs. Each piece holds up only the commands that would overwrite it.
  void copy_ahead();
  /// While it is paused. A kernel may count as writing more than it does, so the pieces that seem
  /// to have changed are compared by their digests, and only blocks that differ are left to send.
  void keep_unchanged();
  /// Once the context is bound to the new device. This one does not block.
  void send_rest();
  /// While the program runs again. Freeing much memory would hold up the old node's transfers.
  void free_source();

  [[nodiscard]] std::uint64_t bytes_ahead() const { return bytes_ahead_; }

 private:
  /// Some bytes as they were copied ahead.
  struct Piece {
    dataflow::AllocationId source;
    dataflow::AllocationId copy;
    Box box;
    icd::Digesting copied;  ///< Once it has been seen to be out of date.
  };

  [[nodiscard]] std::vector<dataflow::AllocationId> own_memory(icd::PhysicalDevice& device) const;
  dataflow::Allocation* twin_of(dataflow::Allocation& source);
  void copy_piece(dataflow::Allocation& source, dataflow::Allocation& twin, const Box& box);
  /// Those that are worth comparing. It starts the digests of their copies.
  std::vector<const Piece*> outdated_pieces();
  void settle_suspects(dataflow::AllocationId id);

  icd::Context& context_;
  const std::shared_ptr<icd::PhysicalDevice> from_;
  const std::shared_ptr<icd::PhysicalDevice> to_;
  const Job check_;
  const bool is_sole_user_;  // so that only this writes the context's memory on `to_`
  std::uint64_t piece_size_ = std::uint64_t{8} << 20;
  std::uint64_t bytes_ahead_ = 0;
  std::vector<Piece> pieces_;
  std::vector<icd::StepRef> rest_;
};

}  // namespace vcl::migration
