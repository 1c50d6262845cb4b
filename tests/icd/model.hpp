#pragma once

#include <cstring>
#include <deque>
#include <filesystem>
#include <random>

#include "tests/icd/conflicts.hpp"
#include "tests/icd/rig.hpp"

namespace vcl::test {

using ByteVector = std::vector<std::uint8_t>;

/// Random commands on a cluster, against plain arrays.
class Model {
 public:
  Model(Rig& rig, std::size_t size, std::uint64_t seed) : rig_(rig), size_(size), random_(seed) {
    for (cl_device_id device : rig.all) {
      queues_.push_back(make_queue(rig.context, device));
      queues_.push_back(make_queue(rig.context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    }
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      Array& array = arrays_[i];
      array.host = array.bytes = random_bytes(size, seed + i);
      array.buffer =
          make_buffer(rig.context, size, i == 0 ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR,
                      array.host.data());
    }
  }

  void step() {
    constexpr std::array commands{&Model::mix,           &Model::mix,        &Model::fill,
                                  &Model::copy,          &Model::put,        &Model::get,
                                  &Model::copy_rect,     &Model::map,        &Model::move,
                                  &Model::transfer_rect, &Model::copy_within};
    queue_ = queues_[below(queues_.size())];
    conflicts_.discard();
    cancelled_ = false;
    (this->*commands[below(commands.size())])();
    if (below(10) == 0) open_gates();
  }

  void check() {
    open_gates();
    for (const Queue& queue : queues_) ok(clFinish(queue));
    for (const auto& [seen, expected] : reads_) ASSERT_TRUE(seen == expected);
    for (const Array& array : arrays_) {
      ASSERT_TRUE(read<std::uint8_t>(queues_[below(queues_.size())], array.buffer) == array.bytes);
    }
  }

 private:
  struct Array {
    ByteVector bytes;  // what the buffer must hold
    ByteVector host;
    Memory buffer;
    Conflicts::History uses;
  };

  /// A rectangle, and its offsets in order.
  struct Rectangle {
    std::array<std::size_t, 3> origin;
    std::size_t row_pitch;
    std::size_t slice_pitch;
    std::vector<std::size_t> offsets;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::pair<Array&, Array&> two_arrays() {
    const std::size_t first = below(arrays_.size());
    return {arrays_[first], arrays_[(first + 1 + below(arrays_.size() - 1)) % arrays_.size()]};
  }

  /// An offset that is a multiple of `unit`, and a size.
  std::pair<std::size_t, std::size_t> range(std::size_t unit = 1) {
    const std::size_t offset = below(4) == 0 ? 0 : below(size_ / unit) * unit;
    return {offset, below(4) == 0 ? size_ - offset : 1 + below(size_ - offset)};
  }

  Rectangle rectangle(const std::array<std::size_t, 3>& region) {
    Rectangle made{{below(9), below(3), below(2)}, region[0] + below(6)};
    made.slice_pitch = made.row_pitch * (region[1] + below(3));
    for (std::size_t i = 0; i < region[0] * region[1] * region[2]; ++i) {
      made.offsets.push_back(made.origin[0] + i % region[0] +
                             (made.origin[1] + i / region[0] % region[1]) * made.row_pitch +
                             (made.origin[2] + i / region[0] / region[1]) * made.slice_pitch);
    }
    return made;
  }

  std::array<std::size_t, 3> region() { return {1 + below(12), 1 + below(90), 1 + below(2)}; }

  void use(Array& array, std::size_t offset, std::size_t size, bool writes) {
    conflicts_.use(array.uses, offset, size, writes);
  }

  /// Enqueues it, perhaps behind a user event. Returns false if that event is going to fail.
  bool enqueue(auto call, auto... arguments) {
    if (below(6) == 0) {
      cancelled_ = below(3) == 0;
      conflicts_.wait_for(
          gates_.emplace_back(make_user_event(rig_.context), cancelled_ ? -1 : 0).first);
    }
    ok(call(queue_, arguments..., conflicts_.count(), conflicts_.wait_list(),
            events_.emplace_back().out()));
    if (!cancelled_) conflicts_.record(events_.back());
    return !cancelled_;
  }

  void open_gates() {
    std::ranges::shuffle(gates_, random_);
    for (const auto& [gate, status] : std::exchange(gates_, {}))
      ok(clSetUserEventStatus(gate, status));
  }

  void mix() {
    auto [to, from] = two_arrays();
    const auto [to_offset, to_size] = range(128);
    const auto [from_offset, from_size] = range(128);
    const Memory target = make_sub_buffer(to.buffer, to_offset, to_size);
    const Memory source = make_sub_buffer(from.buffer, from_offset, from_size,
                                          below(2) == 0 ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE);
    const cl_uint count = std::min({to_size, from_size, std::size_t{200}});
    const cl_uint stride = to_size / count;
    set_args(mix_, target, source, count, stride);
    if (below(3) == 0) ok(declare_access(mix_, 1, {{CL_ACCESS_READ_VCL, 0, count}}));
    use(to, to_offset, to_size, true);
    use(from, from_offset, from_size, false);
    const std::size_t one = 1;
    const std::size_t items = 7;
    if (!enqueue(clEnqueueNDRangeKernel, mix_.get(), 1, nullptr, &items, &one)) return;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint8_t& byte = to.bytes[to_offset + i * stride];
      byte = byte * 3 + from.bytes[from_offset + i];
    }
  }

  void fill() {
    Array& array = two_arrays().first;
    const auto [offset, size] = range();
    const auto value = static_cast<std::uint8_t>(random_());
    use(array, offset, size, true);
    if (enqueue(clEnqueueFillBuffer, array.buffer.get(), &value, 1, offset, size)) {
      std::memset(&array.bytes[offset], value, size);
    }
  }

  void copy() {
    auto [to, from] = two_arrays();
    const auto [source, size] = range();
    const std::size_t target = below(size_ - size + 1);
    use(to, target, size, true);
    use(from, source, size, false);
    if (enqueue(clEnqueueCopyBuffer, from.buffer.get(), to.buffer.get(), source, target, size)) {
      std::memcpy(&to.bytes[target], &from.bytes[source], size);
    }
  }

  void put() {
    Array& array = two_arrays().first;
    const auto [offset, size] = range();
    const ByteVector& bytes = written_.emplace_back(random_bytes(size, random_()));
    use(array, offset, size, true);
    if (enqueue(clEnqueueWriteBuffer, array.buffer.get(), CL_FALSE, offset, size, bytes.data())) {
      std::memcpy(&array.bytes[offset], bytes.data(), size);
    }
  }

  void get() {
    Array& array = two_arrays().first;
    const auto [offset, size] = range();
    auto& [seen, expected] = reads_.emplace_back(ByteVector(size), ByteVector(size));
    use(array, offset, size, false);
    if (enqueue(clEnqueueReadBuffer, array.buffer.get(), CL_FALSE, offset, size, seen.data())) {
      std::memcpy(expected.data(), &array.bytes[offset], size);
    }
  }

  static void copy_bytes(const ByteVector& from, const Rectangle& source, ByteVector& to,
                         const Rectangle& target) {
    for (std::size_t i = 0; i < source.offsets.size(); ++i)
      to[target.offsets[i]] = from[source.offsets[i]];
  }

  void copy_rect() {
    auto [to, from] = two_arrays();
    const auto sizes = region();
    const Rectangle source = rectangle(sizes);
    const Rectangle target = rectangle(sizes);
    use(to, 0, target.offsets.back() + 1, true);
    use(from, 0, source.offsets.back() + 1, false);
    if (enqueue(clEnqueueCopyBufferRect, from.buffer.get(), to.buffer.get(), source.origin.data(),
                target.origin.data(), sizes.data(), source.row_pitch, source.slice_pitch,
                target.row_pitch, target.slice_pitch)) {
      copy_bytes(from.bytes, source, to.bytes, target);
    }
  }

  /// Between rectangles of one buffer that may interleave, or of two sub-buffers of it.
  void copy_within() {
    Array& array = two_arrays().first;
    const std::array<std::size_t, 3> sizes{1 + below(4), 1 + below(20), 1 + below(2)};
    const Rectangle source = rectangle(sizes);
    Rectangle target = rectangle(sizes);
    const bool apart = below(2) == 0;
    std::size_t shift = size_ / 2;
    if (!apart) {
      target = source;
      const std::array<std::size_t, 3> by{below(6), below(2 * sizes[1]), below(2)};
      for (std::size_t axis = 0; axis < 3; ++axis) target.origin[axis] += by[axis];
      shift = by[0] + by[1] * source.row_pitch + by[2] * source.slice_pitch;
    }
    for (std::size_t& offset : target.offsets) offset += shift;
    if (std::ranges::find_first_of(source.offsets, target.offsets) != source.offsets.end()) return;

    const Memory lower = make_sub_buffer(array.buffer, 0, size_ / 2);
    const Memory upper = make_sub_buffer(array.buffer, size_ / 2, size_ / 2);
    use(array, 0, target.offsets.back() + 1, true);
    if (enqueue(clEnqueueCopyBufferRect, (apart ? lower : array.buffer).get(),
                (apart ? upper : array.buffer).get(), source.origin.data(), target.origin.data(),
                sizes.data(), source.row_pitch, source.slice_pitch, target.row_pitch,
                target.slice_pitch)) {
      copy_bytes(array.bytes, source, array.bytes, target);
    }
  }

  void transfer_rect() {
    Array& array = two_arrays().first;
    const auto sizes = region();
    const Rectangle there = rectangle(sizes);
    const Rectangle here = rectangle(sizes);
    const bool writes = below(2) == 0;
    const ByteVector start = random_bytes(here.offsets.back() + 1, random_());
    auto& [host, expected] = reads_.emplace_back(start, start);
    use(array, 0, there.offsets.back() + 1, writes);
    const auto transfer = [&, memory = host.data()](auto call) {
      return enqueue(call, array.buffer.get(), CL_FALSE, there.origin.data(), here.origin.data(),
                     sizes.data(), there.row_pitch, there.slice_pitch, here.row_pitch,
                     here.slice_pitch, memory);
    };
    if (writes && transfer(clEnqueueWriteBufferRect)) copy_bytes(start, here, array.bytes, there);
    if (!writes && transfer(clEnqueueReadBufferRect))
      copy_bytes(array.bytes, there, expected, here);
  }

  void move() {
    Array& array = two_arrays().first;
    use(array, 0, size_, false);
    enqueue(clEnqueueMigrateMemObjects, 1, array.buffer.list(),
            below(2) * CL_MIGRATE_MEM_OBJECT_HOST);
  }

  void map() {
    Array& array = two_arrays().first;
    const auto [offset, size] = range();
    const cl_map_flags flags =
        std::array{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION}[below(3)];
    use(array, offset, size, flags != CL_MAP_READ);
    open_gates();
    auto* mapped = static_cast<std::uint8_t*>(
        clEnqueueMapBuffer(queue_, array.buffer, CL_TRUE, flags, offset, size, conflicts_.count(),
                           conflicts_.wait_list(), nullptr, Checked()));
    if (flags == CL_MAP_WRITE_INVALIDATE_REGION) {
      std::memset(mapped, 7, size);
      std::memset(&array.bytes[offset], 7, size);
    }
    ASSERT_EQ(std::memcmp(mapped, &array.bytes[offset], size), 0);
    if (flags == CL_MAP_WRITE) array.bytes[offset + size / 2] = ++mapped[size / 2];
    ok(clEnqueueUnmapMemObject(queue_, array.buffer, mapped, 0, nullptr,
                               events_.emplace_back().out()));
    conflicts_.record(events_.back());
  }

  Rig& rig_;
  const std::size_t size_;
  std::mt19937_64 random_;
  const Program program_ = build_program(rig_.context, R"(
      kernel void blend(global uchar* p, global const uchar* q, uint count, uint stride) {
        const uint each = count / 7 + 1;
        for (uint k = 0, i = get_global_id(0) * each; k < each && i < count; ++k, ++i) {
          p[i * stride] = p[i * stride] * 3 + q[i];
        }
      })");
  const Kernel mix_ = make_kernel(program_, "blend");
  std::vector<Queue> queues_;
  std::array<Array, 4> arrays_;
  std::vector<Event> events_;
  std::vector<std::pair<Event, cl_int>> gates_;
  std::deque<ByteVector> written_;
  std::deque<std::pair<ByteVector, ByteVector>> reads_;

  // Of the command that is being made.
  cl_command_queue queue_ = nullptr;
  Conflicts conflicts_;
  bool cancelled_ = false;
};

/// MODEL_SEEDS, or else `usual`.
inline int model_seeds(int usual) {
  const char* seeds = std::getenv("MODEL_SEEDS");
  return seeds != nullptr ? std::stoi(seeds) : usual;
}

struct MergedCommands : testing::Test {
  void SetUp() override {
    if (!std::filesystem::exists(build_path("lib/vcl/vcl-analyser"))) GTEST_SKIP() << "no analyser";
  }
};

}  // namespace vcl::test
