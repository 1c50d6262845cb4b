#include "vcl-icd/migration/data_move.hpp"

namespace vcl::migration {
namespace {

using namespace icd;
using dataflow::Allocation;
using dataflow::AllocationId;

/// Fewer bytes are sent again sooner than they are compared.
constexpr std::uint64_t worth_comparing = std::uint64_t{512} << 10;

Allocation* find_memory(AllocationId id) { return runtime().residency.find(id); }

/// The parts of `box` that are current in `memory`.
std::vector<Box> held_by(const Allocation& memory, const Box& box) {
  std::vector<Box> parts;
  memory.buffer.directory.for_each(box, [&](const Box& cell, const dataflow::Replicas& replicas) {
    const auto own = std::ranges::find(replicas.list, &memory, &dataflow::Replica::allocation);
    if (own != replicas.list.end() && own->is_sound()) parts.push_back(cell);
  });
  return parts;
}

std::uint64_t size_of(const std::vector<Box>& boxes) {
  std::uint64_t bytes = 0;
  for (const Box& box : boxes) bytes += box.size();
  return bytes;
}

/// Makes what `source` has of `box` current in `twin`, by timed transfers.
std::vector<Crossing> fetch(const Allocation& source, Allocation& twin, const Box& box) {
  const Origin timed{.times_replicas = true};
  Executor executor(timed);
  std::vector<Crossing> crossings;
  executor.crossings = &crossings;
  executor.run([&](dataflow::Planner& planner) {
    for (const Box& part : held_by(source, box)) {
      planner.fetch(twin, {part, twin.plain_view()}, source.device.get());
    }
  });
  return crossings;
}

/// A piece should take about as long as it had to wait for kernels. Then copying has half of the
/// time, and the program is never held up for longer than by its own kernels.
std::uint64_t next_piece_size(const std::vector<Crossing>& crossings, std::uint64_t elapsed) {
  constexpr double shortest = 20e6;  // nanoseconds
  constexpr double least = 1 << 20;
  constexpr double most = 256 << 20;
  std::uint64_t start = UINT64_MAX;
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
  for (const auto& [sender, receiver, size] : crossings) {
    start = std::min(start, std::max(sender->start_time, receiver->start_time));
    end = std::max(end, receiver->end_time);
    bytes += size;
  }
  const auto busy = static_cast<double>(start != 0 && start < end ? end - start : elapsed);
  const double wanted = std::max(shortest, static_cast<double>(elapsed) - busy);
  return static_cast<std::uint64_t>(
      std::clamp(static_cast<double>(bytes) * wanted / busy, least, most));
}

}  // namespace

DataMove::DataMove(Context& context, std::shared_ptr<PhysicalDevice> from,
                   std::shared_ptr<PhysicalDevice> to, Job check)
    : context_(context),
      from_(std::move(from)),
      to_(std::move(to)),
      check_(std::move(check)),
      is_sole_user_(!context.uses(*to_)) {}

DataMove::~DataMove() {
  if (context_.uses(*to_)) return;
  Executor().run([this](dataflow::Planner& planner) {
    for (const AllocationId id : own_memory(*to_)) planner.release(*find_memory(id));
  });
}

std::vector<AllocationId> DataMove::own_memory(PhysicalDevice& device) const {
  std::vector<AllocationId> own;
  for (Allocation& memory : device.allocations) {
    if (Store::of(memory.buffer).owner == &context_) own.push_back(memory.id);
  }
  return own;
}

/// The same window on the new device. Null if that has no room for it.
Allocation* DataMove::twin_of(Allocation& source) {
  if (Allocation* twin = source.buffer.find(*to_, *source.layout)) return twin;
  const std::uint64_t size = source.layout->size;
  if (!Store::of(source.buffer).can_be_on(*to_)) return nullptr;
  if (size > to_->largest_allocation || to_->used + size > to_->capacity) return nullptr;
  const dataflow::Compute use{.device = to_.get(), .uses = {{&source.buffer, source.window()}}};
  Executor().run([&](dataflow::Planner& planner) { planner.prefetch(use); });
  return source.buffer.find(*to_, *source.layout);
}

// What is used least comes first, since it is the least likely to change again.
void DataMove::copy_ahead() {
  for (const AllocationId id : own_memory(*from_)) {
    settle_suspects(id);
    for (std::uint64_t done = 0; Allocation* source = find_memory(id);) {
      const Range window = source->window();
      Allocation* twin = done < window.size() ? twin_of(*source) : nullptr;
      if (twin == nullptr) break;
      const Store& store = Store::of(source->buffer);
      const Box box = store.image() ? store.whole().simplified()
                                    : Box::linear(window.begin + done,
                                                  std::min(piece_size_, window.size() - done));
      done += store.image() ? window.size() : box.size();
      copy_piece(*source, *twin, box);
    }
  }
  std::vector<StepRef> digests;
  for (const Piece* piece : outdated_pieces()) digests.push_back(piece->copied.step);
  all_of(digests)->await();
  check_();
}

void DataMove::copy_piece(Allocation& source, Allocation& twin, const Box& box) {
  const std::vector<Crossing> crossings = fetch(source, twin, box);
  if (crossings.empty()) return;
  if (is_sole_user_ && box.size() >= worth_comparing) pieces_.push_back({source.id, twin.id, box});

  std::vector<StepRef> ends;
  for (const auto& [sender, receiver, bytes] : crossings) {
    ends.insert(ends.end(), {sender, receiver});
    bytes_ahead_ += bytes;
  }
  const AllocationId id = source.id;
  const std::uint64_t start = clock_now();
  const StepRef arrival = all_of(ends);
  arrival->await();
  check_();
  if (box.size() == piece_size_) piece_size_ = next_piece_size(crossings, clock_now() - start);
  // Bytes whose writer has failed cannot be read here either.
  const Allocation* still = find_memory(id);
  if (arrival->failed() && still != nullptr &&
      still->hazards.poisoned(still->plain_view().locate(box)).empty()) {
    throw ClError(arrival->status, "could not take its data");
  }
}

std::vector<const DataMove::Piece*> DataMove::outdated_pieces() {
  std::vector<const Piece*> outdated;
  for (Piece& piece : pieces_) {
    const Allocation* source = find_memory(piece.source);
    Allocation* copy = find_memory(piece.copy);
    if (source == nullptr || copy == nullptr) continue;
    // Comparing reads the whole piece, which does not pay for a small part of it.
    const std::uint64_t current = size_of(held_by(*copy, piece.box));
    if (size_of(held_by(*source, piece.box)) <= current + (piece.box.size() / 4)) continue;
    if (!piece.copied.step) piece.copied = Executor().digest(*copy, piece.box);
    outdated.push_back(&piece);
  }
  return outdated;
}

/// A kernel may have written a read-only buffer unseen.
void DataMove::settle_suspects(AllocationId id) {
  if (find_memory(id) == nullptr) return;
  const std::shared_ptr<Store> store = Store::of(find_memory(id)->buffer).share();
  while (const StepRef comparisons = store->comparisons_of({0, store->size()}))
    comparisons->await();
  Allocation* source = find_memory(id);
  if (source == nullptr) return;
  const Suspects::Concern concern{
      .range = source->window(), .device = from_.get(), .least = Suspicion::faint};
  if (!store->suspects.touch(concern)) return;

  const Box window = Box::of(source->window());
  if (Allocation* twin = store->find(*to_, *source->layout); twin != nullptr && is_sole_user_) {
    store->directory.remove(window, *twin);
  }
  const auto is_concerned = [&](const auto& entry) {
    return entry.first == from_.get() || (entry.first == to_.get() && is_sole_user_);
  };
  if (!std::ranges::all_of(store->allocations, is_concerned)) {
    return Suspects::check(*store, concern)->await();
  }
  // No other device has a copy that could be the newer, so this one is taken for written.
  const Dependencies launches = source->hazards.users();
  for (const Box& part : held_by(*source, window))
    store->directory.claim(*source, {part, source->plain_view()});
  store->suspects.forget(id);
  source->unverified = {};
  const auto ended = std::make_shared<Step>(SiteId::client);
  ended->wait_for(launches);
  ended->seal();
  ended->await();
}

void DataMove::keep_unchanged() {
  for (const AllocationId id : own_memory(*from_)) settle_suspects(id);
  std::vector<std::pair<const Piece*, Digesting>> comparisons;
  std::vector<StepRef> steps;
  for (const Piece* piece : outdated_pieces()) {
    comparisons.emplace_back(piece, Executor().digest(*find_memory(piece->source), piece->box));
    steps.insert(steps.end(), {piece->copied.step, comparisons.back().second.step});
  }
  all_of(steps)->await();
  check_();

  for (const auto& [piece, now] : comparisons) {
    const Allocation* source = find_memory(piece->source);
    Allocation* copy = find_memory(piece->copy);
    if (source == nullptr || copy == nullptr) continue;
    for (const Box& same : equal_parts(piece->box, piece->copied, now)) {
      for (const Box& part : held_by(*source, same))
        copy->buffer.directory.add(part, {copy, copy->plain_view()});
    }
  }
}

void DataMove::send_rest() {
  for (const AllocationId id : own_memory(*from_)) {
    Allocation& source = *find_memory(id);
    Allocation* twin = source.buffer.find(*to_, *source.layout);
    if (twin == nullptr || dataflow::Planner::is_clean(source)) continue;
    for (const Crossing& each : fetch(source, *twin, Box::of(source.window())))
      rest_.push_back(each.receiver);
  }
}

void DataMove::free_source() {
  all_of(rest_)->await();
  if (context_.uses(*from_)) return;  // for another of its devices, which is yet to move
  for (const AllocationId id : own_memory(*from_)) {
    Allocation& source = *find_memory(id);
    bool has_twin = false;
    std::ignore = attempt([&] { has_twin = twin_of(source) != nullptr; });
    Executor().run([&](dataflow::Planner& planner) {
      has_twin ? planner.relocate(source, *to_) : planner.evict(source);
    });
  }
}

}  // namespace vcl::migration
