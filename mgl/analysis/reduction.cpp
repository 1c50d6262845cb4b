#include "mgl/analysis/reduction.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "mgl/core/numbers.hpp"

namespace MGL::detail {
namespace {

// They take the arguments that the program's kernels get by being rewritten. A work-item of the
// fold combines one element of a run of neighbouring copies.
constexpr std::string_view kernels_format = R"(
kernel void mgl_fill_{0}(global {1}* copies, {1} identity, long shift, ulong16 grid) {{
  copies[get_global_id(0)] = identity;
}}
kernel void mgl_fold_{0}(global const {1}* copies, ulong count, global {1}* window, {1} identity,
                         uint keeps_old, long unshifted, long shift, ulong16 grid) {{
  const ulong elements = get_global_size(0), element = get_global_id(0), run = get_global_id(1);
  const ulong length = (count + get_global_size(1) - 1) / get_global_size(1);
  global {1}* result = (global {1}*)((global char*)window - shift) + run * elements + element;
  {1} a = identity;
  if (keeps_old) a = *result;
  for (ulong copy = run * length; copy < min(count, (run + 1) * length); ++copy) {{
    const {1} b = copies[copy * elements + element];
    a = {2};
  }}
  *result = a;
}}
)";

constexpr std::size_t longest_single_run = 1024;

/// Saturates.
std::size_t items_in(const Grid& grid) {
  double items = 1;
  for (int axis = 0; axis < std::min(grid.dimensions, 3); ++axis) {
    items *= static_cast<double>(std::max<std::int64_t>(grid.global.at(axis), 0));
  }
  return static_cast<std::size_t>(std::min<double>(items, most_bytes));
}

/// Each part gets a run of `storage`, as memory of its own, after the one before.
Use in_runs(const std::shared_ptr<Storage>& storage, Access access,
            std::span<const std::size_t> sizes, std::span<const Grid> grids) {
  std::vector<Share> shares(sizes.size());
  std::size_t end = 0;
  for (std::size_t part = 0; part < sizes.size(); end += sizes[part++]) {
    if (sizes[part] != 0) shares[part].layout = Layout::of({end, end + sizes[part]});
    shares[part].grid = grids[part];
  }
  return {storage, {0, storage->size()}, access, std::make_shared<Partition>(std::move(shares))};
}

ValueArgument for_each_part(std::span<const std::size_t> numbers) {
  return {Type::Of<std::size_t>(), BytesOf<std::size_t>(numbers), true};
}

}  // namespace

std::string NameOf(Type type) {
  for (const vcl::ScalarType& scalar : vcl::scalar_types) {
    if (type_of(&scalar) == type) return std::string(scalar.name);
  }
  return fmt::format("{}-byte", type.size);
}

Reducing::Reducing(const KernelAnalysis& kernel, const Stage& stage, std::size_t argument,
                   Reduction reduction, std::size_t part_limit)
    : argument_(argument),
      reduction_(std::move(reduction)),
      bytes_(std::get<Use>(stage.operands[argument]).bytes.size()),
      is_private_(kernel.is_opaque() || kernel.facts[argument].has_plain_accesses) {
  if (bytes_ == 0 || reduction_.identity.empty() || bytes_ % reduction_.identity.size() != 0) {
    throw Error(ERROR_ARGUMENT,
                fmt::format("{} is reduced in elements of {} bytes, but has {}",
                            kernel.describe(argument), reduction_.identity.size(), bytes_));
  }
  std::size_t items = items_in(stage.grid_of(0));
  stage.for_each_use([&](const Use& use) {
    if (!use.is_divided() || use.partition->shares.front().grid.dimensions == 0) return;
    std::size_t sum = 0;
    for (const Share& share : use.partition->shares)
      sum = std::min(sum + items_in(share.grid), most_bytes);
    items = std::max(items, sum);
  });
  if (is_private_ && items > most_bytes / bytes_) {
    throw Error(ERROR_ARGUMENT, fmt::format("{} is too large for each work-item to have a copy",
                                            kernel.describe(argument)));
  }
  if (items > longest_single_run) runs_ = std::bit_ceil(static_cast<std::size_t>(std::sqrt(items)));
  const auto placeholder = [&](std::size_t copies) {
    auto made = std::make_shared<Storage>(nullptr, copies * bytes_);
    made->set_name("copies of " + kernel.describe(argument));
    return made;
  };
  partials_ = placeholder(part_limit);
  copies_ = is_private_ ? placeholder(items) : partials_;
  run_results_ = placeholder(part_limit * runs_);
  result_ = placeholder(1);
}

Reduction Reducing::of_atomics(const analysis::Access& atomic) {
  using enum analysis::Effect;
  const analysis::Effect effect = atomic.effect;
  const bool is_signed = effect == smin || effect == smax;
  const std::uint64_t sign = std::uint64_t{1} << ((8 * atomic.size) - 1);
  const auto with = [&](const char* combine, std::uint64_t identity) {
    const Type type{is_signed ? Type::Kind::signed_integer : Type::Kind::unsigned_integer,
                    atomic.size};
    return Reduction{NameOf(type), combine,
                     BytesOf<std::uint64_t>({&identity, 1}).substr(0, atomic.size), true};
  };
  switch (effect) {
    case umin:
    case smin:
      return with("min(a, b)", is_signed ? sign - 1 : ~std::uint64_t{0});
    case umax:
    case smax:
      return with("max(a, b)", is_signed ? sign : 0);
    case bit_and:
      return with("a & b", ~std::uint64_t{0});
    case bit_or:
      return with("a | b", 0);
    case bit_xor:
      return with("a ^ b", 0);
    default:
      return with("a + b", 0);
  }
}

std::string Reducing::source() const {
  return fmt::format(kernels_format, argument_, reduction_.type, reduction_.combine);
}

Reducing::Stages Reducing::stages(
    std::span<const Grid> grids,
    const std::function<const KernelSource&(const std::string&)>& kernels) const {
  const std::size_t parts = grids.size();
  const std::size_t elements = bytes_ / reduction_.identity.size();
  const ValueArgument identity{{.size = reduction_.identity.size()}, reduction_.identity};
  const auto stage_of = [&](std::string_view name, std::vector<Operand> operands) {
    const KernelSource& kernel = kernels(fmt::format("mgl_{}_{}", name, argument_));
    return Stage{.kernel = &kernel, .operands = std::move(operands), .rewritten = &kernel};
  };
  const auto fold = [&](Use from, std::span<const std::size_t> counts, Use to,
                        std::uint32_t keeps_old = 0) {
    return stage_of("fold", {std::move(from), for_each_part(counts), std::move(to), identity,
                             ValueArgument{Type::Of<std::uint32_t>(),
                                           BytesOf<std::uint32_t>({&keeps_old, 1})}});
  };

  std::vector<std::size_t> counts;
  std::vector<std::size_t> sizes;
  std::vector<Grid> fills;
  for (const Grid& grid : grids) {
    counts.push_back(is_private_ ? items_in(grid) : 1);
    sizes.push_back(counts.back() * bytes_);
    fills.emplace_back(counts.back() * elements);
  }
  Stages stages{stage_of("fill", {in_runs(copies_, OVERWRITE, sizes, fills), identity}),
                in_runs(copies_, INOUT, sizes, grids)};

  std::shared_ptr<Storage> source = copies_;
  const auto fold_into = [&](const std::shared_ptr<Storage>& target, std::size_t runs) {
    const std::vector<Grid> folds(parts, Grid(elements, runs));
    const Use from = in_runs(std::exchange(source, target), INPUT, sizes, folds);
    sizes.assign(parts, runs * bytes_);
    stages.after.push_back(fold(from, counts, in_runs(target, OVERWRITE, sizes, folds)));
    counts.assign(parts, runs);
  };
  if (is_private_ && runs_ > 1) fold_into(run_results_, runs_);
  if (is_private_) fold_into(partials_, 1);

  std::vector<Grid> last(parts, Grid(0, 1));
  last.front() = Grid(elements, 1);
  sizes.assign(parts, 0);
  sizes.front() = parts * bytes_;
  std::vector<Share> shares(parts);
  shares.front() = {.layout = {.size = bytes_},
                    .touches = {{Box::linear(0, bytes_), reduction_.keeps_old, true}},
                    .hull = {0, bytes_}};
  const auto window = std::make_shared<Partition>(std::move(shares));
  window->is_windowed = true;
  window->alignment = std::size_t{1} << std::min(std::countr_zero(reduction_.identity.size()), 7);
  stages.after.push_back(
      fold(in_runs(partials_, INPUT, sizes, last), std::vector(parts, parts),
           {result_, {0, bytes_}, reduction_.keeps_old ? INOUT : OVERWRITE, window},
           reduction_.keeps_old ? 1 : 0));
  return stages;
}

}  // namespace MGL::detail
