#pragma once

#include <CL/cl.h>

#include <memory>
#include <vector>

#include "vcl-icd/plan/range_map.hpp"
#include "vcl-wire/protocol/ids.hpp"

namespace vcl::plan {

/// All that planning knows of an operation.
struct Op {
  SiteId site{};
  QueueId lane{};  ///< if not `none`, it ends after all earlier operations with the same lane
  cl_int status = CL_SUBMITTED;

  [[nodiscard]] bool pending() const { return status > CL_COMPLETE; }
  [[nodiscard]] bool failed() const { return status < CL_COMPLETE; }
};

using OpRef = std::shared_ptr<Op>;

/// What an operation must wait for. An edge may stand more than once.
struct Edges {
  std::vector<OpRef> needs;  ///< their failure is its failure
  std::vector<OpRef> after;

  /// These leave out an operation that can no longer matter.
  void need(const OpRef& op);
  void follow(const OpRef& op);
  void add(const Edges& more);

  [[nodiscard]] bool empty() const { return needs.empty() && after.empty(); }
};

/// The last writer of some bytes in one place, and those who have read them since.
struct Users {
  OpRef writer;
  std::vector<OpRef> readers;

  void add_reader(const OpRef& op);

  /// Makes `op` the writer, after all who are there.
  void overwrite(const OpRef& op, Edges& edges);

  /// Forgets all that have ended, but for a writer that failed.
  void prune();

  friend bool operator==(const Users&, const Users&) = default;
};

/// Orders the operations that use the program's own memory, by address.
class HostLedger {
 public:
  void read(Range addresses, const OpRef& op, Edges& edges);
  void write(Range addresses, const OpRef& op, Edges& edges);

  /// To be called when an operation on `addresses` has ended.
  void tidy(Range addresses);

 private:
  RangeMap<Users> users_;
};

}  // namespace vcl::plan
