#include "vcl-wire/flow/outbox.hpp"

#include <algorithm>

#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// Enough to keep a device's copy engine busy while earlier chunks leave.
constexpr unsigned most_chunks_being_read = 4;

bool sent_in_place(const Region& source) {
  return source.size() > Outbox::copy_limit && source.address() != nullptr;
}

}  // namespace

void Outbox::send(SiteId to, OpId stream, std::shared_ptr<Region> source, Ended ended,
                  Compression compression) {
  const std::uint64_t size = source ? source->size() : 0;
  if (size <= inline_limit) return send_whole(to, stream, source, std::move(ended));

  Lock routes = routes_.lock();
  Route& route = (*routes)[to];
  if (route.lost) {
    routes.unlock();
    ended({site_lost});
    return;
  }
  route.streams.emplace(stream, Stream{std::move(source), std::move(ended), size, compression});
  route.early.unsent.emplace(size, stream);
  // An empty chunk, so that the receiver can answer even if the standing window is full.
  sink_.send({{.kind = FrameKind::chunk, .from = self_, .to = to, .stream = stream}});
  pump(to, route, routes);
}

void Outbox::send_whole(SiteId to, OpId stream, const std::shared_ptr<Region>& source,
                        Ended ended) {
  const Frame frame{{.kind = FrameKind::whole, .from = self_, .to = to, .stream = stream},
                    source ? source->stage(source->size()) : Payload{}};
  auto send_it = [this, source, frame, ended = std::move(ended)](Outcome outcome) {
    outcome.failed() ? abort(frame.header.to, frame.header.stream) : sink_.send(frame);
    ended(std::move(outcome));
  };
  source ? source->read(0, frame.payload.bytes, std::move(send_it)) : send_it({});
}

void Outbox::abort(SiteId to, OpId stream, std::uint64_t position) {
  sink_.send({{.kind = FrameKind::abort,
               .from = self_,
               .to = to,
               .stream = stream,
               .position = position}});
}

bool Outbox::accept(const FrameHeader& frame) {
  if (frame.kind == FrameKind::credit) accept_credit(frame);
  if (frame.kind == FrameKind::chunk) {
    const Lock routes = routes_.lock();
    const auto found = routes->find(frame.from);
    if (found != routes->end()) found->second.pacer.note_counterflow(clock_now());
  }
  return frame.kind == FrameKind::credit;
}

void Outbox::accept_credit(const FrameHeader& credit) {
  Lock routes = routes_.lock();
  Route& route = (*routes)[credit.from];
  const auto found = route.streams.find(credit.stream);
  if (found == route.streams.end() || credit.position < found->second.stored) return;
  Stream& stream = found->second;
  if (credit.position > stream.departed()) {
    throw ProtocolError("credit for bytes that were never sent");
  }

  if (!std::exchange(stream.opened, true)) {
    route.early.in_flight -= stream.in_flight;
    route.opened.in_flight += stream.in_flight;
    route.early.reading -= stream.reading;
    route.opened.reading += stream.reading;
    route.opened.unsent.insert(route.early.unsent.extract({stream.size, credit.stream}));
  }
  stream.stored = credit.position;
  const std::uint64_t now = clock_now();
  for (auto& chunks = stream.unstored; !chunks.empty() && chunks.front().end <= stream.stored;
       chunks.pop_front()) {
    stream.in_flight -= chunks.front().weight;
    route.opened.in_flight -= chunks.front().weight;
    route.pacer.arrive(chunks.front().flight, now);
    if (chunks.front().bulk)
      route.subflows.arrive(chunks.front().flight, route.pacer.window(), now);
  }

  Ended ended;
  if (stream.stored == stream.size) {
    ended = std::move(stream.ended);
    route.streams.erase(found);
  }
  routes.unlock();
  if (ended) ended({});
  routes.lock();
  pump(credit.from, route, routes);
}

void Outbox::lose(SiteId site) {
  Lock routes = routes_.lock();
  Route& route = (*routes)[site];
  route.lost = true;
  pump(site, route, routes);
}

/// Does whatever the route's state allows. May return with the lock released.
void Outbox::pump(SiteId to, Route& route, Lock& routes) {
  if (std::exchange(route.pumping, true)) return;
  while (true) {
    if (!route.read.empty()) {
      send_next(to, route, routes);
    } else if (!read_next(to, route, routes)) {
      break;
    }
  }
  route.pumping = false;

  // A stream must not end while its source is being read.
  if (!route.lost || route.reading > 0) return;
  const auto streams = std::exchange(route.streams, {});
  route.early = route.opened = {};
  routes.unlock();
  for (const auto& [id, stream] : streams) {
    if (stream.ended) stream.ended({site_lost});
  }
}

bool Outbox::Route::has_room(const Group& group) const {
  if (group.unsent.empty()) return false;
  if (&group == &opened) return pacer.has_room(opened.in_flight, clock_now());
  const bool paced = group.unsent.begin()->first > copy_limit;
  return early.in_flight < standing_window &&
         (!paced || early.in_flight + opened.in_flight < pacer.window());
}

/// Starts to read the chunk that is to go next, if there is room for one.
bool Outbox::read_next(SiteId to, Route& route, Lock& routes) {
  Group& group = route.has_room(route.opened) ? route.opened : route.early;
  if (route.lost || route.reading == most_chunks_being_read || !route.has_room(group)) return false;

  const OpId id = group.unsent.begin()->second;
  Stream& stream = route.streams.at(id);
  const std::size_t most =
      stream.size > copy_limit ? route.pacer.chunk(route.subflows.wanted()) : chunk_size;
  Chunk chunk{id, stream.sent, std::min(most, stream.size - stream.sent)};
  stream.sent += chunk.size;
  if (stream.sent == stream.size) group.unsent.erase(group.unsent.begin());
  stream.in_flight += chunk.size;
  group.in_flight += chunk.size;
  stream.reading += chunk.size;
  group.reading += chunk.size;
  ++route.reading;

  const std::shared_ptr<Region> source = stream.source;
  if (sent_in_place(*source)) {
    chunk.payload = {{source->address() + chunk.position, chunk.size}, source};
    route.read.push_back(std::move(chunk));
    return true;
  }
  routes.unlock();
  Outcome staged = attempt([&] { chunk.payload = source->stage(chunk.size); });
  auto take = [this, to, &route, chunk](Outcome outcome) mutable {
    chunk.outcome = std::move(outcome);
    Lock again = routes_.lock();
    route.read.push_back(std::move(chunk));
    pump(to, route, again);
  };
  staged.failed() ? take(std::move(staged))
                  : source->read(chunk.position, chunk.payload.bytes, std::move(take));
  routes.lock();
  return true;
}

void Outbox::send_next(SiteId to, Route& route, Lock& routes) {
  Chunk chunk = std::move(route.read.front());
  route.read.pop_front();
  Stream& stream = route.streams.at(chunk.stream);
  std::optional<Payload> compressed;
  const std::optional<double> capacity = route.pacer.capacity(clock_now());
  const bool always = stream.compression == Compression::always;
  if (!chunk.outcome.failed() &&
      (always || (stream.compression == Compression::automatic && capacity))) {
    routes.unlock();
    chunk.outcome = attempt([&] {
      compressed = always ? compress(chunk.payload.bytes)
                          : route.compressor.compress_if_faster(chunk.payload.bytes, *capacity);
    });
    routes.lock();
  }
  --route.reading;
  if (chunk.outcome.failed() || stream.outcome.failed()) {
    return drop_chunk(to, route, std::move(chunk), routes);
  }

  const bool is_compressed = compressed.has_value();
  Payload payload = std::move(compressed).value_or(std::move(chunk.payload));
  Group& group = route.group_of(stream);
  const bool first =
      group.in_flight == group.reading && route.opened.in_flight == route.opened.reading;
  group.reading -= chunk.size;
  stream.reading -= chunk.size;
  const Pacer::Flight flight{payload.bytes.size(), stream.opened, is_compressed, first};
  // A chunk weighs at least 1/8 of its size, which bounds the time spent compressing in one go.
  const std::uint64_t weight = std::max(flight.bytes, chunk.size / 8);
  const std::uint64_t end = chunk.position + chunk.size;
  // A short stream on an idle route is spared the hand-offs to a subflow's threads and back.
  const bool bulk =
      stream.size > copy_limit || route.early.in_flight + route.opened.in_flight > copy_limit;
  const std::uint64_t now = clock_now();
  if (bulk) route.subflows.note_ready(sink_.use_subflows(to, route.subflows.wanted()), now);
  stream.unstored.push_back({end, weight, bulk, route.pacer.depart(flight, now)});
  stream.in_flight += weight - chunk.size;
  group.in_flight += weight - chunk.size;
  sink_.send({{.kind = FrameKind::chunk,
               .compressed = is_compressed,
               .bulk = bulk,
               .from = self_,
               .to = to,
               .stream = chunk.stream,
               .position = chunk.position},
              std::move(payload)});

  const std::shared_ptr<Region> finished = end == stream.size ? std::move(stream.source) : nullptr;
  const Ended ended =
      finished && !sent_in_place(*finished) ? std::exchange(stream.ended, nullptr) : nullptr;
  if (!is_compressed && !ended) return;
  routes.unlock();
  if (is_compressed) sink_.flush();
  if (ended) ended({});
  routes.lock();
}

/// The stream fails with its last chunk that was being read.
void Outbox::drop_chunk(SiteId to, Route& route, Chunk chunk, Lock& routes) {
  Stream& stream = route.streams.at(chunk.stream);
  Group& group = route.group_of(stream);
  if (!stream.outcome.failed()) stream.outcome = std::move(chunk.outcome);
  group.unsent.erase({stream.size, chunk.stream});
  group.reading -= chunk.size;
  stream.reading -= chunk.size;
  if (stream.reading > 0) return;

  group.in_flight -= stream.in_flight;
  auto failed = route.streams.extract(chunk.stream);
  abort(to, chunk.stream, failed.mapped().departed());
  routes.unlock();
  failed.mapped().ended(std::move(failed.mapped().outcome));
  routes.lock();
}

}  // namespace vcl
