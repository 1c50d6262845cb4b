#include "vcl-icd/survival/command_journal.hpp"

#include "vcl-icd/objects/recording.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::survival {

using namespace icd;
using dataflow::Value;

class CommandJournal::Attachment final : public Store::Journalled {
 public:
  Attachment(CommandJournal& journal, Store& original, std::shared_ptr<Memory> whole)
      : journal_(journal.weak_from_this()), original_(original), whole_(std::move(whole)) {
    placeholder = whole_->store().share();
    journal.originals_.emplace(placeholder.get(), &original);
  }

  ~Attachment() override {
    const auto journal = journal_.lock();
    if (!journal) return;
    journal->originals_.erase(placeholder.get());
    journal->entries.forget(*placeholder);
  }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  std::shared_ptr<Store> note_edit(const Box& box) override {
    const auto journal = journal_.lock();
    if (!journal) return nullptr;
    auto snapshot = Store::snapshot(box.hull());
    copy_box(original_.mapped_memory(), box, snapshot->host_memory(), box);
    journal->add_input({whole_, box}, snapshot->host_memory(), box);
    return snapshot;
  }

 private:
  const std::weak_ptr<CommandJournal> journal_;
  Store& original_;
  const std::shared_ptr<Memory> whole_;
};

// A placeholder is blank when its track begins, so the journal asks for no snapshot of its own.
CommandJournal::CommandJournal()
    : entries({.memory = 0, .make_placeholder = [](dataflow::Buffer& buffer) {
                 return buffer.shared_from_this();
               }}) {}

const std::shared_ptr<Memory>& CommandJournal::placeholder_of(Memory& memory) {
  if (memory.placeholder) return memory.placeholder;
  if (memory.parent() != nullptr) {
    const std::shared_ptr<Memory>& parent = placeholder_of(*memory.parent());
    return memory.placeholder = std::make_shared<Memory>(memory, parent->store().share(), parent);
  }
  Store& store = memory.store();
  memory.placeholder = std::make_shared<Memory>(
      memory, std::make_shared<Store>(store.size(), store.image(), nullptr, false, store.block()),
      nullptr);
  store.journalled = std::make_unique<Attachment>(*this, store, memory.placeholder);
  entries.track(memory.placeholder->store());
  if (is_read_at_first_use(memory)) {
    add_input({memory.placeholder, memory.whole()}, store.mapped_memory(), memory.whole());
  }
  return memory.placeholder;
}

Store* CommandJournal::original_of(const dataflow::Buffer& placeholder) const {
  const auto found = originals_.find(&placeholder);
  return found != originals_.end() ? found->second : nullptr;
}

std::vector<std::shared_ptr<Store>> CommandJournal::originals() const {
  std::vector<std::shared_ptr<Store>> all;
  all.reserve(originals_.size());
  for (const auto& [placeholder, original] : originals_) all.push_back(original->share());
  return all;
}

Position CommandJournal::add(Device& device, const Request& request, bool depends_on_timing) {
  const auto* launch = std::get_if<LaunchRequest>(&request);
  auto record = std::make_unique<CommandRecord>(&device, pattern_of(request),
                                                launch != nullptr ? scalars_of(*launch) : "");
  if (launch != nullptr) record->narrow(*launch);
  if (depends_on_timing || !in_doubt.empty()) pass_on_doubt(*record, depends_on_timing);
  return add(std::move(record));
}

std::shared_ptr<const Request> CommandJournal::pattern_of(const Request& request) {
  const auto* launch = std::get_if<LaunchRequest>(&request);
  if (launch == nullptr) return std::make_shared<Request>(on_placeholders(request));
  for (const auto& weak : patterns_) {
    if (auto known = weak.lock(); known && has_pattern(*launch, *known)) return known;
  }
  auto made = std::make_shared<Request>(on_placeholders(request));
  std::shift_right(patterns_.begin(), patterns_.end(), 1);
  patterns_.front() = made;
  return made;
}

Request CommandJournal::on_placeholders(Request request) {
  const auto replace = [this](std::shared_ptr<Memory>& memory) {
    memory = placeholder_of(*memory);
  };
  const auto replace_all = [&](Footprint& footprint) {
    for (Footprint::Object& object : footprint.objects) replace(object.memory);
  };
  std::visit(
      Overloaded{[&](LaunchRequest& each) { replace_all(each.footprint); },
                 [&](DriverRequest& each) { replace_all(each.footprint); },
                 [&](SequenceRequest& each) {
                   each.recording = std::make_shared<Recording>(each.recording->on_other_memory(
                       [this](Memory& memory) { return placeholder_of(memory); }));
                 },
                 [&](CopyRequest& each) {
                   replace(each.from.memory);
                   replace(each.to.memory);
                 },
                 [&](ReadRequest& each) { replace(each.from.memory); }, [](auto& /*other*/) {}},
      request);
  return request;
}

Position CommandJournal::add(std::unique_ptr<CommandRecord> record) {
  const std::uint64_t before = entries.record_bytes();
  const Position position = entries.add(std::move(record));
  added_ += entries.record_bytes() - before;
  return position;
}

void CommandJournal::pass_on_doubt(const CommandRecord& record, bool is_doubtful) {
  record.for_each_access([&](Store& store, const Box&, bool reads, bool) {
    is_doubtful = is_doubtful || (reads && in_doubt.contains(store.shared_from_this()));
  });
  record.for_each_access([&](Store& store, const Box&, bool, bool writes) {
    if (is_doubtful && writes) in_doubt.insert(store.shared_from_this());
  });
}

std::shared_ptr<Store> CommandJournal::snapshot_of(const Box& box, const void* memory,
                                                   const Box& host_box) {
  auto snapshot = Store::snapshot(box.hull());
  copy_box(memory, host_box, snapshot->host_memory(), box);
  added_ += sizeof(Store) + box.size();
  return snapshot;
}

// A snapshot has its bytes at their own offsets, which for a column would cost a page for each row.
Position CommandJournal::add_input(const Portion& to, const void* memory, const Box& host_box) {
  if (to.box.contiguous()) {
    return entries.add_input({to.memory->store().shared_from_this(), to.box.hull()},
                             snapshot_of(to.box, memory, host_box));
  }
  auto record = std::make_unique<CommandRecord>(nullptr, nullptr);
  record->become_write(to, memory, host_box);
  return add(std::move(record));
}

void CommandJournal::add_seen(Position position, const Portion& from, const void* memory,
                              const Box& host_box) {
  if (from.box.contiguous()) {
    const Value seen{{from.memory->store().shared_from_this(), from.box.hull()},
                     Value::Kind::snapshot,
                     snapshot_of(from.box, memory, host_box)};
    return entries.add_values(position, {&seen, 1});
  }
  CommandRecord::of(*entries.find(position)).become_write(from, memory, host_box);
  added_ += from.box.size();
}

void CommandJournal::add_failure(Position position, const Portion* input) {
  if (dataflow::Record* record = entries.find(position)) {
    CommandRecord::of(*record).has_failed = true;
  } else if (input != nullptr) {
    const Value missing{{input->memory->store().shared_from_this(), input->box.hull()}};
    entries.add_values(position, {&missing, 1});
  }
}

}  // namespace vcl::survival
