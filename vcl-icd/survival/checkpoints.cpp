#include "vcl-icd/survival/checkpoints.hpp"

#include "vcl-icd/executor/executor.hpp"

namespace vcl::survival {
namespace {

using namespace icd;
using dataflow::Value;

/// A Value that is on its way.
struct Saving {
  Value value;
  StepRef arrival;
};

/// The memory that holds all of `box`, if its device has room for a second copy. Kernels then wait
/// only for that copy, and not for the network.
dataflow::Allocation* stage_for(Store& store, const Box& box) {
  constexpr std::uint64_t worth_a_copy = std::uint64_t{1} << 20;
  if (store.image() || box.size() < worth_a_copy) return nullptr;
  if (store.directory.holds(store.host, {box})) return nullptr;
  for (dataflow::Allocation* memory : store.on_devices()) {
    const dataflow::Device& device = *memory->device;
    if (memory->window().contains(box.hull()) && device.used + box.size() <= device.capacity &&
        store.directory.holds(*memory, {box, memory->plain_view()})) {
      return memory;
    }
  }
  return nullptr;
}

StepRef download(Store& store, const Box& box, std::byte* to, const Box& to_box) {
  const dataflow::Copy read{nullptr, {&store, box}, {.box = to_box}};
  std::vector<StepRef> arrivals;
  for (const auto& operation :
       Executor().run([&](auto& planner) { planner.copy(read); }, {.to = to})) {
    arrivals.push_back(Step::of(operation.target.completion));
  }
  return all_of(arrivals);
}

StepRef download_staged(dataflow::Allocation& memory, const Box& box, std::byte* to) {
  const auto stage = std::make_shared<Store>(box.size(), std::nullopt, nullptr, false);
  const dataflow::Copy copy{memory.device.get(),
                            {&memory.buffer, box, memory.window()},
                            {stage.get(), stage->whole(), {0, box.size()}}};
  Executor().run([&](dataflow::Planner& planner) { planner.copy(copy); });
  return download(*stage, stage->whole(), to, box);
}

}  // namespace

void Checkpoints::update(std::uint64_t data_bytes) {
  // Growth that justifies a checkpoint: this many times what one may cost.
  constexpr std::uint64_t growth_per_byte = 8;
  constexpr std::uint64_t least_growth = std::uint64_t{16} << 20;
  if (ledger_->is_interrupted || (pruning_ && pruning_->pending())) return;
  const std::uint64_t growth = ledger_->journal->added() - settled_;
  if (growth == 0) return;
  const std::chrono::nanoseconds interval = settings().checkpoint_interval;
  const std::uint64_t waited = std::max(coarse_clock_now(), last_) - last_;
  const bool is_timely = std::cmp_greater_equal(waited, interval.count()) ||
                         growth > std::max(least_growth, growth_per_byte * data_bytes);
  if (growth > settings().journal_memory / 2 || (is_timely && waited >= respite_)) save_all();
}

StepRef Checkpoints::obstacle() {
  if (ledger_->journal->added() - settled_ <= settings().journal_memory) return nullptr;
  if (!pruning_ || !pruning_->pending()) save_all();
  return pruning_->pending() ? pruning_ : nullptr;
}

StepRef Checkpoints::save_all() {
  // The time between checkpoints is at least this multiple of what one holds kernels up for.
  constexpr double run_time_per_stall = 40;
  constexpr double nominal_bytes_per_nanosecond = 1;
  CommandJournal& journal = *ledger_->journal;
  last_ = clock_now();
  unstaged_bytes_ = 0;
  const Position position = journal.entries.next_position();
  StepRef landing = save(journal.entries.unsaved());
  respite_ = static_cast<std::uint64_t>(run_time_per_stall * static_cast<double>(unstaged_bytes_) /
                                        nominal_bytes_per_nanosecond);
  pruning_ = std::make_shared<Step>(SiteId::client);
  after(landing,
        [self = shared_from_this(), landing, position, added = journal.added(), done = pruning_] {
          landing->failed() ? done->seal() : self->prune_when_finished(position, added, done);
        });
  return landing;
}

void Checkpoints::save_doubtful() {
  CommandJournal& journal = *ledger_->journal;
  std::vector<dataflow::Extent> extents;
  for (const auto& placeholder : journal.in_doubt) {
    for (const Range run : journal.entries.unsaved(*placeholder, {0, placeholder->size()})) {
      extents.push_back({placeholder, run});
    }
  }
  save(extents);
}

/// `extents` must include all that is in doubt.
StepRef Checkpoints::save(const std::vector<dataflow::Extent>& extents) {
  CommandJournal& journal = *ledger_->journal;
  std::vector<Saving> savings;
  std::vector<StepRef> awaited;
  if (latest_) awaited.push_back(latest_);
  const auto save_one = [&](const dataflow::Extent& extent) {
    Store& store = *journal.original_of(*extent.buffer);
    // A run need not be of whole pixels.
    if (store.image() && !savings.empty() && savings.back().value.where.buffer == extent.buffer)
      return;
    const Range run = store.image() ? Range{0, store.size()} : extent.bytes;
    const Box box = store.image() ? store.whole().simplified() : Box::of(run);
    const auto snapshot = Store::snapshot(run);
    dataflow::Allocation* stage = stage_for(store, box);
    if (stage == nullptr) unstaged_bytes_ += box.size();
    awaited.push_back(stage != nullptr ? download_staged(*stage, box, snapshot->host_memory())
                                       : download(store, box, snapshot->host_memory(), box));
    savings.push_back({{{extent.buffer, run}, Value::Kind::snapshot, snapshot}, awaited.back()});
  };
  for (const dataflow::Extent& extent : extents) {
    // What is mapped for writing comes to the journal with its unmap.
    const Outcome outcome = attempt([&] {
      for (const Range run : journal.original_of(*extent.buffer)->unlent(extent.bytes)) {
        save_one({extent.buffer, run});
      }
    });
    if (!outcome.failed() || std::exchange(has_warned_, true)) continue;
    log::warn("a checkpoint lacks some data ({}), so the journal may pass journal_memory",
              outcome.cause);
  }

  StepRef landing = latest_ = std::make_shared<Step>(SiteId::client);
  if (!std::exchange(journal.in_doubt, {}).empty()) latest_doubtful_ = landing;
  after(all_of(awaited),
        [ledger = ledger_, losses = ledger_->losses, landing,
         position = journal.entries.next_position(), savings = std::move(savings)] {
          if (ledger->losses != losses) return landing->end(site_lost);
          std::vector<Value> values;
          for (const auto& [value, arrival] : savings) {
            // What cannot be read, as its writer has failed, keeps its lineage.
            if (!arrival->failed()) values.push_back(value);
          }
          ledger->journal->entries.add_values(position, values);
          landing->seal();
        });
  runtime().flush_soon();
  return landing;
}

/// An unfinished command from before the checkpoint would keep its whole lineage.
void Checkpoints::prune_when_finished(Position position, std::uint64_t added, const StepRef& done) {
  std::vector<StepRef> earlier;
  for (const Unfinished* each : ledger_->backlog.all()) {
    if (each->position < position) earlier.push_back(each->command);
  }
  after(all_of(earlier), [self = shared_from_this(), added, done] {
    Ledger& ledger = *self->ledger_;
    if (!ledger.is_interrupted) {
      ledger.journal->entries.prune(ledger.backlog.positions());
      self->settled_ = std::max(self->settled_, added);
    }
    done->seal();
  });
}

}  // namespace vcl::survival
