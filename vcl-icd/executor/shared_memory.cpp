#include "vcl-icd/executor/shared_memory.hpp"

#include <algorithm>
#include <cstring>

namespace vcl::icd {
namespace {

/// By address. Never destroyed, like the runtime.
std::multimap<const std::byte*, SharedMemory*>& all_shared_memory() {
  static auto* const all = new std::multimap<const std::byte*, SharedMemory*>;
  return *all;
}

/// The write-backs that have yet to begin. A forked child has its own.
auto& due_write_backs() {
  using Due = std::map<std::pair<std::shared_ptr<Store>, QueueId>, StepRef>;
  static auto* const by_generation = new std::map<unsigned, Due>;
  return (*by_generation)[runtime().generation()];
}

/// Writes only the bytes that have changed, since the program may be editing their neighbours.
void merge(const std::byte* news, std::byte* twin, std::byte* program, std::size_t size) {
  constexpr std::size_t stride = 64;
  for (std::size_t start = 0; start < size; start += stride) {
    const std::size_t end = std::min(start + stride, size);
    if (std::memcmp(news + start, twin + start, end - start) == 0) continue;
    for (std::size_t i = start; i < end; ++i) (news[i] != twin[i] ? program : twin)[i] = news[i];
    std::memcpy(twin + start, news + start, end - start);
  }
}

class MergingRegion final : public Region {
 public:
  MergingRegion(std::shared_ptr<std::byte> twin, std::byte* program, const Box& box)
      : twin_(std::move(twin)), program_(program), box_(box.simplified()) {}

  [[nodiscard]] std::uint64_t size() const override { return box_.size(); }
  void read(std::uint64_t /*position*/, std::span<std::byte> /*into*/, Ended ended) override {
    ended({CL_INVALID_OPERATION});
  }
  void write(std::uint64_t position, std::span<const std::byte> from, Ended ended) override {
    box_.for_each_run(position, from.size(), [&](auto offset, auto done, auto size) {
      merge(&from[done], twin_.get() + offset, program_ + offset, size);
    });
    ended({});
  }

 private:
  const std::shared_ptr<std::byte> twin_;
  std::byte* const program_;
  const Box box_;
};

/// Makes a box valid on the host. It first compares digests, unless the bytes are few.
class WriteBack : public std::enable_shared_from_this<WriteBack> {
 public:
  /// Launches on `device` that are suspected of writing the box are checked first.
  static StepRef start(Store& store, const Box& box, const PhysicalDevice* device) {
    const auto self = std::make_shared<WriteBack>();
    self->store_ = store.share();
    self->box_ = box;
    after(store.comparisons_of(box.hull()), [self, device] {
      const Suspects::Concern concern{self->box_.hull(), device};
      Store& suspect = *self->store_;
      after(suspect.suspects.touch(concern) ? Suspects::check(suspect, concern) : nullptr,
            [self] { self->compare(); });
    });
    store.add_comparison(box.hull(), self->planned_);
    return self->done_;
  }

 private:
  struct Comparison {
    Box box;
    Digesting there;
    Digesting here;
  };

  void compare() {
    std::vector<StepRef> steps;
    for (const dataflow::Gap& gap : executor_.missing_on_host(*store_, box_)) {
      if (gap.box.size() <= inline_limit) continue;
      comparisons_.push_back({gap.box, executor_.digest(*gap.allocation, gap.box),
                              executor_.digest(store_->host, gap.box)});
      steps.insert(steps.end(), {comparisons_.back().there.step, comparisons_.back().here.step});
    }
    after(all_of(steps), [self = shared_from_this()] { self->fetch(); });
  }

  void fetch() {
    Dependencies dependencies;
    for (const Comparison& compared : comparisons_) {
      for (const Box& same : equal_parts(compared.box, compared.there, compared.here)) {
        // An eviction may have brought some of it meanwhile.
        for (const dataflow::Gap& gap : executor_.missing_on_host(*store_, same)) {
          store_->directory.add(gap.box, {&store_->host});
          store_->host.hazards.clear_poison(gap.box);
        }
      }
    }
    executor_.fetch_to_host(*store_, box_);
    store_->host.hazards.read(box_, done_, dependencies);
    done_->wait_for(dependencies);
    done_->want();
    done_->seal();
    planned_->seal();
  }

  std::shared_ptr<Store> store_;
  Box box_;
  Executor executor_;
  std::vector<Comparison> comparisons_;
  const StepRef planned_ = std::make_shared<Step>(SiteId::client);
  const StepRef done_ = std::make_shared<Step>(SiteId::client);
};

}  // namespace

SharedMemory::SharedMemory(Store& store, std::byte* program_memory)
    : store_(store), memory_(program_memory) {
  all_shared_memory().emplace(memory_, this);
}

SharedMemory::~SharedMemory() {
  const auto [first, last] = all_shared_memory().equal_range(memory_);
  all_shared_memory().erase(
      std::find_if(first, last, [this](auto& entry) { return entry.second == this; }));
}

/// Blocks must hold whole pixels, so an image is taken whole.
Box SharedMemory::tracked(const Box& box) const {
  return store_.image() ? store_.whole().simplified() : Box::of(box.hull());
}

// A long scan has a thread of its own. The launches that are enqueued meanwhile are then all served
// by the next, so a stream of them does not cost a scan each.
SharedMemory::Scan SharedMemory::scan(const Box& box) {
  constexpr std::uint64_t long_scan = std::uint64_t{256} << 10;
  const auto edits = std::make_shared<std::vector<Box>>();
  const auto step = std::make_shared<HostStep>();
  step->use(HostStep::Use::read, memory_, box);
  step->use(HostStep::Use::read, store_.host_memory(), box);
  step->run([box, edits, program = memory_, twin = store_.host_owner()](bool, const Ended& ended) {
    const auto look = [=] {
      *edits = blocks_where(box, [&](std::size_t block) {
        const std::uint64_t position = block * digest_block;
        bool differs = false;
        box.for_each_run(position, std::min(digest_block, box.size() - position),
                         [&](auto offset, auto, auto size) {
                           differs |= std::memcmp(program + offset, twin.get() + offset, size) != 0;
                         });
        return differs;
      });
      ended({});
    };
    if (box.size() < long_scan || attempt([&] { start_thread("vcl-scan", look); }).failed()) look();
  });
  return {++runtime().moment, step, edits};
}

StepRef SharedMemory::take_edits(const Box& box, std::uint64_t moment) {
  constexpr std::size_t many_scans = 64;
  if (scans_.size() > many_scans) {
    std::erase_if(scans_, [&](const auto& entry) { return entry.second.moment < moment; });
  }
  Scan& latest = scans_[tracked(box)];
  if (latest.moment < moment) latest = scan(tracked(box));
  if (latest.step->pending()) return latest.step;

  // A block that a device has written too needs both changes.
  for (std::vector<Box>& edits = *latest.edits; !edits.empty(); edits.pop_back()) {
    if (StepRef earlier = store_.comparisons_of(edits.back().hull())) return earlier;
    if (!Executor().missing_on_host(store_, edits.back()).empty()) {
      return WriteBack::start(store_, tracked(box), nullptr);
    }
    if (!store_.journalled) {
      take(edits.back());
      continue;
    }
    // A journal copies the block at once, and the twin must get the very same bytes.
    for (const CompletionRef& writer : store_.host.hazards.writers(edits.back()).needs) {
      if (writer->pending()) return Step::of(writer);
    }
    const std::shared_ptr<Store> snapshot = store_.journalled->note_edit(edits.back());
    after(take(edits.back(), snapshot ? snapshot->host_memory() : memory_), [snapshot] {});
  }
  return nullptr;
}

StepRef SharedMemory::take(const Box& box, const std::byte* from) {
  const dataflow::Copy copy{nullptr, {.box = box}, {&store_, box}};
  const auto operations =
      Executor().run([&](dataflow::Planner& planner) { planner.copy(copy); }, {.from = from});
  return Step::of(operations.back().target.completion);
}

void SharedMemory::note_write(QueueId queue, const PhysicalDevice& device, const Box& box) {
  Written& written = written_[queue];
  written.device = &device;
  written.boxes.insert(tracked(box));
}

StepRef SharedMemory::write_back(QueueId queue) {
  Written& written = written_[queue];
  std::erase_if(written.returning, [](const StepRef& step) { return !step->pending(); });
  for (const Box& box : std::exchange(written.boxes, {})) {
    written.returning.push_back(WriteBack::start(store_, box, written.device));
  }
  StepRef all = all_of(written.returning);
  if (!all->pending()) written_.erase(queue);
  return all;
}

StepRef SharedMemory::write_back_soon(QueueId queue) {
  if (due_write_backs().empty()) {
    runtime().when_program_pauses(begin_write_backs);
    runtime().flush_when_idle();
  }
  StepRef& due = due_write_backs()[{store_.share(), queue}];
  if (!due) due = std::make_shared<Step>(SiteId::client);
  // The program is waiting already, so only the commands that are planned with this one share it.
  if (runtime().waits.current() != 0) {
    runtime().later([] {
      const Runtime::Lock lock;
      begin_write_backs();
    });
  }
  return due;
}

void SharedMemory::begin_write_backs() {
  if (due_write_backs().empty()) return;
  const auto begun = std::exchange(due_write_backs(), {});
  for (const auto& [whose, step] : begun) {
    step->wait_for(whose.first->shared()->write_back(whose.second), true);
  }
  for (const auto& [whose, step] : begun) {
    step->want();
    step->seal();
  }
}

StepRef SharedMemory::write_back_all() {
  std::vector<StepRef> steps;
  for (auto next = written_.begin(); next != written_.end();) {
    steps.push_back(write_back((next++)->first));
  }
  return all_of(steps);
}

StepRef SharedMemory::write_back_around(const void* base, const Box& box) {
  const auto* first = static_cast<const std::byte*>(base) + box.offset;
  auto& all = all_shared_memory();
  // Objects whose memory overlaps are undefined in OpenCL, so only the nearest can reach in.
  for (auto next = all.lower_bound(first + (box.end() - box.offset)); next != all.begin();) {
    SharedMemory& shared = *(--next)->second;
    if (shared.memory_ + shared.store_.size() <= first) break;
    if (StepRef step = shared.write_back_all(); step->pending()) return step;
  }
  return nullptr;
}

std::shared_ptr<Region> SharedMemory::claim(const Box& box, HostStep& step) {
  step.use(HostStep::Use::write, store_.host_memory(), box);
  step.use(HostStep::Use::write, memory_, box);
  return std::make_shared<MergingRegion>(store_.host_owner(), memory_, box);
}

}  // namespace vcl::icd
