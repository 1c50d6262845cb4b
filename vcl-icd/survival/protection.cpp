#include "vcl-icd/survival/protection.hpp"

#include "common/pruning.hpp"
#include "dataflow/checkpoint.hpp"
#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/survival/replay.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::survival {
namespace {

using namespace icd;

Box addresses_of(const void* memory, const Box& box) {
  return box.moved(reinterpret_cast<std::uintptr_t>(memory));
}

bool is_same_kernel(const Request& a, const Request& b) {
  const auto* first = std::get_if<LaunchRequest>(&a);
  const auto* second = std::get_if<LaunchRequest>(&b);
  return first != nullptr && second != nullptr && first->executable == second->executable &&
         first->launch.kernel == second->launch.kernel;
}

}  // namespace

Protection::~Protection() {
  for (Link* link : printing_links_) print_kernel_output(link->take_output());
}

// ---- While all goes well ----

StepRef Protection::obstacle_for(Queue& queue, const Request& request) {
  if (const auto* launch = std::get_if<LaunchRequest>(&request)) {
    bool& is_known = launch->executable->kernel(launch->launch.kernel).is_journalled;
    if (!std::exchange(is_known, true)) queue.run_ahead.start_slowly();
  }
  if (StepRef full = queue.run_ahead.obstacle()) return full;
  if (StepRef bound = checkpoints_->obstacle()) return bound;
  if (printer_ && printer_->pending() && traits_of(request).prints) return printer_;

  // The program's memory is copied at once, and so must have its final bytes.
  const auto of_mapping = [this](const Portion& portion) {
    return earlier_landing(portion.memory->store().mapped_memory(), portion.box);
  };
  return std::visit(
      Overloaded{[&](const ReadRequest& each) {
                   return each.empty() ? nullptr : earlier_landing(each.memory, each.host_box);
                 },
                 [&](const WriteRequest& each) {
                   return each.empty() ? nullptr : earlier_landing(each.memory, each.host_box);
                 },
                 [&](const UnmapRequest& each) { return of_mapping(each.written); },
                 [](const auto& /*other*/) { return StepRef(); }},
      request);
}

StepRef Protection::earlier_landing(const void* memory, const Box& box) const {
  const Dependencies writers = landings_.writers(addresses_of(memory, box));
  return writers.empty() ? nullptr : Step::of(writers.after.front());
}

Dependencies Protection::until_loss(const Dependencies& commands) {
  if (commands.empty()) return commands;
  const auto wait = std::make_shared<Step>(SiteId::client);
  append_pruning(waits_until_loss_, wait, std::not_fn(&Step::pending));
  wait->wait_for(commands);
  wait->seal();
  Dependencies instead;
  instead.need(wait);
  return instead;
}

Guardian::Ticket Protection::take(Command& command, const Request& request,
                                  Submission::Result& planned) {
  Unfinished entry{std::static_pointer_cast<Command>(command.shared_from_this())};
  const Executable::Traits traits = traits_of(request);
  entry.prints = traits.prints;
  add(entry, command.queue().device(), request, traits.depends_on_timing);
  command.queue().run_ahead.count(entry.command);
  if (entry.prints) {
    printer_ = entry.command;
    for_each_link(command.queue(),
                  [this](Link& link) { printing_links_.emplace_back(&link)->hold_output(); });
  }

  // The program must not see a result that depends on timing while what goes with it can be lost.
  const bool writes_back = command.interest().observed && context_.has_shared_memory;
  if (writes_back && has_doubtful_shared_memory()) checkpoints_->save_doubtful();
  const StepRef& saving = checkpoints_->latest_doubtful();
  const bool shows_bytes = writes_back || (entry.host && entry.host->kind != HostSide::Kind::input);
  if (shows_bytes && saving && saving->pending()) planned.work.push_back(saving);

  const Ticket ticket = ledger_->backlog.add(std::move(entry));
  checkpoints_->update(context_.memory_bytes);
  return ticket;
}

bool Protection::has_doubtful_shared_memory() const {
  return std::ranges::any_of(journal_.in_doubt, [&](const auto& placeholder) {
    const Store* store = journal_.original_of(*placeholder);
    return store != nullptr && store->shared() != nullptr;
  });
}

/// Gives the entry its position, and its host's side if it has one.
void Protection::add(Unfinished& entry, Device& device, const Request& request,
                     bool depends_on_timing) {
  const auto add_input = [&](const Portion& to, const void* memory, const Box& host_box) {
    entry.host = std::make_unique<HostSide>(HostSide::Kind::input, journal_.placeholder_of(to));
    entry.position = journal_.add_input(entry.host->bytes, memory, host_box);
  };
  const Overloaded add_request{
      [&](const WriteRequest& each) { add_input(each.to, each.memory, each.host_box); },
      [&](const UnmapRequest& each) {
        add_input(each.written, each.written.memory->store().mapped_memory(), each.written.box);
      },
      [&](const ReadRequest& each) { add_read(entry, device, each, HostSide::Kind::read); },
      [&](const MapRequest& each) {
        if (each.flags != CL_MAP_WRITE_INVALIDATE_REGION) {
          add_read(entry, device, {each.mapped, nullptr, each.mapped.box}, HostSide::Kind::map);
        }
        // Only now, since the map waits for the checkpoint that its read may have begun.
        each.lend();
      },
      [](const MigrateRequest& /*only a hint*/) {},
      [](std::monostate /*nothing*/) {},
      [&](const auto& /*work on the device*/) {
        entry.position = journal_.add(device, request, depends_on_timing);
      }};
  std::visit(
      [&](const auto& each) {
        if constexpr (requires { each.empty(); }) {
          if (each.empty()) return;
        }
        add_request(each);
      },
      request);
  if (entry.position == 0) entry.position = journal_.entries.next_position();
}

void Protection::add_read(Unfinished& entry, Device& device, const ReadRequest& read,
                          HostSide::Kind kind) {
  HostSide host{kind, journal_.placeholder_of(read.from), read.memory, read.host_box};
  Store& placeholder = host.bytes.memory->store();
  const void* landing = read.memory;
  if (kind == HostSide::Kind::map) {
    host.mapped = read.from.memory->store().share();
    host.memory = host.mapped->host_memory();
    landing = host.mapped->mapped_memory();
  }
  if (journal_.in_doubt.contains(placeholder.shared_from_this())) checkpoints_->save_doubtful();
  host.is_new = !journal_.entries.unsaved(placeholder, read.from.box.hull()).empty();
  entry.position = journal_.add(device, read);
  landings_.write(addresses_of(landing, read.host_box), entry.command);
  entry.host = std::make_unique<HostSide>(std::move(host));
}

bool Protection::may_end(Ticket ticket, cl_int status) {
  if (ledger_->is_interrupted && !ledger_->backlog.at(ticket).output) return false;
  const Unfinished entry = ledger_->backlog.remove(ticket);
  const HostSide* host = entry.host.get();
  if (status != CL_COMPLETE) {
    journal_.add_failure(entry.position, host != nullptr ? &host->bytes : nullptr);
  } else if (host != nullptr && host->is_new) {
    const Outcome kept = attempt(
        [&] { journal_.add_seen(entry.position, host->bytes, host->memory, host->host_box); });
    if (kept.failed()) log::warn("the journal lacks the bytes of a read: {}", kept.cause);
  }
  if (entry.prints) {
    std::string text;
    for (Link* link : std::exchange(printing_links_, {})) text += link->take_output();
    print_kernel_output(entry.output ? *entry.output : text);
  }
  if (ledger_->backlog.empty()) checkpoints_->update(context_.memory_bytes);
  return true;
}

void Protection::note_contents(Memory& memory, const void* bytes) {
  if (is_read_at_first_use(memory)) return;
  journal_.add_input({journal_.placeholder_of(memory), memory.whole()}, bytes, memory.whole());
}

/// A recovery brings all shared memory up to date, as long as its store lives.
StepRef Protection::write_back(Store& store) {
  auto done = std::make_shared<Step>(SiteId::client);
  const StepRef written = is_interrupted() ? nullptr : store.shared()->write_back_all();
  after(written, [done, ledger = ledger_, kept = store.share()] {
    after(ledger->pause, [done, kept] { done->seal(); });
  });
  return done;
}

// ---- After a loss ----

void Protection::interrupt(const std::string& text) {
  ++ledger_->losses;
  latest_cause_ = text;
  if (!std::exchange(ledger_->is_interrupted, true)) {
    cause_ = text;
    interrupted_at_ = clock_now();
    failed_replays_ = 0;
    context_.pause = ledger_->pause = std::make_shared<Step>(SiteId::client);
  }
  if (!rebound_) rebound_ = std::make_shared<Step>(SiteId::client);
  for (const auto& binding : context_.bindings()) binding->recovery = rebound_;
  for (const StepRef& wait : std::exchange(waits_until_loss_, {})) {
    if (wait->pending()) wait->end(site_lost);
  }
}

void Protection::recover() {
  if (rebound_) std::exchange(rebound_, nullptr)->seal();
  const std::uint64_t losses = ledger_->losses;
  // The run that met the first loss was one try, and the careful replay is the last.
  Replay replay(context_, *ledger_, *checkpoints_, failed_replays_ + 2 >= tries);
  if (!replay.run()) {
    if (replay.launches > 0) ++failed_replays_;
    if (replay.culprit != nullptr) blame(*replay.culprit);
    return;
  }
  ledger_->losses == losses ? end_interruption() : resume_commands();
}

/// Its other unfinished launches would cost as many nodes again.
void Protection::blame(CommandRecord& culprit) {
  culprit.has_failed = true;
  for (const Unfinished* each : ledger_->backlog.all()) {
    dataflow::Record* found = journal_.entries.find(each->position);
    CommandRecord* record = found != nullptr ? &CommandRecord::of(*found) : nullptr;
    if (record != nullptr && is_same_kernel(record->pattern(), culprit.pattern()))
      record->has_failed = true;
  }
  const auto* launch = std::get_if<LaunchRequest>(&culprit.pattern());
  const std::string text = fmt::format(
      "{} has been tried {} times, and fails; {}",
      launch != nullptr ? "kernel " + launch->executable->built.kernels[launch->launch.kernel].name
                        : "a sequence",
      tries, latest_cause_);
  log::error("{}", text);
  context_.on_fault(text);
}

void Protection::resume_commands() {
  std::vector<CommandRef> commands;
  for (const Unfinished* each : ledger_->backlog.all()) commands.push_back(each->command);
  for (const CommandRef& command : commands) command->resume();
}

void Protection::end_interruption() {
  ledger_->is_interrupted = false;
  if (rebound_) std::exchange(rebound_, nullptr)->seal();
  resume_commands();
  std::exchange(ledger_->pause, nullptr)->seal();
}

void Protection::give_up(const std::string& reason) {
  const std::string text =
      fmt::format("the program cannot go on elsewhere, as {}; {}", reason, cause_);
  log::error("{}", text);
  context_.on_fault(text);
  // A replay that has not ended has taken the stores off the devices.
  for (const auto& store : journal_.originals()) {
    for (const Range run : dataflow::lost_runs(*store)) store->poison(Box::of(run));
  }
  context_.guardian = nullptr;
  end_interruption();
}

}  // namespace vcl::survival
