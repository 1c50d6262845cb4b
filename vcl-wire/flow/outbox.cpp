#include "vcl-wire/flow/outbox.hpp"

#include <algorithm>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

bool sent_in_place(const Region& source) {
  return source.size() > Outbox::copy_limit && source.address() != nullptr;
}

}  // namespace

void Outbox::send(SiteId to, OpId stream, std::shared_ptr<Region> source, Ended ended) {
  const std::uint64_t size = source ? source->size() : 0;
  if (size <= inline_limit) {
    if (Strand* strand = source ? source->strand() : nullptr) {
      strand->post([=, this] { send_whole(to, stream, source.get(), ended); });
    } else {
      send_whole(to, stream, source.get(), ended);
    }
    return;
  }

  std::unique_lock lock(mutex_);
  Route& route = routes_[to];
  if (route.lost) {
    lock.unlock();
    ended({site_lost});
    return;
  }
  route.streams.emplace(stream, Stream{std::move(source), std::move(ended), size});
  route.early.unsent.emplace(size, stream);
  // An empty chunk, so that the receiver can answer even if the standing window is full.
  post_.send({{.kind = FrameKind::chunk, .from = self_, .to = to, .stream = stream}});
  lock.unlock();
  pump(to);
}

void Outbox::send_whole(SiteId to, OpId stream, Region* source, const Ended& ended) {
  Outcome outcome = attempt([&] {
    Payload payload = Payload::allocate(source != nullptr ? source->size() : 0);
    if (source != nullptr) source->read(0, payload.bytes);
    post_.send({{.kind = FrameKind::whole, .from = self_, .to = to, .stream = stream},
                std::move(payload)});
  });
  if (outcome.failed()) abort(to, stream);
  ended(std::move(outcome));
}

void Outbox::abort(SiteId to, OpId stream) {
  post_.send({{.kind = FrameKind::abort, .from = self_, .to = to, .stream = stream}});
}

void Outbox::accept_credit(const FrameHeader& credit) {
  std::unique_lock lock(mutex_);
  Route& route = routes_[credit.from];
  const auto found = route.streams.find(credit.stream);
  if (found == route.streams.end() || credit.position < found->second.stored) return;
  Stream& stream = found->second;
  if (credit.position > stream.sent) throw ProtocolError("credit for bytes that were never sent");

  if (!std::exchange(stream.opened, true)) {
    route.early.in_flight -= stream.sent;
    route.opened.in_flight += stream.sent;
    route.opened.unsent.insert(route.early.unsent.extract({stream.size, credit.stream}));
  }
  route.opened.in_flight -= credit.position - stream.stored;
  stream.stored = credit.position;

  Ended ended;
  if (stream.stored == stream.size) {
    ended = std::move(stream.ended);
    route.streams.erase(found);
  }
  lock.unlock();
  if (ended) ended({});
  pump(credit.from);
}

void Outbox::lose(SiteId site) {
  std::unique_lock lock(mutex_);
  Route& route = routes_[site];
  route.lost = true;
  if (route.pumping) return;  // a source is being read: `send_chunk` comes back here
  const auto streams = std::exchange(route.streams, {});
  route.early = route.opened = {};
  lock.unlock();
  for (const auto& [id, stream] : streams) {
    if (stream.ended) stream.ended({site_lost});
  }
}

void Outbox::pump(SiteId to) {
  while (std::optional<Chunk> chunk = take_chunk(to)) {
    if (Strand* strand = chunk->source->strand()) {
      strand->post([this, to, slow = std::move(*chunk)]() mutable {
        send_chunk(to, std::move(slow));
        pump(to);
      });
      return;
    }
    send_chunk(to, std::move(*chunk));
  }
}

/// Whoever gets a chunk must pass it to `send_chunk`.
std::optional<Outbox::Chunk> Outbox::take_chunk(SiteId to) {
  const std::lock_guard lock(mutex_);
  Route& route = routes_[to];
  if (route.pumping) return std::nullopt;
  for (auto [group, limit] : {std::pair(&route.opened, window), {&route.early, standing_window}}) {
    if (group->unsent.empty() || group->in_flight >= limit) continue;
    const OpId id = group->unsent.begin()->second;
    Stream& stream = route.streams.at(id);
    Chunk chunk{id, stream.sent, std::min(chunk_size, stream.size - stream.sent), stream.source};
    stream.sent += chunk.size;
    group->in_flight += chunk.size;
    if (stream.sent == stream.size) {
      group->unsent.erase(group->unsent.begin());
      stream.source = nullptr;
    }
    route.pumping = true;
    return chunk;
  }
  return std::nullopt;
}

void Outbox::send_chunk(SiteId to, Chunk chunk) {
  const bool in_place = sent_in_place(*chunk.source);
  const bool last = chunk.position + chunk.size == chunk.source->size();
  Payload payload;
  Outcome outcome = attempt([&] {
    if (in_place) {
      payload = {{chunk.source->address() + chunk.position, chunk.size}, chunk.source};
    } else {
      payload = Payload::allocate(chunk.size);
      chunk.source->read(chunk.position, payload.bytes);
    }
  });
  chunk.source = nullptr;

  std::unique_lock lock(mutex_);
  Route& route = routes_[to];
  Stream& stream = route.streams.at(chunk.stream);
  Ended ended;
  if (outcome.failed()) {
    Class& group = stream.opened ? route.opened : route.early;
    group.in_flight -= stream.sent - stream.stored;
    group.unsent.erase({stream.size, chunk.stream});
    ended = std::move(stream.ended);
    route.streams.erase(chunk.stream);
    abort(to, chunk.stream);
  } else {
    if (last && !in_place) ended = std::exchange(stream.ended, nullptr);
    post_.send({{.kind = FrameKind::chunk,
                 .from = self_,
                 .to = to,
                 .stream = chunk.stream,
                 .position = chunk.position},
                std::move(payload)});
  }
  route.pumping = false;
  const bool lost = route.lost;
  lock.unlock();
  if (ended) ended(std::move(outcome));
  if (lost) lose(to);
}

}  // namespace vcl
