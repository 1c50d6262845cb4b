#include "vcl-wire/flow/outbox.hpp"

#include <algorithm>

#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

bool sent_in_place(const Region& source) {
  return source.size() > Outbox::copy_limit && source.address() != nullptr;
}

}  // namespace

void Outbox::send(SiteId to, OpId stream, std::shared_ptr<Region> source, Ended ended,
                  Compression compression) {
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
  route.streams.emplace(stream, Stream{std::move(source), std::move(ended), size, compression});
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
  if (credit.position > (stream.unstored.empty() ? stream.stored : stream.unstored.back().end)) {
    throw ProtocolError("credit for bytes that were never sent");
  }

  if (!std::exchange(stream.opened, true)) {
    route.early.in_flight -= stream.in_flight;
    route.opened.in_flight += stream.in_flight;
    route.opened.unsent.insert(route.early.unsent.extract({stream.size, credit.stream}));
  }
  stream.stored = credit.position;
  const std::uint64_t now = clock_now();
  for (auto& chunks = stream.unstored; !chunks.empty() && chunks.front().end <= stream.stored;
       chunks.pop_front()) {
    stream.in_flight -= chunks.front().weight;
    route.opened.in_flight -= chunks.front().weight;
    route.pacer.arrive(chunks.front().flight, now);
  }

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

bool Outbox::Route::has_room(const Class& group) const {
  if (group.unsent.empty()) return false;
  if (&group == &opened) return pacer.has_room(opened.in_flight, clock_now());
  const bool paced = group.unsent.begin()->first > copy_limit;
  return early.in_flight < standing_window &&
         (!paced || early.in_flight + opened.in_flight < pacer.window());
}

/// Whoever gets a chunk must pass it to `send_chunk`.
std::optional<Outbox::Chunk> Outbox::take_chunk(SiteId to) {
  const std::lock_guard lock(mutex_);
  Route& route = routes_[to];
  if (route.pumping) return std::nullopt;
  for (Class* group : {&route.opened, &route.early}) {
    if (!route.has_room(*group)) continue;
    const OpId id = group->unsent.begin()->second;
    Stream& stream = route.streams.at(id);
    const std::size_t most = stream.size > copy_limit ? route.pacer.chunk() : chunk_size;
    Chunk chunk{id,
                stream.sent,
                std::min(most, stream.size - stream.sent),
                stream.source,
                stream.compression,
                route.pacer.capacity(clock_now()),
                &route.packer};
    stream.sent += chunk.size;
    if (stream.sent == stream.size) {
      group->unsent.erase(group->unsent.begin());
      stream.source = nullptr;
    }
    route.pumping = true;
    return chunk;
  }
  return std::nullopt;
}

Frame Outbox::Chunk::load() const {
  Payload plain;
  if (sent_in_place(*source)) {
    plain = {{source->address() + position, size}, source};
  } else {
    plain = source->stage(size);
    source->read(position, plain.bytes);
  }
  std::optional<Payload> packed;
  if (compression == Compression::always) packed = pack(plain.bytes);
  if (compression == Compression::automatic && capacity) {
    packed = packer->pack_if_faster(plain.bytes, *capacity);
  }
  return {{.kind = FrameKind::chunk,
           .packed = packed.has_value(),
           .stream = stream,
           .position = position},
          std::move(packed).value_or(std::move(plain))};
}

void Outbox::send_chunk(SiteId to, Chunk chunk) {
  const std::uint64_t end = chunk.position + chunk.size;
  const bool frees_source = end == chunk.source->size() && !sent_in_place(*chunk.source);
  Frame parcel;
  Outcome outcome = attempt([&] { parcel = chunk.load(); });
  const bool packed = parcel.header.packed != 0;
  chunk.source = nullptr;

  std::unique_lock lock(mutex_);
  Route& route = routes_[to];
  Stream& stream = route.streams.at(chunk.stream);
  Class& group = route.class_of(stream);
  Ended ended;
  if (outcome.failed()) {
    group.in_flight -= stream.in_flight;
    group.unsent.erase({stream.size, chunk.stream});
    ended = std::move(stream.ended);
    route.streams.erase(chunk.stream);
    abort(to, chunk.stream);
  } else {
    if (frees_source) ended = std::exchange(stream.ended, nullptr);
    const Pacer::Flight flight{parcel.payload.bytes.size(), stream.opened, packed,
                               group.in_flight + route.opened.in_flight == 0};
    // However well it packs, one turn of this thread must stay short.
    const std::uint64_t weight = std::max(flight.bytes, chunk.size / 8);
    stream.unstored.push_back({end, weight, route.pacer.depart(flight, clock_now())});
    stream.in_flight += weight;
    group.in_flight += weight;
    parcel.header.from = self_;
    parcel.header.to = to;
    post_.send(std::move(parcel));
  }
  route.pumping = false;
  const bool lost = route.lost;
  lock.unlock();
  if (packed) post_.flush();
  if (ended) ended(std::move(outcome));
  if (lost) lose(to);
}

}  // namespace vcl
