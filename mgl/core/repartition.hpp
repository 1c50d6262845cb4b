#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "mgl/core/cut.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

/// The shape that all the handlers of `work` share, if the task may be repartitioned. If it may
/// not, they are pinned, so that other tasks do not move the data back and forth.
std::optional<Divisible::Shape> divisible_shape(const Work& work);

/// Applies another cut to work. It caches its results, since successive time steps are alike.
class Repartition {
 public:
  explicit Repartition(Cut cut) : cut_(std::move(cut)) {}

  /// `work` must have a divisible_shape(). Returns false, and leaves it as it was, if the new parts
  /// do not suit its work-groups or the types of its arguments.
  bool apply(Work& work);

 private:
  std::shared_ptr<const Partition> partition_for(const std::shared_ptr<const Partition>& original);
  const std::string* bytes_for(const ValueArgument& value);

  Cut cut_;
  std::map<std::shared_ptr<const Partition>, std::shared_ptr<const Partition>> partitions_;
  std::map<std::tuple<std::shared_ptr<const Derivation>, Type::Kind, std::size_t>, std::string>
      values_;
};

}  // namespace MGL::detail
