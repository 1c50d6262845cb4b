// Random commands on imaginary devices. Operations run in any order that their dependencies allow,
// and every byte that one sees is compared with a serial run.
#include <list>

#include "tests/dataflow/support.hpp"

namespace dataflow {
namespace {

/// Each written byte has a number of its own. 0 was never written.
using Bytes = std::vector<int>;
constexpr int garbage = -1;

/// What a command does when it runs, as offsets in its memory and the bytes that go with them.
struct Script {
  struct Touch {
    std::size_t use;
    std::uint64_t offset;
    int value;
  };
  std::vector<Touch> expects;
  std::vector<Touch> writes;
  Bytes caller;  // for a copy: what it takes from there, or is to leave there
};

class Machine {
 public:
  explicit Machine(unsigned seed, bool has_failures) : dice_(seed), has_failures_(has_failures) {}

  void take(Plan& plan, const std::vector<std::shared_ptr<Script>>& scripts) {
    EXPECT_EQ(plan.lost, nullptr);
    for (Operation& operation : std::exchange(plan.operations, {})) {
      if (const auto* allocate = std::get_if<Allocate>(&operation.action)) {
        memory_[{nullptr, allocate->memory.allocation}].assign(allocate->memory.box.size(),
                                                               garbage);
        continue;
      }
      const auto* launch = std::get_if<Launch>(&operation.action);
      auto script = scripts.at(launch != nullptr ? launch->part : 0);
      pending_.push_back({std::move(operation), std::move(script)});
    }
    for (std::uint64_t left = dice_.between(0, 6); left > 0; --left) run_one();
  }

  bool run_one() {
    std::vector<std::list<Pending>::iterator> ready;
    for (auto each = pending_.begin(); each != pending_.end(); ++each) {
      if (!any_dependency(each->operation, true)) ready.push_back(each);
    }
    if (ready.empty()) return false;
    const auto chosen = ready[dice_.between(0, ready.size() - 1)];
    const Operation& operation = chosen->operation;
    const bool fails = operation.target.completion &&
                       (any_dependency(operation, false) || (has_failures_ && dice_.one_in(40)));
    failures += fails ? 1 : 0;
    std::visit([&](auto& action) { perform(action, *chosen->script, fails); }, operation.action);
    if (operation.target.completion) operation.target.completion->status = fails ? -1 : 0;
    pending_.erase(chosen);
    return true;
  }

  [[nodiscard]] bool is_idle() const { return pending_.empty(); }

  int bytes_checked = 0;
  int failures = 0;
  int frees = 0;

 private:
  struct Pending {
    Operation operation;
    std::shared_ptr<Script> script;
  };

  /// Whether one is pending, or else whether one that it needs has failed.
  static bool any_dependency(const Operation& operation, bool pending) {
    return std::ranges::any_of(std::array{&operation.source, &operation.target}, [&](auto* side) {
      const auto& [needs, after] = side->dependencies;
      return pending ? std::ranges::any_of(needs, &Completion::pending) ||
                           std::ranges::any_of(after, &Completion::pending)
                     : std::ranges::any_of(needs, &Completion::failed);
    });
  }

  Bytes& memory_of(const Endpoint& end, Script& script) {
    if (!end.buffer) return script.caller;
    if (!end.on_host()) return memory_.at({nullptr, end.allocation});
    return memory_.try_emplace({end.buffer.get(), end.allocation}, end.buffer->size())
        .first->second;
  }

  // What was never written may be anything.
  void check(int seen, int expected) {
    if (expected == 0) return;
    EXPECT_EQ(seen, expected);
    ++bytes_checked;
  }

  static void perform(const Allocate& /*allocate*/, Script& /*script*/, bool /*fails*/) {}
  void perform(const Free& free, Script& /*script*/, bool /*fails*/) {
    frees += static_cast<int>(memory_.erase({nullptr, free.allocation}));
  }
  void perform(const Clear& clear, Script& script, bool /*fails*/) {
    for (const std::uint64_t offset : offsets_of(clear.target.box)) {
      int& byte = memory_of(clear.target, script).at(offset);
      EXPECT_TRUE(clear.target.buffer || byte == 0);
      byte = 0;
    }
  }
  void perform(const Transfer& transfer, Script& script, bool fails) {
    EXPECT_EQ(transfer.from.box.packed(), transfer.to.box.packed());
    const Bytes source = memory_of(transfer.from, script);
    const auto from = offsets_of(transfer.from.box);
    for (std::size_t at = 0; const std::uint64_t offset : offsets_of(transfer.to.box)) {
      int& byte = memory_of(transfer.to, script).at(offset);
      const int value = source.at(from[at++]);
      if (transfer.to.buffer) byte = fails ? garbage : value;
      if (!transfer.to.buffer && !fails) check(value, byte);
    }
  }
  void perform(const Launch& launch, Script& script, bool fails) {
    const auto byte = [&](const Script::Touch& touch) -> int& {
      return memory_.at({nullptr, launch.allocations[touch.use]}).at(touch.offset);
    };
    for (const Script::Touch& touch : script.expects) {
      if (!fails) check(byte(touch), touch.value);
    }
    for (const Script::Touch& touch : script.writes) byte(touch) = fails ? garbage : touch.value;
  }

  Dice dice_;
  bool has_failures_;
  std::list<Pending> pending_;
  std::map<std::pair<const Buffer*, AllocationId>, Bytes> memory_;  // the buffer is for the host's
};

class Program {
 public:
  static constexpr std::uint64_t size = 192;

  Program(unsigned seed, bool has_failures)
      : machine(seed, has_failures), dice_(seed), has_failures_(has_failures) {
    for (const std::uint32_t node : {1, 1, 2}) {
      devices_.push_back(std::make_shared<TestDevice>(node, seed % 2 == 0 ? 2 * size : 20 * size));
    }
    for (int count = 0; count < 3; ++count) {
      serial_[buffers_.emplace_back(std::make_shared<TestBuffer>(size)).get()].resize(size);
    }
  }
  ~Program() {
    for (const auto& buffer : buffers_) {
      for (Allocation* allocation : buffer->on_devices()) planner_.release(*allocation);
    }
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void run() {
    for (int count = 0; count < 60; ++count) {
      const std::uint64_t kind = dice_.between(0, 9);
      if (kind < 3) {
        launch();
      } else if (kind < 5 && !has_failures_) {  // whole allocations carry no poison
        scatter();
      } else {
        copy(dice_.one_in(3) ? nullptr : any_buffer(), dice_.one_in(3) ? nullptr : any_buffer());
      }
      for (const auto& device : devices_) EXPECT_LE(device->used, device->capacity);
    }
    for (const auto& buffer : buffers_) copy(buffer.get(), nullptr, Box::linear(0, size));
    while (machine.run_one()) {
    }
    EXPECT_TRUE(machine.is_idle());
  }

  Machine machine;

 private:
  Buffer* any_buffer() { return buffers_[dice_.between(0, buffers_.size() - 1)].get(); }
  Device* any_device() { return devices_[dice_.between(0, devices_.size() - 1)].get(); }
  Range any_window(const Box& box) {
    return dice_.one_in(3) ? Range{box.offset / 64 * 64, (box.end() + 63) / 64 * 64}
                           : Range{0, size};
  }

  /// All parts read before any writes.
  void run_together(const std::vector<Compute>& parts) {
    std::vector<std::shared_ptr<Script>> scripts(parts.size());
    for (const bool writing : {false, true}) {
      for (const Compute& part : parts) {
        if (!writing) scripts[part.part] = std::make_shared<Script>();
        for (const Access& access : part.accesses) {
          if (writing ? access.writes : access.reads)
            note(part, access, writing, *scripts[part.part]);
        }
      }
    }
    planner_.run_together(parts);
    machine.take(planner_.plan, scripts);
  }

  void note(const Compute& part, const Access& access, bool writing, Script& script) {
    for (const std::uint64_t offset : offsets_of(access.bytes.box)) {
      int& byte = serial_[part.uses[access.use].buffer][offset];
      const std::uint64_t local = access.bytes.view.locate(Box::linear(offset, 1)).offset;
      if (writing) byte = ++last_value_;
      (writing ? script.writes : script.expects).push_back({access.use, local, byte});
    }
  }

  void launch() {
    Compute command{any_device()};
    const std::uint64_t first = dice_.between(0, 2);
    for (std::size_t use = 0; use < 2; ++use) {
      const Box box = dice_.box(size);
      const Range window = any_window(box);
      const bool writes = dice_.one_in(2);
      command.uses.push_back({buffers_[(first + use) % 3].get(), window});
      command.accesses.push_back(
          {use, {box, {.shift = 0 - window.begin}}, !writes || dice_.one_in(2), writes});
    }
    run_together({command});
  }

  /// Two blocks side by side, each packed with a halo of one byte, and with a far row as a
  /// boundary.
  void scatter() {
    const std::uint64_t pitch = dice_.one_in(3) ? 12 : 16;
    const std::uint64_t corner = dice_.between(0, 2) * 5;
    Buffer* buffer = any_buffer();
    std::array<Layout, 2> layouts;
    std::vector<Compute> parts;
    for (std::size_t part = 0; part < 2; ++part) {
      const std::uint64_t origin = corner + (4 * part);
      Layout& layout = layouts.at(part);
      layout = {40, {origin, 0, 6, 5, pitch, 6}, {origin + pitch + 1, 7, 4, 3, pitch, 6}};
      layout.boundaries.push_back({dice_.one_in(2) ? origin + pitch : 150, 30, 10});
      Compute& command = parts.emplace_back(Compute{any_device(), 0, part});
      command.uses.push_back({buffer, {}, &layout, Use::Role::output});
      layout.for_each_read([&](const Segment& read) {
        for (const Piece& piece : read.pieces())
          command.accesses.push_back({0, piece, true, false});
      });
      for (const Piece& piece : layout.write.pieces()) {
        command.accesses.push_back({0, piece, false, true});
      }
    }
    run_together(parts);
  }

  void copy(Buffer* from, Buffer* to, std::optional<Box> given = {}) {
    if (from == to) return;
    const Box source = given ? *given : dice_.box(size);
    const Box target = dice_.like(source, size);
    const auto script = std::make_shared<Script>();
    script->caller.resize(size);
    const auto offsets = offsets_of(source);
    for (std::size_t at = 0; const std::uint64_t offset : offsets_of(target)) {
      int& byte = (from != nullptr ? serial_[from] : script->caller)[offsets[at++]];
      if (from == nullptr) byte = ++last_value_;
      (to != nullptr ? serial_[to] : script->caller)[offset] = byte;
    }
    Device* device = from == nullptr && dice_.one_in(4) ? nullptr : any_device();
    planner_.copy({device,
                   {from, source, any_window(source)},
                   {to, target, any_window(target)},
                   !dice_.one_in(4)});
    machine.take(planner_.plan, {script});
  }

  Dice dice_;
  bool has_failures_;
  std::vector<std::shared_ptr<TestDevice>> devices_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
  std::map<const Buffer*, Bytes> serial_;
  int last_value_ = 0;
  Residency residency_{
      {.direct = {24, 4}, .relayed = {8, 4}, .eviction_lookahead = 2, .fallbacks = 2}};
  TestExecutor executor_;
  Planner planner_{residency_, executor_};
};

TEST(RandomCommands, SeeWhatASerialRunWouldInAnyOrderThatThePlanAllows) {
  int frees = 0;
  for (unsigned seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Program program(seed, false);
    program.run();
    EXPECT_GT(program.machine.bytes_checked, 500);
    frees += program.machine.frees;
  }
  EXPECT_GT(frees, 500);
}

TEST(RandomCommands, FailOrSeeTheRightBytesWhenOperationsFail) {
  int failures = 0;
  int bytes_checked = 0;
  for (unsigned seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Program program(seed, true);
    program.run();
    failures += program.machine.failures;
    bytes_checked += program.machine.bytes_checked;
  }
  EXPECT_GT(failures, 200);
  EXPECT_GT(bytes_checked, 10'000);
}

}  // namespace
}  // namespace dataflow
