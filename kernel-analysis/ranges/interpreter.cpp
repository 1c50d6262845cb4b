// The leaves of expressions, and what makes a residue a number.
#include "kernel-analysis/ranges/interpreter.hpp"

#include <cstring>

namespace vcl::analysis {
namespace {

constexpr std::size_t most_forks = 6;

Interval values_of(unsigned bits, bool is_signed) {
  const Wide low = is_signed ? -power_of_two(bits - 1) : 0;
  return {low, low + power_of_two(bits) - 1};
}

/// The same residue, with each number as near to 0 as it can be.
Affine reduced(const Affine& form, unsigned bits) {
  const auto nearest = [&](Wide value) -> Wide {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << (64 - bits)) >>
           (64 - bits);
  };
  Affine result = nearest(form.constant);
  for (const auto& [variable, factor] : form.terms) {
    if (nearest(factor) != 0) result.terms.push_back({variable, nearest(factor)});
  }
  return result;
}

}  // namespace

std::optional<bool> Cases::fork() {
  if (taken_ == choices_.size()) {
    if (taken_ == most_forks || effort_ <= 0) return std::nullopt;
    choices_.push_back(true);
  }
  return choices_[taken_++];
}

bool Cases::next() {
  taken_ = 0;
  while (!choices_.empty() && !choices_.back()) choices_.pop_back();
  if (choices_.empty()) return false;
  choices_.back() = false;
  return true;
}

Interpreter::Interpreter(const KernelSummary& kernel, const Invocation& invocation, Slab slab,
                         Cases& cases)
    : kernel_(kernel), invocation_(invocation), cases_(cases) {
  const auto id_within = [&](Range range) {
    return range.size() == 1 ? Affine(range.begin)
                             : domain.add_variable({range.begin, range.end - 1}, true);
  };
  const Grid& grid = invocation.grid;
  for (std::size_t axis = 0; axis < grid.global.size(); ++axis) {
    local_ids_[axis] = id_within({0, grid.local[axis]});
    group_ids_[axis] =
        id_within(axis == slab.dimension ? slab.groups : Range{0, grid.groups(axis)});
    domain.require((group_ids_[axis] * grid.local[axis]) + local_ids_[axis],
                   Interval::at_most(grid.global[axis] - 1));
  }
}

std::optional<bool> Interpreter::fork() {
  return may_fork_ && !domain.is_empty() ? cases_.fork() : std::nullopt;
}

Affine Interpreter::unknown(unsigned bits) { return domain.add_variable(values_of(bits, true)); }

Affine Interpreter::within(Interval range, unsigned bits) {
  if (range.count() == 1) return range.low;
  const bool is_small = range.count() <= power_of_two(bits) &&
                        Interval{-power_of_two(64), power_of_two(64)}.contains(range);
  return is_small ? domain.add_variable(range) : unknown(bits);
}

Affine Interpreter::residue(NodeId id) {
  if (const auto known = residues_.find(id); known != residues_.end()) return known->second;
  const unsigned bits = kernel_.nodes[id].bits;
  const Descent descent(*this);
  Affine form = descent.is_too_far() ? unknown(bits) : reduced(compute(id), bits);
  if (!form.is_tame()) form = unknown(bits);
  return residues_[id] = form;
}

Affine Interpreter::number(NodeId id, bool is_signed) {
  if (const auto known = numbers_.find({id, is_signed}); known != numbers_.end()) {
    return known->second;
  }
  const unsigned bits = kernel_.nodes[id].bits;
  const Interval values = values_of(bits, is_signed);
  const Wide period = values.count();
  Affine form = residue(id);
  const Interval range = domain.range_of(form);
  form = form - (floor_divide(range.low - values.low, period) * period);

  // It wraps around in some cases.
  if (domain.range_of(form).high > values.high) {
    if (const auto stays = range.count() <= period / 2 ? fork() : std::nullopt) {
      if (!*stays) form = form - period;
      domain.require(form, values);
    } else {
      form = domain.add_variable(values);
      if (range.count() >= period) residues_[id] = form;  // which said nothing either
    }
  }
  return numbers_[{id, is_signed}] = form;
}

Affine Interpreter::compute(NodeId id) {
  const Node& node = kernel_.nodes[id];
  if (node.op == Op::constant) return node.value;
  if (node.bits == 1) {
    const std::optional<bool> truth = branch(id);
    return truth ? Affine(*truth ? 1 : 0) : within({0, 1}, 1);
  }
  switch (node.op) {
    case Op::argument:
    case Op::image_size:
      return argument(node);
    case Op::iteration:
      return iteration(node.index, false);
    case Op::dimensions:
      return invocation_.grid.dimensions;
    default:
      return node.op >= Op::global_id && node.op <= Op::global_offset ? work_item_function(node)
                                                                      : arithmetic(node);
  }
}

Affine Interpreter::argument(const Node& node) {
  const auto& [bytes, object] = invocation_.arguments[node.index];
  const auto place = static_cast<std::uint64_t>(node.value);
  if (node.op == Op::image_size) {
    if (!object || object->pixel_size == 0 || place > 2) return unknown(node.bits);
    const Box& pixels = object->box;
    return std::array{pixels.width / object->pixel_size, pixels.rows, pixels.slices}[place];
  }
  const std::size_t size = (node.bits + 7U) / 8;
  if (place > bytes.size() || size > bytes.size() - place) return unknown(node.bits);
  std::uint64_t value = 0;
  std::memcpy(&value, &bytes[place], size);
  return value;
}

Affine Interpreter::work_item_function(const Node& node) {
  const Grid& grid = invocation_.grid;
  const Affine dimension = number(node.operands[0], false);
  if (!dimension.is_constant()) return unknown(node.bits);
  if (dimension.constant < 0 || dimension.constant >= grid.dimensions) {
    const bool is_size = node.op >= Op::global_size && node.op <= Op::group_count;
    return is_size ? 1 : 0;
  }
  const auto axis = static_cast<std::size_t>(dimension.constant);
  const std::uint64_t local = grid.local[axis];
  switch (node.op) {
    case Op::global_id:
      return (group_ids_[axis] * local) + local_ids_[axis] + grid.offset[axis];
    case Op::local_id:
      return local_ids_[axis];
    case Op::group_id:
      return group_ids_[axis];
    case Op::global_size:
      return grid.global[axis];
    case Op::local_size:
      return within({((grid.global[axis] - 1) % local) + 1, local}, node.bits);
    case Op::enqueued_local_size:
      return local;
    case Op::group_count:
      return grid.groups(axis);
    default:
      return grid.offset[axis];
  }
}

}  // namespace vcl::analysis
