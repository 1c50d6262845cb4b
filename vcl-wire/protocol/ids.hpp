// The client picks every id, so that creating something never needs an answer.
#pragma once

#include <cstdint>
#include <type_traits>

namespace vcl {

/// One end of a stream: the client, or one of its workers.
enum class SiteId : std::uint32_t { client = 0 };

/// A node's own devices count from 0, as the greeting that opened the session numbers them.
/// Sub-devices follow.
enum class DeviceId : std::uint32_t {};

/// Each site's operations count from 1, in the order in which they are sent to it.
enum class OpId : std::uint64_t { none = 0 };

/// One of the connections between two sites. The caller sends on the odd ones, and the listener on
/// the even ones.
enum class SubflowId : std::uint16_t { control = 0 };

enum class QueueId : std::uint64_t { none = 0 };
enum class StorageId : std::uint64_t {};
enum class ArenaId : std::uint64_t {};
enum class ProgramId : std::uint64_t {};
enum class RequestId : std::uint64_t {};

/// Of sequences that run together. They count from 1, in the order in which they are sent.
enum class GroupId : std::uint64_t {};

template <class Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

template <class Id>
constexpr Id following(Id id) {
  return static_cast<Id>(raw(id) + 1);
}

/// Increments `last`, and returns it.
template <class Id>
constexpr Id take_next(Id& last) {
  return last = following(last);
}

}  // namespace vcl
