#include "vcl-wire/flow/region.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

class RegionCopy : public std::enable_shared_from_this<RegionCopy> {
 public:
  RegionCopy(std::shared_ptr<Region> source, std::shared_ptr<Region> target, Ended ended)
      : source_(std::move(source)), target_(std::move(target)), ended_(std::move(ended)) {}

  /// One thread at a time starts chunks, in a loop, so those that end at once do not nest.
  void pump() {
    constexpr unsigned most_in_flight = 8;
    auto state = state_.lock();
    if (std::exchange(state->pumping, true)) return;
    while (state->started < source_->size() && state->in_flight < most_in_flight &&
           !state->outcome.failed()) {
      const std::uint64_t position = state->started;
      const std::size_t size = std::min(chunk_size, source_->size() - position);
      state->started += size;
      ++state->in_flight;
      state.unlock();
      start(position, size);
      state.lock();
    }
    if (state->in_flight > 0) {
      state->pumping = false;
      return;
    }
    Outcome outcome = std::move(state->outcome);
    state.unlock();
    ended_(std::move(outcome));
  }

 private:
  void start(std::uint64_t position, std::size_t size) {
    const auto end = [self = shared_from_this()](Outcome outcome) {
      self->end_chunk(std::move(outcome));
    };
    Payload chunk;
    if (Outcome staged = attempt([&] { chunk = source_->stage(size); }); staged.failed()) {
      return end(std::move(staged));
    }
    source_->read(position, chunk.bytes, [this, position, chunk, end](Outcome read) {
      if (read.failed()) return end(std::move(read));
      target_->write(position, chunk.bytes,
                     [chunk, end](Outcome written) { end(std::move(written)); });
    });
  }

  void end_chunk(Outcome outcome) {
    {
      const auto state = state_.lock();
      --state->in_flight;
      if (!state->outcome.failed()) state->outcome = std::move(outcome);
    }
    pump();
  }

  const std::shared_ptr<Region> source_;
  const std::shared_ptr<Region> target_;
  const Ended ended_;

  struct State {
    bool pumping = false;
    std::uint64_t started = 0;
    unsigned in_flight = 0;
    Outcome outcome;
  };
  Guarded<State> state_;
};

}  // namespace

// A program may read a buffer into the very memory that backs it, hence memmove.
void MemoryRegion::read(std::uint64_t position, std::span<std::byte> into, Ended ended) {
  box_.for_each_run(position, into.size(), [&](auto offset, auto done, auto size) {
    std::memmove(&into[done], base_ + offset, size);
  });
  ended({});
}

void MemoryRegion::write(std::uint64_t position, std::span<const std::byte> from, Ended ended) {
  box_.for_each_run(position, from.size(), [&](auto offset, auto done, auto size) {
    std::memmove(base_ + offset, &from[done], size);
  });
  ended({});
}

void copy_region(std::shared_ptr<Region> source, std::shared_ptr<Region> target, Ended ended) {
  std::byte* from = source->address();
  std::byte* into = target->address();
  if (from == nullptr && into == nullptr) {
    return std::make_shared<RegionCopy>(std::move(source), std::move(target), std::move(ended))
        ->pump();
  }
  Ended end = [source, target, ended = std::move(ended)](Outcome outcome) {
    ended(std::move(outcome));
  };
  if (from != nullptr) return target->write(0, {from, source->size()}, std::move(end));
  source->read(0, {into, source->size()}, std::move(end));
}

Outcome outcome_of_exception() {
  try {
    throw;
  } catch (const ClError& error) {
    return {error.status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {CL_OUT_OF_HOST_MEMORY, "out of host memory"};
  } catch (const std::exception& error) {
    return {CL_OUT_OF_RESOURCES, error.what()};
  }
}

}  // namespace vcl
