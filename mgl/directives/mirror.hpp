#pragma once

#include <mgl/buffer.hpp>

#include "mgl/core/fingerprints.hpp"
#include "mgl/directives/bounds.hpp"

namespace MGL::directives {

/// The program's memory as one buffer. Each section is a slice of it, so that MGL sees how sections
/// overlap, whatever names they have.
///
/// The host does not say what it changes after a wait. So the mirror keeps a fingerprint of each
/// block that the devices may hold, and a block travels again only if it no longer matches.
/// Not thread-safe, but for slice().
class Mirror {
 public:
  static constexpr Bytes addresses{4096, std::size_t{1} << 57};

  Mirror();

  [[nodiscard]] Buffer slice(Bytes bytes) const;

  /// Until end_use() the host leaves these bytes alone. Devices drop what it has changed before.
  void begin_use(Bytes bytes, Access access);
  void end_use(Bytes bytes);
  [[nodiscard]] bool is_in_use(Bytes bytes) const;

  /// Until end_writing() the devices' bytes are the valid ones. They must be in use throughout.
  void begin_writing(Bytes bytes);
  /// If the results were not fetched, the host's bytes are the valid ones again.
  void end_writing(Bytes bytes, bool is_fetched);

  /// The devices' copies may differ from what they were given.
  void forget(Bytes bytes);
  /// The memory is about to be freed: devices free their copies, unless a task still uses it.
  void retire(Bytes bytes);

  /// Frees what is kept about bytes that are no longer in use.
  void compact();

 private:
  struct State {
    bool operator==(const State&) const = default;

    int users = 0;
    int writers = 0;
  };
  using Fingerprints = MGL::detail::Fingerprints;

  void compare(Bytes bytes, Access access);

  Buffer buffer_;
  dataflow::RangeMap<State> states_;
  Fingerprints fingerprints_;
};

}  // namespace MGL::directives
