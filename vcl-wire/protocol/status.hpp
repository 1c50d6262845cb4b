#pragma once

#include <CL/cl.h>

#include <stdexcept>
#include <string>

#include "common/opencl.hpp"

namespace vcl {

/// The status of whatever could not run because something that it needed had failed.
inline constexpr cl_int prerequisite_failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// The status of whatever was lost with a node or a link.
inline constexpr cl_int site_lost = CL_OUT_OF_RESOURCES;

/// A failure that has an OpenCL error code.
class ClError : public std::runtime_error {
 public:
  ClError(cl_int status, const std::string& cause) : std::runtime_error(cause), status_(status) {}
  explicit ClError(cl_int status) : ClError(status, status_name(status)) {}

  [[nodiscard]] cl_int status() const { return status_; }

 private:
  cl_int status_;
};

inline void require(bool holds, cl_int otherwise) {
  if (!holds) throw ClError(otherwise);
}

/// The other end broke the protocol. Its connection cannot go on.
class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace vcl
