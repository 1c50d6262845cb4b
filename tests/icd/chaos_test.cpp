// The model of random commands, while nodes are killed, frozen and drained. MODEL_SEEDS=N runs
// more.
#include <thread>

#include "tests/icd/model.hpp"
#include "tests/icd/pointer_model.hpp"

namespace vcl::test {
namespace {

/// Strikes at seeded moments. Most strikes hit a node that is at work, and half are followed by a
/// second one, soon enough to land in the move, the checkpoint or the replay that the first causes.
class Chaos {
 public:
  Chaos(Rig& rig, std::uint64_t seed, bool only_drains)
      : rig_(rig), random_(seed), only_drains_(only_drains) {}
  Chaos(const Chaos&) = delete;
  Chaos& operator=(const Chaos&) = delete;
  ~Chaos() { heal(); }

  void strike() {
    heal();
    const std::size_t nodes = rig_.cluster.size();
    const std::size_t first =
        below(5) == 0 ? below(nodes) : rig_.node_of(below(rig_.queues.size()));
    faults_ = {fault_on(first, 3ms)};
    // A frozen node is noticed after about a second, and the others at once.
    const auto notice = faults_.front().kind == Kind::freeze ? 1200ms : 60ms;
    if (below(2) == 0) faults_.push_back(fault_on((first + 1 + below(nodes - 1)) % nodes, notice));
    striker_ = std::jthread([this] {
      for (const auto& [node, kind, delay] : faults_) {
        std::this_thread::sleep_for(delay);
        if (kind == Kind::kill) rig_.cluster.node(node).kill();
        if (kind == Kind::freeze) rig_.cluster.node(node).stop();
        if (kind == Kind::drain) rig_.cluster.node(node).set_drained(true);
      }
    });
  }

 private:
  enum class Kind : std::uint8_t { drain, kill, freeze };
  struct Fault {
    std::size_t node;
    Kind kind;
    std::chrono::microseconds delay;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  Fault fault_on(std::size_t node, std::chrono::microseconds within) {
    constexpr std::array kinds{Kind::drain, Kind::drain, Kind::kill,
                               Kind::kill,  Kind::kill,  Kind::freeze};
    return {node, only_drains_ ? Kind::drain : kinds[below(kinds.size())],
            std::chrono::microseconds(below(within.count()))};
  }

  void heal() {
    striker_ = {};
    for (const auto& [node, kind, delay] : std::exchange(faults_, {})) {
      if (kind == Kind::kill) rig_.cluster.node(node).restart();
      if (kind == Kind::freeze) rig_.cluster.node(node).resume();
      if (kind == Kind::drain) rig_.cluster.node(node).set_drained(false);
    }
  }

  Rig& rig_;
  std::mt19937_64 random_;
  const bool only_drains_;
  std::vector<Fault> faults_;
  std::jthread striker_;
};

template <class Commands = Model>
void run_chaos(const ClusterSpec& spec, const Environment& changes, std::size_t size, int steps) {
  const bool survives = changes.contains("VCL_SURVIVE");
  const Environment impatient{{"VCL_NODE_TIMEOUT", "1s"}, {"VCL_CONNECT_TIMEOUT", "1s"}};
  Rig rig(spec, merged(survives ? impatient : Environment{}, changes));
  rig.cluster.allow_in_log("");
  constexpr int strikes = 3;
  for (int seed = 1; seed <= model_seeds(2); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Chaos chaos(rig, seed, !survives);
    Commands model(rig, size, seed);
    for (int step = 0; step < steps; ++step) {
      if ((step + seed) % (steps / strikes) == 0) chaos.strike();
      model.step();
    }
    model.check();
    ASSERT_EQ(rig.faults(), "");
    if (testing::Test::HasFailure()) return;
  }
  ClientFacts facts;
  EXPECT_TRUE(eventually([&] {
    facts = rig.own_facts();
    return (survives ? facts.recoveries : facts.moves) > 0;
  }));
  testing::Test::RecordProperty("moves", static_cast<int>(facts.moves));
  testing::Test::RecordProperty("recoveries", static_cast<int>(facts.recoveries));
}

const Environment on_two{{"VCL_SURVIVE", "true"}, {"VCL_MAX_DEVICES", "2"}};

TEST(RandomFaults, LeaveTheCommandsOfTwoDevicesExact) {
  run_chaos({.nodes = {{}, staged, {}, staged}},
            merged(on_two, {{"VCL_CHECKPOINT_INTERVAL", "20ms"}}), 8192, 300);
}

TEST(RandomFaults, LeaveThemExactOnGpusWithEveryQuirk) {
  run_chaos(plain(4, gpu_node()),
            merged(on_two, {{"VCL_JOURNAL_MEMORY", "100K"}, {"VCL_TRANSPORT", "tcp"}}), 8192, 300);
}

TEST(RandomFaults, LeaveThemExactWithLongStreamsAndTooLittleMemory) {
  run_chaos(
      plain(4),
      merged(on_two, {{"VCL_DEVICE_MEMORY_LIMIT", "5M"}, {"VCL_CHECKPOINT_INTERVAL", "100ms"}}),
      3 * mebibyte / 2, 60);
}

TEST(RandomFaults, LeaveTheMemoryOfPointersExact) {
  run_chaos<PointerModel>(plain(4), merged(on_two, {{"VCL_CHECKPOINT_INTERVAL", "20ms"}}), 20'000,
                          200);
}

TEST(RandomDrains, LeaveTheMemoryOfPointersExact) {
  run_chaos<PointerModel>(plain(4), {{"VCL_MAX_DEVICES", "2"}}, 100'000, 200);
}

TEST(RandomDrains, LeaveThemExactWithNoJournal) {
  run_chaos({.nodes = {{}, staged, {}, {}}}, {{"VCL_MAX_DEVICES", "2"}}, 3 * mebibyte / 2, 150);
}

TEST_F(MergedCommands, StayExactWhileMembersComeAndGo) {
  run_chaos(plain(4),
            {{"VCL_SURVIVE", "true"}, {"VCL_MERGE", "always"}, {"VCL_CHECKPOINT_INTERVAL", "50ms"}},
            8192, 300);
}

}  // namespace
}  // namespace vcl::test
