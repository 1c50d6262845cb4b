#pragma once

#include "vcl-icd/objects/request.hpp"

namespace vcl::icd {

class Submission;

/// Turns a context's commands into others, as when the merged device shares them among its members.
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
