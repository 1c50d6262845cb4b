// The listener's Arbiter and the workers' Turns, joined by late messages, in simulated time.
#include <gmock/gmock.h>

#include <deque>
#include <functional>
#include <numeric>
#include <random>

#include "vcl-daemon/node/arbiter.hpp"
#include "vcl-daemon/worker/turn.hpp"

namespace vcl::daemon {
namespace {

constexpr std::uint64_t microsecond = 1000;
constexpr std::uint64_t second = 1000 * millisecond;

struct Habit {
  std::uint32_t weight = 1;
  std::uint64_t kernel = 10 * millisecond;
  std::size_t ahead = 4;    // kernels that it keeps in the driver
  std::uint64_t pause = 0;  // after a kernel, if `ahead` is 1
  std::string key;
  std::uint32_t max_weight = ClientFacts::max_weight;
};

/// One device that runs one kernel at a time, first come first served.
class World {
 public:
  struct Client {
    Habit habit;
    Turn turn;
    Lease lease;
    std::size_t running = 0;
    bool thinking = false;
    bool frozen = false;
    std::uint64_t device_time = 0;
    std::uint64_t last_end = 0;
    std::uint64_t longest_wait = 0;
    std::tuple<std::uint32_t, bool, bool, std::uint32_t> told{0, false, true, 0};
    Grant heard;
  };

  std::size_t add(const Habit& habit) {
    clients.push_back({habit});
    clients.back().last_end = now;
    step(clients.size() - 1);
    return clients.size() - 1;
  }

  void ask_lease(std::size_t id, std::uint32_t ticket, std::uint32_t patience = Lease::for_ever) {
    clients[id].lease = {{}, ticket, patience};
    step(id);
  }

  void run_for(std::uint64_t time) {
    const std::uint64_t end = now + time;
    while (!events_.empty() && events_.begin()->first <= end) {
      auto event = events_.extract(events_.begin());
      now = event.key();
      event.mapped()();
    }
    now = end;
  }

  /// Each client's part of the next `time`.
  std::vector<double> shares_of(std::uint64_t time) {
    for (Client& client : clients) client.device_time = 0;
    run_for(time);
    std::vector<double> shares;
    shares.reserve(clients.size());
    for (const Client& client : clients) {
      shares.push_back(static_cast<double>(client.device_time) / static_cast<double>(time));
    }
    return shares;
  }

  Arbiter arbiter{2 * second};
  std::deque<Client> clients;
  std::uint64_t now = second;
  unsigned messages = 0;

 private:
  static constexpr std::uint64_t delay = 30 * microsecond;

  void at(std::uint64_t time, std::function<void()> event) {
    events_.emplace(time, std::move(event));
  }

  void step(std::size_t id) {
    Client& client = clients[id];
    if (client.frozen) return;
    const auto ready = [&] { return !client.thinking && client.running < client.habit.ahead; };
    while (ready() && client.turn.allows(client.running * client.habit.kernel, now)) launch(id);
    client.turn.set_pending(!client.thinking && client.habit.ahead > 0);
    if (const auto due = client.turn.review(now)) at(*due, [this, id] { step(id); });

    Demand demand = client.turn.demand();
    demand.lease = client.lease;
    const std::tuple news{demand.returned, demand.wants, demand.brief, demand.lease.ticket};
    if (std::exchange(client.told, news) == news) return;
    ++messages;
    at(now + delay, [this, id, demand] {
      arbiter.update(
          id, demand,
          {clients[id].habit.key, clients[id].habit.weight, clients[id].habit.max_weight}, now);
      decide();
    });
  }

  void launch(std::size_t id) {
    Client& client = clients[id];
    client.turn.launch(now);
    ++client.running;
    client.thinking = client.habit.ahead == 1;
    free_at_ = std::max(free_at_, now) + client.habit.kernel;
    at(free_at_, [this, id, &client] {
      client.device_time += client.habit.kernel;
      client.longest_wait =
          std::max(client.longest_wait, now - std::exchange(client.last_end, now));
      if (client.frozen) return;
      --client.running;
      client.turn.retire(1, now);
      step(id);
      at(now + client.habit.pause, [this, id, &client] {
        client.thinking = false;
        step(id);
      });
    });
  }

  void decide() {
    const auto due = arbiter.decide(now);
    if (due && std::exchange(next_decision_, *due) != *due) {
      at(*due, [this, due] {
        if (next_decision_ == *due) decide();
      });
    }
    for (std::size_t id = 0; id < clients.size(); ++id) {
      const Grant grant = arbiter.grant(id);
      if (std::exchange(clients[id].heard, grant) == grant) continue;
      at(now + delay, [this, id, grant] {
        if (!clients[id].frozen) clients[id].turn.take(grant, now);
        step(id);
      });
    }
  }

  std::multimap<std::uint64_t, std::function<void()>> events_;
  std::uint64_t free_at_ = 0;
  std::uint64_t next_decision_ = 0;
};

using testing::DoubleNear;
using testing::ElementsAre;

TEST(Turns, FollowTheWeightsWhateverTheKernelsLengthsAndQueuesDepths) {
  for (unsigned seed = 1; seed <= 25; ++seed) {
    std::mt19937 random(seed);
    World world;
    double weights = 0;
    for (unsigned left = 2 + random() % 4; left > 0; --left) {
      const Habit habit{static_cast<std::uint32_t>(1 + random() % 5),
                        (2 + random() % 40) * millisecond, 1 + random() % 6,
                        random() % 100 * microsecond};
      weights += habit.weight;
      world.add(habit);
      world.run_for(random() % second);
    }
    world.run_for(10 * second);  // what a flood had queued before the others came is paid for
    const std::vector<double> shares = world.shares_of(20 * second);
    for (std::size_t id = 0; id < shares.size(); ++id) {
      const double due = world.clients[id].habit.weight / weights;
      EXPECT_NEAR(shares[id], due, due / 10) << "seed " << seed << ", client " << id;
    }
  }
}

TEST(Turns, GoByKeyFirstHoweverManyClientsEachHas) {
  for (unsigned seed = 1; seed <= 25; ++seed) {
    std::mt19937 random(seed);
    World world;
    std::map<std::string, double> inner;  // the sum of each key's weights
    std::map<std::string, double> outer;
    for (unsigned left = 3 + random() % 9; left > 0; --left) {
      const unsigned key = random() % 3;
      const Habit habit{static_cast<std::uint32_t>(1 + random() % 3),
                        (2 + random() % 20) * millisecond,
                        1 + random() % 6,
                        random() % 100 * microsecond,
                        std::to_string(key),
                        key + 1};
      inner[habit.key] += habit.weight;
      outer[habit.key] =
          std::max<double>(outer[habit.key], std::min(habit.weight, habit.max_weight));
      world.add(habit);
    }
    double all = 0;
    for (const auto& [key, weight] : outer) all += weight;
    world.run_for(10 * second);
    const std::vector<double> shares = world.shares_of(40 * second);
    for (std::size_t id = 0; id < shares.size(); ++id) {
      const Habit& habit = world.clients[id].habit;
      const double due = outer[habit.key] / all * habit.weight / inner[habit.key];
      EXPECT_NEAR(shares[id], due, due / 10) << "seed " << seed << ", client " << id;
    }
  }
}

TEST(Turns, GiveAKeyNothingForMoreClientsEvenIfAllWorkIsBrief) {
  World world;
  world.add({.kernel = 40 * microsecond, .ahead = 1, .pause = 10 * microsecond, .key = "one"});
  for (int i = 0; i < 8; ++i) {
    world.add({.kernel = 40 * microsecond, .ahead = 1, .pause = 10 * microsecond, .key = "eight"});
  }
  world.run_for(second);
  const std::vector<double> shares = world.shares_of(2 * second);
  EXPECT_NEAR(shares[0] / std::reduce(shares.begin(), shares.end()), 0.5, 0.03);
}

TEST(Turns, GoOnForAClientThatWaitsForEachKernelAndIsOwedMoreThanOneBudget) {
  for (const std::uint32_t weight : {3, 30}) {
    World world;
    world.add({1, 40 * millisecond, 2});
    world.add({weight, 40 * millisecond, 1, 300 * microsecond});
    world.run_for(5 * second);
    const std::vector<double> shares = world.shares_of(100 * second);
    EXPECT_NEAR(shares[1] / shares[0], weight, weight * 0.03);
  }
}

TEST(Turns, CostAClientThatIsAloneNoMessages) {
  World world;
  world.add({.kernel = 20 * microsecond, .ahead = 1, .pause = 30 * microsecond});
  world.run_for(millisecond);
  const unsigned at_first = world.messages;
  world.run_for(second);
  EXPECT_EQ(world.messages, at_first);
}

TEST(Turns, AreNotTakenWhileAllWorkIsBrief) {
  World world;
  for (int i = 0; i < 4; ++i)
    world.add({.kernel = 20 * microsecond, .ahead = 1, .pause = 100 * microsecond});
  world.run_for(10 * millisecond);
  const unsigned at_first = world.messages;
  EXPECT_THAT(world.shares_of(second), testing::Each(testing::Gt(0.15)));
  EXPECT_EQ(world.messages, at_first);
}

TEST(Turns, LeaveWhatASlowClientDoesNotUseToTheOthers) {
  World world;
  world.add({});
  const std::size_t slow = world.add({1000, millisecond, 1, 100 * millisecond});
  EXPECT_GT(world.shares_of(10 * second)[0], 0.97);
  EXPECT_LT(world.clients[slow].longest_wait, 160 * millisecond);
}

TEST(Turns, RememberOnlyHalfASecondOfWhatAClientDidNotUse) {
  World world;
  const std::size_t early = world.add({});
  const std::size_t late = world.add({1, millisecond, 1, 100 * millisecond});
  world.run_for(100 * second);
  world.clients[late].habit = {1, millisecond, 4};
  world.run_for(5 * second);
  EXPECT_LT(world.clients[early].longest_wait, 550 * millisecond);
  EXPECT_THAT(world.shares_of(2 * second), testing::Each(DoubleNear(0.5, 0.03)));
}

TEST(Turns, AreTakenFromAFrozenWorkerOnceAndItRejoinsWhenItThaws) {
  World world;
  world.add({.ahead = 1});
  const std::size_t other = world.add({});
  world.run_for(second);
  while (world.clients[0].running > 0) world.run_for(10 * microsecond);
  world.clients[0].frozen = true;
  world.run_for(3 * second);
  EXPECT_GT(world.clients[other].longest_wait, 2 * second);
  EXPECT_GT(world.shares_of(5 * second)[other], 0.99);

  world.clients[0].frozen = world.clients[0].thinking = false;
  world.clients[0].turn.take(world.arbiter.grant(0), world.now);
  world.ask_lease(0, 0);
  world.run_for(5 * second);
  EXPECT_THAT(world.shares_of(2 * second), testing::Each(DoubleNear(0.5, 0.03)));
}

TEST(Leases, GoInTheOrderAskedWithOneTurnForOthersBetweenThem) {
  World world;
  for (int i = 0; i < 4; ++i) world.add({});
  world.run_for(second);
  for (const std::size_t id : {2, 0, 1}) {
    world.ask_lease(id, 1);
    world.run_for(millisecond);
  }
  world.run_for(second);
  for (const std::size_t id : {2, 0, 1}) {
    ASSERT_TRUE(world.arbiter.holds_lease(id));
    EXPECT_TRUE(world.arbiter.standing(3).held_up);
    EXPECT_NEAR(world.shares_of(5 * second)[id], 1, 0.003);
    EXPECT_EQ(world.clients[3].device_time, 0U);
    world.ask_lease(id, 0);
    EXPECT_GT(world.shares_of(second)[3], 0);
  }
}

TEST(Leases, AreRefusedWhenPatienceEndsBehindAnotherButNotBehindKernels) {
  World world;
  world.add({});
  const std::size_t first = world.add({.ahead = 0});
  const std::size_t next = world.add({.ahead = 0});
  world.run_for(second);
  world.ask_lease(first, 7, 0);
  world.ask_lease(next, 8, 500);
  world.run_for(400 * millisecond);
  EXPECT_TRUE(world.arbiter.holds_lease(first));
  EXPECT_EQ(world.arbiter.standing(next).answered_lease, 0U);
  world.run_for(200 * millisecond);
  EXPECT_EQ(world.arbiter.standing(next), (DeviceStanding{true, false, false, 8, true}));
  world.ask_lease(first, 0);
  EXPECT_THAT(world.shares_of(second), ElementsAre(DoubleNear(1, 0.02), 0, 0));
}

}  // namespace
}  // namespace vcl::daemon
