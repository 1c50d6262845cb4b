#include "vcl-wire/flow/inbox.hpp"

#include <vector>

#include "vcl-wire/flow/packer.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {

void Inbox::expect(OpId stream, SiteId from, std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  last_expected_ = stream;
  Stream& expected = streams_[stream];
  expected.from = from;
  expected.size = size;
  if (expected.arrived > size) throw ProtocolError("a stream is longer than its target");
  if (lost_.contains(from)) cut(expected, site_lost);
}

void Inbox::open(OpId stream, std::shared_ptr<Region> target, Ended ended) {
  std::unique_lock lock(mutex_);
  Stream& opened = streams_.at(stream);
  opened.opened = true;
  opened.target = std::move(target);
  opened.ended = std::move(ended);
  advance(stream, lock);
}

Payload Inbox::landing(const FrameHeader& header) {
  const std::lock_guard lock(mutex_);
  const auto found = streams_.find(header.stream);
  if (found == streams_.end() || !found->second.target || header.packed != 0) {
    return Payload::allocate(header.size);
  }
  const Stream& stream = found->second;
  std::byte* address = stream.cut ? nullptr : stream.target->address();
  if (address != nullptr && header.position == stream.arrived &&
      header.size <= stream.size - stream.arrived) {
    return {{address + header.position, header.size}, stream.target};
  }
  return stream.target->stage(header.size);
}

void Inbox::accept(Frame parcel) {
  const FrameHeader& header = parcel.header;
  const bool packed = header.packed != 0;
  const std::size_t size = packed ? unpacked_size(parcel.payload.bytes) : header.size;
  std::unique_lock lock(mutex_);
  const bool expected = header.stream <= last_expected_;
  if (expected && !streams_.contains(header.stream)) return;
  Stream& stream = streams_[header.stream];
  if (header.kind == FrameKind::abort) {
    cut(stream, prerequisite_failed);
  } else if (header.position == stream.arrived && !stream.cut) {
    if (expected && size > stream.size - stream.arrived) {
      throw ProtocolError("a stream is longer than its target");
    }
    stream.begun = true;
    stream.arrived += size;
    if (size > 0) stream.waiting.push_back({std::move(parcel.payload), size, packed});
  }
  advance(header.stream, lock);
}

void Inbox::lose(SiteId site) {
  std::unique_lock lock(mutex_);
  lost_.insert(site);
  std::vector<OpId> affected;
  for (auto& [id, stream] : streams_) {
    if (id > last_expected_ || stream.from != site) continue;
    cut(stream, site_lost);
    affected.push_back(id);
  }
  lock.unlock();
  for (const OpId id : affected) {
    std::unique_lock again(mutex_);
    if (streams_.contains(id)) advance(id, again);
  }
}

/// A stream that has wholly arrived no longer needs its sender.
void Inbox::cut(Stream& stream, cl_int status) {
  if (stream.begun && stream.size == stream.arrived && status == site_lost) return;
  stream.cut = true;
  if (!stream.outcome.failed()) stream.outcome.status = status;
}

/// Does whatever the stream's state allows. May return with the lock released.
void Inbox::advance(OpId id, std::unique_lock<std::mutex>& lock) {
  Stream& stream = streams_.at(id);
  if (!stream.opened || std::exchange(stream.advancing, true)) return;
  while (!stream.waiting.empty() && !stream.cut) store_next(id, stream, lock);
  stream.advancing = false;

  give_credit(id, stream);
  if (stream.stored < stream.started) return;
  if (!stream.cut && (!stream.begun || stream.stored < stream.size)) return;
  auto node = streams_.extract(id);
  lock.unlock();
  node.mapped().target = nullptr;
  node.mapped().ended(std::move(node.mapped().outcome));
}

void Inbox::store_next(OpId id, Stream& stream, std::unique_lock<std::mutex>& lock) {
  Piece piece = std::move(stream.waiting.front());
  stream.waiting.pop_front();
  const std::size_t size = piece.size;
  const std::uint64_t position = std::exchange(stream.started, stream.started + size);

  // After a failure the rest is still taken, so that the sender need not know.
  const bool landed_in_place = piece.payload.owner == stream.target;
  if (!stream.target || landed_in_place || stream.outcome.failed()) {
    stream.stored += size;
    return;
  }
  lock.unlock();
  store(std::move(piece), *stream.target, position, [this, id, &stream, size](Outcome outcome) {
    std::unique_lock again(mutex_);
    stream.stored += size;
    if (outcome.failed()) stream.outcome = std::move(outcome);
    advance(id, again);
  });
  lock.lock();
}

void Inbox::store(Piece piece, Region& target, std::uint64_t position, Ended ended) {
  Payload plain = std::move(piece.payload);
  if (piece.packed) {
    const Payload packed = std::exchange(plain, {});
    std::byte* address = target.address();
    Outcome unpacked = attempt([&] {
      plain =
          address != nullptr ? Payload{{address + position, piece.size}} : target.stage(piece.size);
      unpack(packed.bytes, plain.bytes);
    });
    if (unpacked.failed() || address != nullptr) return ended(std::move(unpacked));
  }
  target.write(position, plain.bytes,
               [plain, ended = std::move(ended)](Outcome outcome) { ended(std::move(outcome)); });
}

void Inbox::give_credit(OpId id, Stream& stream) {
  if (stream.size <= inline_limit || !stream.begun || stream.cut) return;
  if (stream.credited == stream.stored) return;
  stream.credited = stream.stored;
  post_.send({{.kind = FrameKind::credit,
               .from = self_,
               .to = stream.from,
               .stream = id,
               .position = stream.stored}});
}

}  // namespace vcl
