#include <fmt/core.h>
#include <mgl/sweep.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace MGL {
namespace {

[[noreturn]] void refuse_axis(std::string_view name, std::string_view why) {
  throw Error(ERROR_ARGUMENT, fmt::format("parameter '{}' {}", name, why));
}

/// Rounds away what is below the fifteenth digit of `magnitude`, unless that is more than a
/// fraction.
long double round_digits(long double value, long double magnitude) {
  const long double scale = std::pow(10.0L, 14 - std::floor(std::log10(magnitude)));
  if (!std::isfinite(scale) || scale < 1) return value;
  return (std::round(value * scale) / scale) + 0.0L;  // and no negative zero
}

Sweep::Axis make_axis(std::string name, long double count, const auto& value_at) {
  if (!(count <= Sweep::most_values)) {
    refuse_axis(name, fmt::format("has more than the limit of {} values", Sweep::most_values));
  }
  Sweep::Axis axis{std::move(name), std::vector<long double>(static_cast<std::size_t>(count))};
  for (std::size_t at = 0; at < axis.values.size(); ++at) axis.values[at] = value_at(at);
  return axis;
}

void require_finite(std::string_view name, std::initializer_list<long double> numbers) {
  for (const long double number : numbers) {
    if (!std::isfinite(number))
      refuse_axis(name, fmt::format("cannot have a range with {}", number));
  }
}

}  // namespace

Sweep::Axis Sweep::Range(std::string name, long double first, long double last, long double step) {
  require_finite(name, {first, last, step});
  if (step == 0 || (last - first) / step < 0) {
    refuse_axis(name,
                fmt::format("never gets from {} to {} by steps of {}", static_cast<double>(first),
                            static_cast<double>(last), static_cast<double>(step)));
  }
  const bool whole = first == std::floor(first) && step == std::floor(step);
  const long double magnitude = std::max(std::abs(first), std::abs(last));
  // The bounds may have been floats, whose 0.1 is a little more than a tenth.
  const long double steps = (last - first) / step;
  const long double slack = whole ? 0 : std::min(0.01L, steps * 2e-7L);
  const bool rounded = !whole && std::abs(step) > magnitude * 1e-12L;
  return make_axis(std::move(name), std::floor(steps + slack) + 1, [&](std::size_t at) {
    const long double value = first + (step * at);
    return rounded ? round_digits(value, magnitude) : value;
  });
}

Sweep::Axis Sweep::Linear(std::string name, long double first, long double last,
                          std::size_t count) {
  require_finite(name, {first, last});
  return make_axis(std::move(name), count, [&](std::size_t at) {
    if (at == 0 || at == count - 1) return at == 0 ? first : last;
    return ((first * (count - 1 - at)) + (last * at)) / (count - 1);
  });
}

Sweep::Axis Sweep::Geometric(std::string name, long double first, long double last,
                             std::size_t count) {
  require_finite(name, {first, last});
  if (first * last <= 0)
    refuse_axis(name, "needs bounds of one sign, and not zero, for its ratios");
  return make_axis(std::move(name), count, [&](std::size_t at) {
    if (at == 0 || at == count - 1) return at == 0 ? first : last;
    const long double value =
        first * std::pow(last / first, static_cast<long double>(at) / (count - 1));
    return round_digits(value, std::abs(value));
  });
}

Sweep::Sweep(std::vector<Axis> axes) : axes_(std::move(axes)) {
  for (const Axis& axis : axes_) {
    if (axis.values.empty()) refuse_axis(axis.name, "has no values");
    if (std::ranges::count(axes_, axis.name, &Axis::name) > 1) {
      refuse_axis(axis.name, "is given twice");
    }
    if (axis.values.size() > most_points / size_) {
      refuse_axis(axis.name,
                  fmt::format("takes the sweep past its limit of {} points", most_points));
    }
    size_ *= axis.values.size();
  }
}

Sweep::Point Sweep::operator[](std::size_t index) const {
  if (index < size_) return {*this, index};
  throw Error(ERROR_RANGE, fmt::format("a sweep of {} points has no point {}", size_, index));
}

long double Sweep::Point::Find(std::string_view name) const {
  std::size_t rest = index_;
  for (const Axis& axis : std::views::reverse(sweep_->axes_)) {
    if (axis.name == name) return axis.values[rest % axis.values.size()];
    rest /= axis.values.size();
  }
  refuse_axis(name, "is not in the sweep");
}

std::vector<TaskBag::Outcome> Sweep::ForEach(const std::function<Task(const Point&)>& make) const {
  constexpr std::size_t most_pending = 1024;
  TaskBag bag;
  std::vector<TaskBag::Outcome> failures;
  for (std::size_t index = 0; index < size_ || bag.GetPending() != 0;) {
    if (index < size_ && bag.GetPending() < most_pending) {
      bag.Add(make((*this)[index++]));
    } else if (auto outcome = bag.Next(); outcome->error) {
      failures.push_back(std::move(*outcome));
    }
  }
  std::ranges::sort(failures, {}, &TaskBag::Outcome::index);
  return failures;
}

}  // namespace MGL
