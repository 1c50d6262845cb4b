#pragma once

#include <cstring>
#include <deque>
#include <random>

#include "tests/icd/conflicts.hpp"
#include "tests/icd/pointers.hpp"

namespace vcl::test {

/// Random commands on allocations of every kind, which come and go, against plain arrays.
class PointerModel {
 public:
  PointerModel(Rig& rig, std::size_t size, std::uint64_t seed)
      : rig_(rig), size_(size), random_(seed) {
    for (cl_device_id device : rig.all) {
      queues_.push_back(make_queue(rig.context, device));
      queues_.push_back(make_queue(rig.context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    }
    for (Array& array : arrays_) allocate(array);
  }
  PointerModel(const PointerModel&) = delete;
  PointerModel& operator=(const PointerModel&) = delete;
  ~PointerModel() {
    for (const Array& array : arrays_) clSVMFree(rig_.context, array.memory);
  }

  void step() {
    constexpr std::array commands{&PointerModel::mix,  &PointerModel::mix,  &PointerModel::fill,
                                  &PointerModel::copy, &PointerModel::put,  &PointerModel::get,
                                  &PointerModel::edit, &PointerModel::move, &PointerModel::renew};
    queue_ = queues_[below(queues_.size())];
    (this->*commands[below(commands.size())])();
  }

  void check() {
    for (Array& array : arrays_) read(whole(array));
    for (const Queue& queue : queues_) ok(clFinish(queue));
    for (const auto& [seen, expected] : transfers_) ASSERT_TRUE(seen == expected);
  }

 private:
  using Bytes = std::vector<std::uint8_t>;

  struct Array {
    PointerKind kind;
    std::uint8_t* memory;
    Bytes bytes;  // what it must hold
    Conflicts::History uses;
  };
  struct Run {
    [[nodiscard]] std::uint8_t* pointer() const { return array.memory + offset; }
    [[nodiscard]] std::uint8_t* expected() const { return &array.bytes[offset]; }

    Array& array;
    std::size_t offset;
    std::size_t size;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  Array& any_array() { return arrays_[below(arrays_.size())]; }
  static Run whole(Array& array) { return {array, 0, array.bytes.size()}; }

  Run run_of(Array& array, std::size_t most = SIZE_MAX) {
    const std::size_t offset = below(array.bytes.size());
    return {array, offset, 1 + below(std::min(most, array.bytes.size() - offset))};
  }

  std::pair<Run, Run> two_runs(std::size_t most) {
    const std::size_t first = below(arrays_.size());
    Run to = run_of(arrays_[first], most);
    const Run from =
        run_of(arrays_[(first + 1 + below(arrays_.size() - 1)) % arrays_.size()], to.size);
    to.size = from.size;
    return {to, from};
  }

  void use(const Run& run, bool writes) {
    conflicts_.use(run.array.uses, run.offset, run.size, writes);
  }

  void enqueue(auto call, auto... arguments) {
    ok(call(queue_, arguments..., conflicts_.count(), conflicts_.wait_list(),
            events_.emplace_back().out()));
    conflicts_.record(events_.back());
  }

  void allocate(Array& array) {
    const auto kind = static_cast<PointerKind>(below(5));
    const std::size_t size = 1 + below(size_);
    array = {kind,
             try_allocate<std::uint8_t>(rig_.context, rig_.all[below(rig_.all.size())], kind, size),
             Bytes(size)};
    if (array.memory == nullptr) throw std::runtime_error("an allocation is refused");
    write(whole(array));
  }

  void renew() {
    if (below(3) != 0) return;
    Array& array = any_array();
    read(whole(array));
    void* old = array.memory;
    use(whole(array), true);
    enqueue(clEnqueueSVMFree, 1, &old, nullptr, nullptr);
    allocate(array);
  }

  /// The source comes as an argument, or in a struct.
  void mix() {
    const auto [to, from] = two_runs(200);
    const auto count = static_cast<cl_uint>(to.size);
    const struct {
      const std::uint8_t* pointer;
    } boxed{from.pointer()};
    const bool is_boxed = below(2) == 0;
    is_boxed ? set_pointer_args(mix_boxed_, to.pointer(), boxed, count)
             : set_pointer_args(mix_, to.pointer(), from.pointer(), count);
    use(to, true);
    use(from, false);
    enqueue(clEnqueueTask, (is_boxed ? mix_boxed_ : mix_).get());
    for (std::size_t i = 0; i < count; ++i)
      to.expected()[i] = to.expected()[i] * 3 + from.expected()[i];
  }

  void fill() {
    const Run run = run_of(any_array());
    const auto value = static_cast<std::uint8_t>(random_());
    use(run, true);
    enqueue(clEnqueueSVMMemFill, run.pointer(), &value, 1, run.size);
    std::memset(run.expected(), value, run.size);
  }

  void copy() {
    const auto [to, from] = two_runs(SIZE_MAX);
    use(to, true);
    use(from, false);
    enqueue(clEnqueueSVMMemcpy, CL_FALSE, to.pointer(), from.pointer(), to.size);
    std::memcpy(to.expected(), from.expected(), to.size);
  }

  void put() { write(run_of(any_array())); }
  void write(const Run& run) {
    const Bytes fresh = random_bytes(run.size, random_());
    const Bytes& bytes = transfers_.emplace_back(fresh, fresh).first;
    use(run, true);
    enqueue(clEnqueueSVMMemcpy, CL_FALSE, run.pointer(), bytes.data(), run.size);
    std::ranges::copy(bytes, run.expected());
  }

  void get() { read(run_of(any_array())); }
  void read(const Run& run) {
    Bytes& seen =
        transfers_.emplace_back(Bytes(run.size), Bytes(run.expected(), run.expected() + run.size))
            .first;
    use(run, false);
    enqueue(clEnqueueSVMMemcpy, CL_FALSE, seen.data(), run.pointer(), run.size);
  }

  void move() {
    const Run run = run_of(any_array());
    const void* pointer = run.pointer();
    use(run, false);
    enqueue(clEnqueueSVMMigrateMem, 1, &pointer, &run.size, below(2) * CL_MIGRATE_MEM_OBJECT_HOST);
  }

  /// The program itself reads and writes: through a map, or after a wait.
  void edit() {
    const Run run = run_of(any_array());
    if (run.array.kind == PointerKind::device) return;
    const bool maps = run.array.kind == PointerKind::coarse;
    if (maps) {
      use(run, true);
      enqueue(clEnqueueSVMMap, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, run.pointer(), run.size);
    } else {
      // Any command may be scanning all of it for edits, which the thread sanitizer would report.
      for (const Queue& queue : queues_) ok(clFinish(queue));
    }
    ASSERT_EQ(std::memcmp(run.pointer(), run.expected(), run.size), 0);
    run.expected()[run.size / 2] = ++run.pointer()[run.size / 2];
    if (!maps) return;
    use(run, true);
    enqueue(clEnqueueSVMUnmap, run.pointer());
  }

  Rig& rig_;
  const std::size_t size_;
  std::mt19937_64 random_;
  const Program program_ = build_program(rig_.context, R"(
      typedef struct { ulong address; } Boxed;
      kernel void blend(global uchar* p, global const uchar* q, uint count) {
        for (uint i = 0; i < count; ++i) p[i] = p[i] * 3 + q[i];
      }
      kernel void blend_boxed(global uchar* p, Boxed q, uint count) {
        for (uint i = 0; i < count; ++i) p[i] = p[i] * 3 + ((global const uchar*)q.address)[i];
      })");
  const Kernel mix_ = make_kernel(program_, "blend");
  const Kernel mix_boxed_ = make_kernel(program_, "blend_boxed");
  std::vector<Queue> queues_;
  std::array<Array, 5> arrays_{};
  std::vector<Event> events_;
  std::deque<std::pair<Bytes, Bytes>> transfers_;  // the program's memory, and what it must hold

  // Of the command that is being made.
  cl_command_queue queue_ = rig_.queues.front();
  Conflicts conflicts_;
};

}  // namespace vcl::test
