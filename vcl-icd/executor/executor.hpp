#pragma once

#include "vcl-icd/executor/host_step.hpp"
#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/trace/trace.hpp"

#include "vcl-icd/executor/blocks.hpp"

namespace vcl::icd {

class Fallbacks;

/// The command that a plan is for. Its own work waits for what it does. Transfers that only make
/// replicas wait for nothing but their bytes, and so overlap the commands before it.
struct Origin {
  Dependencies on_nodes;  ///< What it waits for there.
  Dependencies on_host;   ///< The same, as commands.
  QueueId queue = QueueId::none;
  Lane lane = Lane::none;
  bool timed = false;
  bool times_replicas = false;
  std::weak_ptr<FaultObserver> observer;
  trace::TaskId task = 0;
};

/// The program's memory that a Copy's sides are of, where they have no buffer.
struct CallerMemory {
  const void* from = nullptr;
  void* to = nullptr;
};

/// A transfer from one site to another.
struct Crossing {
  StepRef sender;
  StepRef receiver;
  std::uint64_t bytes;
};

/// Turns the planner's operations into messages for the nodes, and steps on the client.
class Executor final : dataflow::Executor {
 public:
  /// `origin` must outlive it.
  explicit Executor(const Origin& origin = no_command())
      : origin_(origin), issuer_(origin.observer) {}

  [[nodiscard]] const Origin& origin() const { return origin_; }

  /// Calls `request(planner)`, and starts what that has planned, even if it then throws. Returns
  /// the operations. A Launch among them is left for the caller to pass to `issue`.
  std::vector<dataflow::Operation> run(const auto& request, CallerMemory memory = {}) {
    dataflow::Planner planner(runtime().residency, *this);
    try {
      request(planner);
    } catch (...) {
      start(planner.plan, memory);
      throw;
    }
    start(planner.plan, memory);
    return std::move(planner.plan.operations);
  }

  /// Makes `box` current on the host, from as near to `near` as it can.
  void fetch_to_host(Store& store, const Box& box, const PhysicalDevice* near = nullptr);
  /// The transfers that that would take.
  std::vector<dataflow::Gap> missing_on_host(Store& store, const Box& box);

  /// A step for the command's queue on `device`, and its issue once it has its dependencies.
  [[nodiscard]] StepRef make_queued_step(const PhysicalDevice& device) const;
  void issue(const StepRef& step, Dependencies dependencies, Action action, std::size_t weight = 1);

  /// Of what `memory` has for `box`, current or not. On a device it waits for `dependencies` too.
  Digesting digest(dataflow::Allocation& memory, const Box& box, Dependencies dependencies = {});

  std::vector<Crossing>* crossings = nullptr;  ///< If it is set, they are added to it.

 private:
  /// One end of a transfer.
  struct End {
    const dataflow::Endpoint& place;
    StepRef step;
    Dependencies dependencies;
    std::byte* caller_memory = nullptr;

    /// On a device.
    Extent extent();
    /// On the host: puts the bytes in the step's name, and returns them.
    [[nodiscard]] std::shared_ptr<Region> claim(HostStep::Use use) const;
    /// The same, for bytes that a device has made. Shared memory merges them with the program's.
    [[nodiscard]] std::shared_ptr<Region> claim_for_arrival() const;
    [[nodiscard]] HostStep& host_step() const { return static_cast<HostStep&>(*step); }
  };

  void prepare(dataflow::Operation& operation) override;
  void prepare(const dataflow::Transfer& transfer, dataflow::Operation& operation) const;
  [[nodiscard]] StepRef make_step(SiteId site) const;

  void start(dataflow::Plan& plan, CallerMemory memory);
  void allocate(const dataflow::Endpoint& memory);
  void clear(const End& target) const;
  void transfer(const dataflow::Transfer& transfer, End from, End to);
  void copy_on_host(End& from, End& to, bool is_own_work) const;
  void copy_on_node(End& from, End& to, bool is_own_work);
  void upload(End& from, End& to, bool timed);
  void download(End& from, End& to, std::shared_ptr<Region> target,
                std::shared_ptr<Fallbacks> fallbacks, bool digests = false);

  static const Origin& no_command();

  const Origin& origin_;
  Issuer issuer_;
};

}  // namespace vcl::icd
