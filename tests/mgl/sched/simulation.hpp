// The real dispatcher and planner on imaginary devices, with a clock that only the test moves. Its
// times are exact, so tests may assert them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "mgl/core/tiles.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/sched/dispatcher.hpp"

namespace MGL::test {

class Simulation final : public detail::DevicePool {
 public:
  struct Setup {
    std::vector<double> ns_per_item;  ///< One device on a node of its own for each.
    bool one_kind = false;            ///< Otherwise each speed is a kind.
    double round_trip = 100e-6;
    double bytes_per_second = 1e9;
    double noise = 0;  ///< A kernel takes up to so many times longer, at random.
    unsigned clock_mhz = 0;
    Options options{.speeds_file = "off"};
  };

  explicit Simulation(const Setup& setup);

  /// A buffer whose data is on the host.
  std::shared_ptr<detail::Storage> buffer(std::size_t size);
  /// Ready once `after`, if given, has started.
  detail::Job& submit(std::size_t items, std::vector<detail::Operand> operands = {},
                      detail::Job* after = nullptr);
  /// A chain of steps, each of which reads one of two matrices and writes the other.
  std::vector<detail::Job*> submit_stencil(Tiling tiling, std::size_t steps);
  /// The host changes a buffer.
  void rewrite(const std::shared_ptr<detail::Storage>& storage);

  /// Runs until all is done, or until that time. Returns the seconds that have passed.
  double run(double until = 1e9);
  void set_usable(detail::DeviceList usable);

  [[nodiscard]] const Statistics& statistics() const { return planner_.statistics(); }
  [[nodiscard]] detail::Dispatcher& dispatcher() { return *dispatcher_; }

  const std::vector<DeviceInfo>& devices() const override { return devices_; }

  detail::Links& links() override { return links_; }
  double now() const override { return now_; }
  void filter_eligible(detail::Work& work) override { work.eligible = usable_; }
  detail::DeviceList usable() const override { return usable_; }
  void watch(detail::Job& /*job*/) override {}
  void free_stale_copies(const detail::Job& /*job*/) override {}

  std::vector<double> ns_per_item;  ///< May be changed at any time.

 private:
  void dispatch();
  void start(detail::Job& job);
  double run_operation(const detail::Operation& operation, detail::Job& job);
  void finish(detail::Job& job);

  Setup setup_;
  std::vector<DeviceInfo> devices_;
  detail::DeviceList usable_;
  detail::Planner planner_;
  detail::Links links_;
  detail::Ranking ranking_;
  std::optional<detail::Dispatcher> dispatcher_;
  std::deque<detail::Job> jobs_;
  std::map<detail::Lane, std::vector<double>> ends_;  // of each lane's operations

  std::multimap<double, std::function<void()>> events_;
  std::mt19937 random_{1};
  double now_ = 0;
};

}  // namespace MGL::test
