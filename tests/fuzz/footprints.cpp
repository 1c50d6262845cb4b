// The evaluation of a kernel's summary, which runs within the user's program. The input is made
// into a summary with one loop and one store, and its footprint is held against running every
// work-item.
#include <map>
#include <set>
#include <span>

#include "kernel-analysis/ranges/footprint.hpp"
#include "kernel-analysis/summary/encoding.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace vcl::fuzz {
namespace {

using namespace analysis;

constexpr std::uint64_t buffer_size = 512;
constexpr std::uint64_t most_iterations = 20;

class Builder {
 public:
  explicit Builder(std::string_view input) : input_(input) {
    kernel.nodes = {{.value = 1}};
    pools_[1] = {always};
    for (const std::uint8_t bits : {8, 32, 64}) add({.bits = bits, .value = 1});
    const std::array axes{add({.bits = 32}), pools_[32].front()};
    for (const Op op : {Op::global_id, Op::local_id, Op::group_id, Op::local_size}) {
      for (const NodeId axis : axes) add({op, 64, {axis}});
    }
    add({Op::iteration, 64});
    for (std::size_t axis = 0; axis < 2; ++axis) {
      grid.local[axis] = 1 + next(4);
      grid.global[axis] = 1 + next(12);
      grid.offset[axis] = next(3);
    }
    slab = {static_cast<std::uint8_t>(next(2))};
    slab.groups.begin = next(grid.groups(slab.dimension));
    slab.groups.end = slab.groups.begin + 1 + next(grid.groups(slab.dimension) - slab.groups.begin);
    while (input_.size() > 8 && kernel.nodes.size() < 60) add_operation();

    kernel.loops = {{.conditions = {pick(1)}}};
    const NodeId inside = add({Op::in_loop, 1});
    const NodeId guard = add({Op::bit_and, 1, {inside, pick(1)}});
    kernel.parameters = {{"a"}};
    kernel.accesses = {{0, Effect::write, guard, {pick(64)}, 1U << next(3), 1, true}};
  }

  KernelSummary kernel;
  Grid grid{2};
  Slab slab;

 private:
  std::uint64_t next(std::uint64_t limit) {
    const auto byte = static_cast<unsigned char>(input_.empty() ? 0 : input_.front());
    input_.remove_prefix(input_.empty() ? 0 : 1);
    return byte % limit;
  }

  NodeId add(const Node& node) {
    kernel.nodes.push_back(node);
    return pools_[node.bits].emplace_back(kernel.nodes.size() - 1);
  }

  NodeId pick(std::uint8_t bits) { return pools_[bits].rbegin()[next(pools_[bits].size())]; }

  void add_operation() {
    constexpr std::array<std::uint8_t, 4> widths{64, 32, 64, 8};
    const std::uint8_t bits = widths[next(4)];
    const auto op = static_cast<Op>(static_cast<int>(Op::add) + next(24));
    if (next(4) == 0) {
      const std::int64_t base =
          std::array{0L, 0L, 0L, -16L, (1L << 31) - 8, INT64_MAX - 20}[next(6)];
      add({.bits = bits, .value = base + static_cast<std::int64_t>(next(20))});
    } else if (op == Op::zext || op == Op::sext) {
      add({op, 64, {pick(std::array<std::uint8_t, 3>{32, 8, 1}[next(3)])}});
    } else if (op == Op::trunc) {
      add({op, widths[1 + (2 * next(2))], {pick(64)}});
    } else if (op == Op::select) {
      add({op, bits, {pick(1), pick(bits), pick(bits)}});
    } else if (op >= Op::bit_and && op <= Op::bit_xor && next(2) == 0) {
      add({op, 1, {pick(1), op == Op::bit_xor ? always : pick(1)}});
    } else {
      add({op, op >= Op::eq ? std::uint8_t{1} : bits, {pick(bits), pick(bits)}});
    }
  }

  std::string_view input_;
  std::map<std::uint8_t, std::vector<NodeId>> pools_;  // by width
};

std::uint64_t apply(Op op, std::uint64_t a, std::uint64_t b, unsigned bits) {
  const auto with_sign = [&](std::uint64_t value) {
    return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
  };
  const std::int64_t x = with_sign(a);
  const std::int64_t y = with_sign(b);
  switch (op) {  // clang-format off
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::udiv: return b != 0 ? a / b : 3;
    case Op::urem: return b != 0 ? a % b : 3;
    case Op::sdiv: return y == -1 ? 0 - a : y != 0 ? x / y : 3;
    case Op::srem: return y == -1 ? 0 : y != 0 ? x % y : 3;
    case Op::shl: return b < bits ? a << b : 3;
    case Op::lshr: return b < bits ? a >> b : 3;
    case Op::ashr: return b < bits ? x >> b : 3;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::umin: return std::min(a, b);
    case Op::umax: return std::max(a, b);
    case Op::smin: return std::min(x, y);
    case Op::smax: return std::max(x, y);
    case Op::sext: return x;
    case Op::eq: return a == b;
    case Op::ult: return a < b;
    case Op::slt: return x < y;
    default: return a;
  }  // clang-format on
}

/// Every node's value, for one work-item in one iteration.
std::vector<std::uint64_t> evaluate(const Builder& built, std::array<std::uint64_t, 2> item,
                                    std::uint64_t iteration) {
  const Grid& grid = built.grid;
  std::vector<std::uint64_t> values{1};
  for (const Node& node : std::span(built.kernel.nodes).subspan(1)) {
    const auto [first, second, third] = node.operands;
    const std::size_t axis = values[first] % 2;
    const std::uint64_t local = grid.local[axis];
    std::uint64_t value =
        apply(node.op, values[first], values[second], built.kernel.nodes[first].bits);
    if (node.op == Op::constant) value = node.value;
    if (node.op == Op::iteration) value = iteration;
    if (node.op == Op::global_id) value = item[axis] + grid.offset[axis];
    if (node.op == Op::local_id) value = item[axis] % local;
    if (node.op == Op::group_id) value = item[axis] / local;
    if (node.op == Op::local_size)
      value = std::min(local, grid.global[axis] - (item[axis] / local * local));
    if (node.op == Op::select) value = values[values[first] != 0 ? second : third];
    values.push_back(value << (64 - node.bits) >> (64 - node.bits));
  }
  return values;
}

/// Returns false if the loop was cut short.
bool run_item(const Builder& built, std::array<std::uint64_t, 2> item,
              std::set<std::uint64_t>& written) {
  const Access& store = built.kernel.accesses.front();
  for (std::uint64_t iteration = 0; iteration < most_iterations; ++iteration) {
    const std::vector<std::uint64_t> values = evaluate(built, item, iteration);
    for (std::uint64_t byte = 0; byte < store.size * values[store.guard]; ++byte) {
      if (const std::uint64_t at = values[store.address[0]] + byte; at < buffer_size)
        written.insert(at);
    }
    if (values[built.kernel.loops.front().conditions.front()] == 0) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> seeds() {
  return {"a few bytes that stand for a grid, and then for some operations on its ids",
          std::string(200, '\x15'), encode(Analysis{.kernels = {Builder("").kernel}})};
}

void test(std::string_view input) {
  decode_analysis(input.substr(0, 1024));
  const Builder built(input);
  expect(is_well_formed(built.kernel), "this fuzzer makes summaries as the analyser does");

  std::set<std::uint64_t> written;
  bool is_complete = true;
  for (std::uint64_t index = 0; index < built.grid.global[0] * built.grid.global[1]; ++index) {
    const std::array item{index % built.grid.global[0], index / built.grid.global[0]};
    const std::uint64_t group = item[built.slab.dimension] / built.grid.local[built.slab.dimension];
    if (built.slab.groups.contains({group, group + 1}))
      is_complete &= run_item(built, item, written);
  }

  std::set<std::uint64_t> covered;
  const Invocation invocation{built.grid, {{"", {{0, Box::linear(0, buffer_size)}}}}};
  for (const Touch& touch : footprint(built.kernel, invocation, built.slab)) {
    expect(touch.box.fits(buffer_size), "a box lies within its argument");
    touch.box.for_each_row([&](std::uint64_t row) {
      for (std::uint64_t at = row; at < row + touch.box.width; ++at) {
        expect(!touch.is_certain || !is_complete || written.contains(at),
               "what is surely written is written");
        covered.insert(at);
      }
    });
  }
  expect(std::ranges::includes(covered, written), "all that is written may be written");
}

}  // namespace vcl::fuzz
