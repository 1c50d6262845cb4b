// Turning the cells of a directory into few transfers.
#pragma once

#include <functional>

#include "dataflow/buffer.hpp"

namespace dataflow {

/// Some bytes, and where they are to come from. With no allocation, they were never written.
struct Gap {
  Box box;
  Allocation* allocation = nullptr;  ///< For a backup, that buffer's memory on the host.
  View view;
  bool is_relayed = false;  ///< The source is a device, and not the only copy.
};

/// Collects gaps in the order of a directory's cells, and joins those of one source.
class GapList {
 public:
  void add(const Gap& gap);

  /// All gaps must lie in `whole`. `pitch` is the directory's.
  [[nodiscard]] std::vector<Gap> finish(const Box& whole, std::uint64_t pitch) &&;

 private:
  std::vector<Gap> gaps_;
};

/// Calls `visit(piece, counterpart)` for pieces of `part`, which lies in `whole`. The counterpart
/// has the piece's shape, and the same positions in the stream of `other`, which has that of
/// `whole`.
void for_each_counterpart(const Box& part, const Box& whole, const Box& other,
                          const std::function<void(const Box&, const Box&)>& visit);

/// How a long transfer is cut into chunks that end one by one, so that the next node of a chain can
/// start on the first. A chain of n nodes then takes (chunks + n - 1) / chunks times as long as
/// one.
struct Chunking {
  /// The length of each chunk but the last: a multiple of `granule`, or else all of `bytes`.
  [[nodiscard]] std::uint64_t length_for(std::uint64_t bytes) const {
    if (granule == 0 || bytes < 2 * granule) return bytes;
    return (((bytes - 1) / most / granule) + 1) * granule;
  }

  std::uint64_t granule = 0;  ///< 0 means that nothing is cut.
  std::uint64_t most = 1;
};

}  // namespace dataflow
