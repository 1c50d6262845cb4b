#pragma once

#include "vcl-icd/objects/request.hpp"

namespace vcl::icd {

class Submission;

/// Shares the commands of a context among the members of the merged device.
class Distributor {
 public:
  virtual ~Distributor() = default;

  /// Delegates the request's work or postpones it, through `submission`. Returns false if it has
  /// done neither, and the request is to run as it is on the first member.
  virtual bool distribute(const Request& request, Submission& submission) = 0;

  /// The members have changed.
  virtual void follow_binding() = 0;
};

}  // namespace vcl::icd
