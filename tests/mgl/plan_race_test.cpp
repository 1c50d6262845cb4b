// Drivers order commands on one buffer more strictly than they have to, which would hide a wait
// that the planner forgot. Here random plans are checked with vector clocks, byte by byte.
#include <map>
#include <random>

#include "mgl/plan/planner.hpp"
#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using namespace detail;

class RaceDetector {
 public:
  static constexpr std::size_t devices = 3;

  explicit RaceDetector(Planner& planner) : planner_(planner) {}

  void run(const Plan& plan, const Work& work) {
    for (const Operation& operation : plan.operations) {
      const VectorClock clock = clock_of(operation);
      std::visit([&](const auto& action) { perform(action, work, clock); }, operation.action);
    }
  }

  /// The host waits for what the plan says, and uses the bytes.
  void use_on_host(const Plan& plan, const Use& use) {
    for (const OperationId awaited : plan.awaited) complete(awaited);
    touch({use.storage.get(), AllocationId::host}, use.bytes, use.writes(), done_);
  }

  /// Tells the planner of the end of a lane's last operation, and so of all that it follows.
  void drain(Lane lane) {
    if (!clocks_[lane].empty()) complete({lane, clocks_[lane].size()});
  }

  int races = 0;
  int accesses = 0;

 private:
  using VectorClock = std::array<std::uint64_t, devices * lanes_per_device>;
  using Memory = std::pair<const Storage*, AllocationId>;  // the storage is for the host's only
  struct Byte {
    VectorClock written{};
    VectorClock read{};
  };

  static void join(VectorClock& clock, const VectorClock& other) {
    for (std::size_t lane = 0; lane < clock.size(); ++lane) {
      clock[lane] = std::max(clock[lane], other[lane]);
    }
  }
  static bool follows(VectorClock clock, const VectorClock& earlier) {
    const VectorClock before = clock;
    join(clock, earlier);
    return clock == before;
  }

  VectorClock clock_of(const Operation& operation) {
    VectorClock clock = done_;
    for (const auto [lane, number] : operation.after) join(clock, clocks_[lane].at(number - 1));
    const auto [lane, number] = operation.id;
    if (number == 0) return clock;
    if (number > 1) join(clock, clocks_[lane].back());
    clock[lane] = number;
    return clocks_[lane].emplace_back(clock);
  }

  void complete(OperationId operation) {
    const VectorClock& clock = clocks_[operation.lane].at(operation.number - 1);
    for (Lane lane = 0; lane < clock.size(); ++lane) {
      while (done_[lane] < clock[lane]) planner_.complete({lane, ++done_[lane]});
    }
  }

  void touch(const Memory& memory, Range bytes, bool writes, const VectorClock& clock) {
    std::vector<Byte>& all = memory_[memory];
    if (memory.first != nullptr) all.resize(memory.first->size());
    for (std::size_t at = bytes.begin; at < bytes.end; ++at, ++accesses) {
      Byte& byte = all.at(at);
      if (!follows(clock, byte.written) || (writes && !follows(clock, byte.read))) ++races;
      join(writes ? byte.written : byte.read, clock);
    }
  }
  void touch_all(AllocationId allocation, bool writes, const VectorClock& clock) {
    touch({nullptr, allocation}, {0, memory_.at({nullptr, allocation}).size()}, writes, clock);
  }

  void perform(const Allocate& allocate, const Work& /*work*/, const VectorClock& /*clock*/) {
    memory_[{nullptr, allocate.memory.allocation}].resize(allocate.memory.box.size());
  }
  void perform(const Free& free, const Work& /*work*/, const VectorClock& clock) {
    touch_all(free.allocation, true, clock);
    memory_.erase({nullptr, free.allocation});
  }
  void perform(const Clear& clear, const Work& /*work*/, const VectorClock& clock) {
    touch_all(clear.target.allocation, true, clock);
  }
  void perform(const Transfer& transfer, const Work& /*work*/, const VectorClock& clock) {
    for (const dataflow::Endpoint* end : {&transfer.from, &transfer.to}) {
      const Memory memory{end->on_host() ? &Storage::of(*end->buffer) : nullptr, end->allocation};
      end->box.for_each_row([&](std::size_t first) {
        touch(memory, {first, first + end->box.width}, end == &transfer.to, clock);
      });
    }
  }
  void perform(const Launch& launch, const Work& work, const VectorClock& clock) {
    auto allocation = launch.allocations.begin();
    work.stages[launch.stage].for_each_use(
        [&](const Use& use) { touch_all(*allocation++, use.writes(), clock); });
  }

  Planner& planner_;
  VectorClock done_{};
  std::array<std::vector<VectorClock>, devices * lanes_per_device> clocks_;
  std::map<Memory, std::vector<Byte>> memory_;
};

class RandomWork {
 public:
  explicit RandomWork(unsigned seed) : random_(seed) {}

  std::size_t pick(std::size_t least, std::size_t most) {
    return least + (random_() % (most - least + 1));
  }

  Work next(bool scattered) {
    const ImageScatter blocks({6 + (2 * pick(0, 1)), 5, 1, static_cast<int>(pick(2, 6)), 1,
                               pick(0, 1), static_cast<int>(pick(1, 2))});
    Work work{{Stage{.grid = 1}},
              scattered ? static_cast<std::size_t>(blocks.GetNumSubTasks()) : 1};
    for (const auto& storage : buffers_) {
      Use use{storage,
              {pick(0, 2) * 8, pick(3, 6) * 8},
              std::array{INPUT, INPUT, OUTPUT, INOUT, OVERWRITE}.at(pick(0, 4))};
      if (scattered) {
        use.partition = std::make_shared<Partition>(blocks.AtStep(pick(0, 1)), 4 * pick(0, 1));
        use.bytes = use.partition->span;
      }
      work.stages[0].operands.emplace_back(use);
    }
    work.stages[0].operands.erase(work.stages[0].operands.begin() +
                                  static_cast<std::ptrdiff_t>(pick(0, 2)));
    return work;
  }

 private:
  std::mt19937 random_;
  std::array<std::shared_ptr<Storage>, 3> buffers_{std::make_shared<Storage>(this, 48),
                                                   std::make_shared<Storage>(this, 48),
                                                   std::make_shared<Storage>(nullptr, 48)};
};

TEST(RandomPlans, OrderEveryTwoOperationsThatConflict) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    const std::uint64_t memory = seed % 2 == 0 ? 100 : 10'000;
    Planner planner(std::vector(RaceDetector::devices, DeviceInfo{.memory = memory}));
    RaceDetector detector(planner);
    RandomWork random(seed);
    for (int task = 0; task < 100; ++task) {
      const std::size_t kind = random.pick(0, 9);
      const Work work = random.next(kind < 4);
      DeviceList devices(work.parts);
      for (DeviceIndex& device : devices) device = random.pick(0, RaceDetector::devices - 1);
      if (kind < 9) {
        detector.run(planner.run(work, devices), work);
        if (kind < 2) detector.run(planner.exchange(work, devices), work);
      } else {
        const Plan plan = planner.lend_to_host(work);
        detector.run(plan, work);
        work.for_each_use([&](const Use& use) { detector.use_on_host(plan, use); });
      }
      if (random.pick(0, 9) == 0) detector.drain(random.pick(0, 8));
    }
    EXPECT_EQ(detector.races, 0) << "seed " << seed;
    EXPECT_GT(detector.accesses, 10'000);
  }
}

}  // namespace
}  // namespace MGL::test
