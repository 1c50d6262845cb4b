#include "mgl/core/repartition.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <limits>
#include <utility>

#include "mgl/core/numbers.hpp"

namespace MGL::detail {
namespace {

constexpr std::size_t most_kept = 512;

/// Calls `visit(source)` for each divided operand, with null if it cannot be repartitioned.
template <class Visit>
void for_each_source(const Work& work, const Visit& visit) {
  for (const Stage& stage : work.stages) {
    for (const Operand& operand : stage.operands) {
      if (const auto* use = std::get_if<Use>(&operand)) {
        if (use->is_divided()) visit(use->partition->source.get());
      } else if (const auto* value = std::get_if<ValueArgument>(&operand)) {
        if (value->per_part) visit(value->derivation ? value->derivation->source.get() : nullptr);
      }
    }
  }
}

/// The numbers as a kernel's parameter of that type takes them, or nothing if one does not fit.
std::string encode(const std::vector<std::size_t>& numbers, Type type) {
  std::string bytes;
  with_number_type(type, [&]<class T>(T /*zero*/) {
    for (const std::size_t number : numbers) {
      if (static_cast<long double>(number) > std::numeric_limits<T>::max()) return bytes.clear();
      const auto converted = static_cast<T>(number);
      bytes += BytesOf<T>({&converted, 1});
    }
  });
  return bytes;
}

bool suits_work_groups(const Partition& partition, const Grid& of_task) {
  return std::ranges::all_of(partition.shares, [&](const Share& share) {
    const Grid& groups = of_task.local_dimensions != 0 ? of_task : share.grid;
    for (std::size_t axis = 0; std::cmp_less(axis, groups.local_dimensions); ++axis) {
      const std::int64_t local = groups.local.at(axis);
      if (local <= 0 || share.grid.global.at(axis) % local != 0) return false;
    }
    return true;
  });
}

}  // namespace

std::optional<Divisible::Shape> divisible_shape(const Work& work) {
  if (work.keeps_cut) return std::nullopt;
  std::optional<Divisible::Shape> shape;
  bool agreed = true;
  for_each_source(work, [&](const Divisible* source) {
    agreed = agreed && source != nullptr && !source->pinned &&
             source->shape == shape.value_or(source->shape);
    if (agreed) shape = source->shape;
  });
  if (agreed) return shape;
  for_each_source(work, [](const Divisible* source) {
    if (source != nullptr) source->pinned = true;
  });
  return std::nullopt;
}

std::shared_ptr<const Partition> Repartition::partition_for(
    const std::shared_ptr<const Partition>& original) {
  auto& known = partitions_[original];
  if (!known) known = original->source->partition(cut_, *original);
  return known->fault.empty() && known->shares.size() == cut_.parts ? known : nullptr;
}

const std::string* Repartition::bytes_for(const ValueArgument& value) {
  std::string& known = values_[{value.derivation, value.type.kind, value.type.size}];
  if (known.empty()) {
    known = encode(value.derivation->source->values(cut_, value.derivation->field), value.type);
  }
  return known.size() == cut_.parts * value.type.size ? &known : nullptr;
}

bool Repartition::apply(Work& work) {
  if (partitions_.size() > most_kept) partitions_.clear();
  if (values_.size() > most_kept) values_.clear();
  boost::container::small_vector<std::pair<Use*, std::shared_ptr<const Partition>>, 4> uses;
  boost::container::small_vector<std::pair<ValueArgument*, const std::string*>, 4> values;
  try {
    for (Stage& stage : work.stages) {
      bool sets_launch = true;
      for (Operand& operand : stage.operands) {
        if (auto* use = std::get_if<Use>(&operand);
            use != nullptr && use->partition && use->partition->source) {
          const auto& partition = uses.emplace_back(use, partition_for(use->partition)).second;
          if (!partition) return false;
          if (std::exchange(sets_launch, false) && !suits_work_groups(*partition, stage.grid))
            return false;
        } else if (auto* value = std::get_if<ValueArgument>(&operand);
                   value != nullptr && value->derivation) {
          if (values.emplace_back(value, bytes_for(*value)).second == nullptr) return false;
        }
      }
    }
  } catch (...) {  // the program's Tiling::grid rejects the size
    return false;
  }
  for (auto& [use, partition] : uses) use->partition = std::move(partition);
  for (const auto& [value, bytes] : values) {
    value->bytes = *bytes;
    value->derivation.reset();
  }
  work.parts = cut_.parts;
  return true;
}

}  // namespace MGL::detail
