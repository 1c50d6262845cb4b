#include "vcl-wire/flow/inbox.hpp"

#include <utility>
#include <vector>

#include "vcl-wire/flow/compressor.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {

void Inbox::expect(OpId stream, SiteId from, std::uint64_t size) {
  const auto state = state_.lock();
  state->last_expected = stream;
  Stream& expected = state->streams[stream];
  expected.from = from;
  expected.size = size;
  check_fit(expected, 0, expected.arrived);
  for (const auto& [position, piece] : expected.ahead) check_fit(expected, position, piece.size);
  if (state->lost.contains(from)) cut(expected, site_lost);
}

void Inbox::open(OpId stream, std::shared_ptr<Region> target, Ended ended) {
  auto state = state_.lock();
  Stream& opened = state->streams.at(stream);
  opened.opened = true;
  opened.target = std::move(target);
  opened.ended = std::move(ended);
  advance(stream, state);
}

Payload Inbox::receive_buffer(const FrameHeader& header) {
  if (header.is_mail()) throw ProtocolError("mail came to a site that runs no sequences");
  const auto state = state_.lock();
  const auto found = state->streams.find(header.stream);
  if (found == state->streams.end() || !found->second.target || header.compressed != 0) {
    return Payload::allocate(header.size);
  }
  const Stream& stream = found->second;
  std::byte* address = stream.cut ? nullptr : stream.target->address();
  const bool is_new = header.position >= stream.arrived && !stream.ahead.contains(header.position);
  if (address != nullptr && is_new && header.position <= stream.size &&
      header.size <= stream.size - header.position) {
    return {{address + header.position, header.size}, stream.target};
  }
  return stream.target->stage(header.size);
}

void Inbox::accept(Frame frame) {
  const FrameHeader& header = frame.header;
  const bool compressed = header.compressed != 0;
  const std::size_t size = compressed ? decompressed_size(frame.payload.bytes) : header.size;
  auto state = state_.lock();
  const bool expected = header.stream <= state->last_expected;
  if (expected && !state->streams.contains(header.stream)) return;
  Stream& stream = state->streams[header.stream];
  if (header.kind == FrameKind::abort) {
    stream.aborted_at = header.position;
  } else if (header.position >= stream.arrived && !stream.cut) {
    if (expected) check_fit(stream, header.position, size);
    stream.begun = true;
    if (size > 0) add_piece(stream, header.position, {std::move(frame.payload), size, compressed});
  }
  if (stream.aborted_at && stream.arrived >= *stream.aborted_at) cut(stream, prerequisite_failed);
  advance(header.stream, state);
}

void Inbox::check_fit(const Stream& stream, std::uint64_t position, std::uint64_t size) {
  if (position > stream.size || size > stream.size - position) {
    throw ProtocolError("a stream is longer than its target");
  }
}

void Inbox::add_piece(Stream& stream, std::uint64_t position, Piece piece) {
  if (position > stream.arrived) return void(stream.ahead.try_emplace(position, std::move(piece)));
  stream.arrived += stream.waiting.emplace_back(std::move(piece)).size;
  while (auto next = stream.ahead.extract(stream.arrived)) {
    stream.arrived += stream.waiting.emplace_back(std::move(next.mapped())).size;
  }
}

void Inbox::lose(SiteId site) {
  auto state = state_.lock();
  state->lost.insert(site);
  std::vector<OpId> affected;
  for (auto& [id, stream] : state->streams) {
    if (id > state->last_expected || stream.from != site) continue;
    cut(stream, site_lost);
    affected.push_back(id);
  }
  state.unlock();
  for (const OpId id : affected) {
    auto again = state_.lock();
    if (again->streams.contains(id)) advance(id, again);
  }
}

/// A stream that has wholly arrived no longer needs its sender.
void Inbox::cut(Stream& stream, cl_int status) {
  if (stream.begun && stream.size == stream.arrived && status == site_lost) return;
  stream.cut = true;
  if (!stream.outcome.failed()) stream.outcome.status = status;
}

/// Does whatever the stream's state allows. May return with the lock released.
void Inbox::advance(OpId id, Locked<State>& state) {
  Stream& stream = state->streams.at(id);
  if (!stream.opened || std::exchange(stream.advancing, true)) return;
  while (!stream.waiting.empty() && !stream.cut) store_next(id, stream, state);
  stream.advancing = false;

  give_credit(id, stream);
  if (stream.stored < stream.started) return;
  if (!stream.cut && (!stream.begun || stream.stored < stream.size)) return;
  auto node = state->streams.extract(id);
  state.unlock();
  node.mapped().target = nullptr;
  node.mapped().ended(std::move(node.mapped().outcome));
}

void Inbox::store_next(OpId id, Stream& stream, Locked<State>& state) {
  Piece piece = std::move(stream.waiting.front());
  stream.waiting.pop_front();
  const std::size_t size = piece.size;
  const std::uint64_t position = std::exchange(stream.started, stream.started + size);

  // After a failure the rest is still taken, so that the sender need not know.
  const bool received_in_place = piece.payload.owner == stream.target;
  if (!stream.target || received_in_place || stream.outcome.failed()) {
    stream.stored += size;
    return;
  }
  state.unlock();
  store(std::move(piece), *stream.target, position, [this, id, &stream, size](Outcome outcome) {
    auto again = state_.lock();
    stream.stored += size;
    if (outcome.failed()) stream.outcome = std::move(outcome);
    advance(id, again);
  });
  state.lock();
}

void Inbox::store(Piece piece, Region& target, std::uint64_t position, Ended ended) {
  Payload plain = std::move(piece.payload);
  if (piece.compressed) {
    const Payload compressed = std::exchange(plain, {});
    std::byte* address = target.address();
    Outcome decompressed = attempt([&] {
      plain =
          address != nullptr ? Payload{{address + position, piece.size}} : target.stage(piece.size);
      decompress(compressed.bytes, plain.bytes);
    });
    if (decompressed.failed() || address != nullptr) return ended(std::move(decompressed));
  }
  target.write(position, plain.bytes,
               [plain, ended = std::move(ended)](Outcome outcome) { ended(std::move(outcome)); });
}

void Inbox::give_credit(OpId id, Stream& stream) {
  if (stream.size <= inline_limit || !stream.begun || stream.cut) return;
  if (stream.credited == stream.stored) return;
  stream.credited = stream.stored;
  sink_.send({{.kind = FrameKind::credit,
               .from = self_,
               .to = stream.from,
               .stream = id,
               .position = stream.stored}});
}

}  // namespace vcl
