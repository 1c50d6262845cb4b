#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "mgl/recovery/record.hpp"

namespace MGL::detail {

/// The buffers on which a recipe is run again. They stand in for the program's, which are at a
/// later state and may be in use. It also knows which of their bytes came out right.
class Rehearsal {
 public:
  enum class Health : std::uint8_t {
    sound,
    failed,  ///< Their writer failed. Its error keeps readers away until they are written again.
    lost,
  };
  /// Why a task cannot run again.
  struct Obstacle {
    Health health;
    const Storage* buffer;
  };

  // All take the journal's placeholders.

  /// `results` are what is wanted at the end.
  Rehearsal(const Recipe& recipe, const std::vector<Extent>& results);

  /// The stand-in that has these bytes, at their own offsets. They must lie in the recipe.
  [[nodiscard]] const std::shared_ptr<Storage>& stand_in(const Extent& extent) const;
  [[nodiscard]] std::vector<std::shared_ptr<Storage>> stand_ins() const;
  /// Gives up the stand-ins that nothing needs after the recipe's item at `index`.
  std::vector<std::shared_ptr<Storage>> take_spent(std::size_t index);

  /// The parts of `redo` alone, on the stand-ins.
  [[nodiscard]] Work work_of(const Redo& redo) const;

  [[nodiscard]] std::optional<Obstacle> find_obstacle(const Redo& redo) const;
  void note(const Extent& extent, Health health);
  /// What `redo` writes has come to be so.
  void note(const Redo& redo, Health health);

  /// Calls `visit(bytes, health)` for the runs of `extent`.
  template <class Visit>
  void for_each_run(const Extent& extent, const Visit& visit) const {
    const auto found = health_.find(extent.buffer.get());
    if (found == health_.end()) return visit(extent.bytes, Health::sound);
    found->second.for_each(extent.bytes, visit);
  }

 private:
  // One for each run that is used, since a buffer may be as large as the address space.
  std::map<const dataflow::Buffer*, std::map<std::size_t, std::shared_ptr<Storage>>> stand_ins_;
  std::map<const dataflow::Buffer*, dataflow::RangeMap<Health>> health_;
  std::multimap<std::size_t, Extent> last_uses_;
};

}  // namespace MGL::detail
