#include "mgl/analysis/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "mgl/analysis/reduction.hpp"
#include "mgl/analysis/slabs.hpp"

namespace MGL::detail {

/// Makes the stages for any cut. The program's own comes after one fill for each reduction. Its
/// operands are empty, but for the partitions and the placeholders that it is to get.
class Expansion::Pattern final : public Divisible {
 public:
  Pattern(const KernelAnalysis& kernel, const Stage& stage, const Mode& mode)
      : Divisible({.units = Slabs::units}),
        kernel_(kernel),
        operands_(stage.operands.size()),
        most_parts_(mode.may_recut ? (2 * mode.parts) + 8 : mode.parts) {
    if (mode.kind == Mode::Kind::windowed) {
      slabs.emplace(kernel, stage, mode);
    } else {
      for (std::size_t part = 0; part < mode.parts; ++part) grids_.push_back(stage.grid_of(part));
    }
    for (std::size_t index = 0; index < operands_; ++index) {
      const auto* use = std::get_if<Use>(&stage.operands[index]);
      if (use != nullptr && use->reduction) {
        reductions.emplace_back(kernel, stage, index, *use->reduction, most_parts_);
      } else if (slabs && std::ranges::count(slabs->contended(), index) != 0) {
        reductions.emplace_back(kernel, stage, index,
                                Reducing::of_atomics(*kernel.facts[index].atomic), most_parts_);
      }
    }
    std::string private_bytes;
    for (const Reducing& reduction : reductions) {
      private_bytes +=
          fmt::format("parameter == {} ? {}UL : ", reduction.argument(), reduction.private_bytes());
      after_ += reduction.source();
    }
    if (!reductions.empty())
      before_ = fmt::format("#define vcl_private_bytes(parameter) ({}0)\n", private_bytes);
  }

  /// Empty if the stage cannot take that cut.
  [[nodiscard]] std::vector<Stage> stages(const Cut& cut) const {
    if (cut.parts > most_parts_) return {};
    Stage own{.operands = std::vector<Operand>(operands_, LocalArgument()),
              .rewritten = &kernel_.rewritten(kernel_.summary.name, before_, after_),
              .checks_bounds = kernel_.checks_bounds()};
    std::vector<Grid> grids = grids_;
    if (slabs) {
      std::optional<Slabs::Parts> parts = slabs->divide(cut);
      if (!parts) return {};
      grids = std::move(parts->grids);
      own.split_dimension = slabs->dimension();
      for (std::size_t index = 0; index < operands_; ++index) {
        if (auto& partition = parts->partitions[index]) {
          own.operands[index] =
              Use{.partition = std::make_shared<Partition>(std::move(*partition))};
        }
      }
    }
    std::vector<Stage> all;
    std::vector<Stage> later;
    for (const Reducing& reduction : reductions) {
      auto [before, copies, after] =
          reduction.stages(grids, [&](const std::string& name) -> const KernelSource& {
            return kernel_.rewritten(name, before_, after_);
          });
      all.push_back(std::move(before));
      own.has_private_copies |= reduction.private_bytes() != 0;
      own.operands[reduction.argument()] = std::move(copies);
      std::ranges::move(after, std::back_inserter(later));
    }
    all.push_back(std::move(own));
    std::ranges::move(later, std::back_inserter(all));
    return all;
  }

  // Operands are numbered through all the stages.

  [[nodiscard]] std::shared_ptr<const Partition> partition(
      const Cut& cut, const Partition& original) const override {
    return std::get<Use>(operand(cut, original.step)).partition;
  }

  [[nodiscard]] std::vector<std::size_t> values(const Cut& cut, int field) const override {
    const std::string bytes = std::get<ValueArgument>(operand(cut, field)).bytes;
    std::vector<std::size_t> numbers(bytes.size() / sizeof(std::size_t));
    std::memcpy(numbers.data(), bytes.data(), bytes.size());
    return numbers;
  }

  std::optional<Slabs> slabs;
  std::vector<Reducing> reductions;

 private:
  [[nodiscard]] Operand operand(const Cut& cut, std::size_t number) const {
    auto last = last_.synchronize();
    if (last->first != cut) *last = {cut, stages(cut)};
    for (const Stage& stage : last->second) {
      if (number < stage.operands.size()) return stage.operands[number];
      number -= stage.operands.size();
    }
    throw Error(ERROR_SCATTER, "it cannot be cut so");
  }

  const KernelAnalysis& kernel_;
  std::size_t operands_;
  std::size_t most_parts_;
  std::vector<Grid> grids_;  // if it has handlers
  std::string before_;
  std::string after_;
  mutable boost::synchronized_value<std::pair<Cut, std::vector<Stage>>, std::mutex> last_;
};

namespace {

void make_divisible(std::vector<Stage>& stages, const std::shared_ptr<const Divisible>& source) {
  for (int number = 0; Stage & stage : stages) {
    for (Operand& operand : stage.operands) {
      if (auto* use = std::get_if<Use>(&operand)) {
        auto partition = std::make_shared<Partition>(*use->partition);
        partition->source = source;
        partition->step = number;
        use->partition = std::move(partition);
      } else if (auto* value = std::get_if<ValueArgument>(&operand);
                 value != nullptr && value->per_part) {
        value->derivation = std::make_shared<Derivation>(Derivation{source, number});
      }
      ++number;
    }
  }
}

}  // namespace

std::shared_ptr<const Expansion> Expansion::of(const KernelAnalysis& kernel, const Stage& stage,
                                               const Mode& mode) {
  if (mode.kind == Mode::Kind::windowed && mode.parts == 1 && !kernel.invocation_of(stage, 0)) {
    return of(kernel, stage, {});  // windows would gain nothing
  }
  if (mode.kind == Mode::Kind::as_given && !kernel.checks_bounds() && !stage.reduces())
    return nullptr;

  const auto pattern = std::make_shared<const Pattern>(kernel, stage, mode);
  std::vector<Stage> stages = pattern->stages({mode.parts});
  if (stages.empty()) {  // the dimension was chosen with fewer parts
    Mode whole = mode;
    whole.along = 3;
    return of(kernel, stage, whole);
  }
  if (mode.may_recut) make_divisible(stages, pattern);
  return std::make_shared<const Expansion>(pattern, std::move(stages));
}

void Expansion::apply(Stage stage, Stages& stages) const {
  const std::vector<Reducing>& reductions = pattern_->reductions;
  boost::container::small_vector<std::pair<const Storage*, Use>, 4> buffers;  // by placeholder
  for (const Reducing& reduction : reductions) {
    buffers.emplace_back(reduction.result(), std::get<Use>(stage.operands[reduction.argument()]));
  }
  const auto fill_in = [&](Use& use) {
    auto found =
        std::ranges::find(buffers, use.storage.get(), &std::pair<const Storage*, Use>::first);
    if (found == buffers.end()) {
      const auto scratch = std::make_shared<Storage>(nullptr, use.storage->size());
      scratch->set_name(use.storage->name());
      scratch->closed = true;  // so it is freed with its task
      found = buffers.insert(found, {use.storage.get(), Use{scratch, use.bytes}});
    }
    use.storage = found->second.storage;
    use.bytes = found->second.bytes;
  };

  const Stage& own = stages_[reductions.size()];
  stage.rewritten = own.rewritten;
  stage.checks_bounds = own.checks_bounds;
  stage.has_private_copies = own.has_private_copies;
  stage.split_dimension = own.split_dimension;
  stage.built = nullptr;
  for (std::size_t index = 0; index < own.operands.size(); ++index) {
    const auto* given = std::get_if<Use>(&own.operands[index]);
    if (given == nullptr) continue;
    Use& use = std::get<Use>(stage.operands[index]);
    use.partition = given->partition;
    if (given->storage) fill_in(use = *given);
  }
  const std::size_t first = stages.size();
  for (const Stage& other : stages_) {
    if (&other == &own) continue;
    for (Operand& operand : stages.emplace_back(other).operands) {
      if (auto* use = std::get_if<Use>(&operand)) fill_in(*use);
    }
  }
  stages.insert(stages.begin() + static_cast<std::ptrdiff_t>(first + reductions.size()),
                std::move(stage));
}

const KernelSource& Expansion::rewritten() const {
  return *stages_[pattern_->reductions.size()].rewritten;
}

bool Expansion::splits() const { return pattern_->slabs && pattern_->slabs->splits(); }

std::pair<std::uint64_t, std::uint64_t> Expansion::memory() const {
  std::uint64_t all = 0;
  std::uint64_t piece = 0;
  stages_[pattern_->reductions.size()].for_each_use([&](const Use& use) {
    all += use.largest();
    piece = std::max<std::uint64_t>(piece, use.largest());
  });
  return {all, piece};
}

}  // namespace MGL::detail
