// Running the same work at every point of a grid of parameters. docs/mapreduce.md has examples.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/error.hpp>
#include <mgl/export.hpp>
#include <mgl/task.hpp>
#include <mgl/task_bag.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace MGL {

/// A kernel for Sweep::Run(). Each of its parameters is matched by name: to an axis, or to one of
/// `fixed`. What is left must be global pointers to numbers, and is its outputs. They start as
/// zeros. The kernel must be written out in `source`, and not be made by a macro or included.
struct SweepKernel {
  std::string source{};
  std::string name{};  ///< May be empty if the source has only one.
  std::string build_options{};
  std::size_t items = 1;  ///< Work-items for each point, in one dimension.
  std::size_t group = 0;  ///< The work-group size. Zero leaves it to the driver.
  /// How many numbers outputs have at each point. One that is not named has `items`.
  std::vector<std::pair<std::string, std::size_t>> sizes{};
  /// Arguments that are the same at all points: values, in() arrays and LocalMemory().
  std::vector<std::pair<std::string, Argument>> fixed{};
  TaskOptions task{};  ///< For all of its tasks.
};

/// All combinations of the values of some parameters. The last parameter changes fastest. Mistakes
/// are thrown as ERROR_ARGUMENT.
class MGL_API Sweep {
 public:
  /// One parameter. Its values' type holds every 64-bit integer and every double.
  struct Axis {
    std::string name{};
    std::vector<long double> values{};
  };

  static constexpr std::size_t most_values = std::size_t{1} << 24U;  ///< Of a range.
  static constexpr std::size_t most_points = std::size_t{1} << 40U;

  /// From `first` by `step`, up or down to `last`, which is included if a step lands on it.
  /// Fractions are rounded to 15 digits, so that three steps of 0.1 give 0.3.
  static Axis Range(std::string name, long double first, long double last, long double step = 1);
  /// `count` values from `first` to `last`, with equal differences.
  static Axis Linear(std::string name, long double first, long double last, std::size_t count);
  /// `count` values from `first` to `last`, with equal ratios.
  static Axis Geometric(std::string name, long double first, long double last, std::size_t count);
  /// The given values.
  static Axis List(std::string name, std::vector<long double> values) {
    return {std::move(name), std::move(values)};
  }

  /// One combination. It is valid while its Sweep is.
  class MGL_API Point {
   public:
    /// Its place in the sweep, counted from 0.
    [[nodiscard]] std::size_t GetIndex() const { return index_; }

    /// A parameter's value, as a T.
    template <class T = double>
    [[nodiscard]] T Get(std::string_view name) const {
      return static_cast<T>(Find(name));
    }

   private:
    friend class Sweep;

    Point(const Sweep& sweep, std::size_t index) : sweep_(&sweep), index_(index) {}
    [[nodiscard]] long double Find(std::string_view name) const;

    const Sweep* sweep_;
    std::size_t index_;
  };

  /// A number as a kernel had it.
  using Number = std::variant<std::int64_t, std::uint64_t, float, double>;

  /// What Run() found at one point. The spans are valid during the call that gets them.
  struct Row {
    std::size_t index = 0;
    /// The axes, then the outputs. One of several numbers has the columns NAME_0, NAME_1...
    std::span<const std::string> columns{};
    std::span<const Number> values{};  ///< Only those of the axes, if it failed.
    std::optional<Error> error{};
  };

  explicit Sweep(std::vector<Axis> axes);

  [[nodiscard]] const std::vector<Axis>& GetAxes() const { return axes_; }
  /// The number of points.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Throws ERROR_RANGE from size() on.
  [[nodiscard]] Point operator[](std::size_t index) const;

  /// Runs the task that `make` returns for each point, and waits for all. Returns the failures,
  /// each with the index of its point.
  std::vector<TaskBag::Outcome> ForEach(const std::function<Task(const Point&)>& make) const;

  /// Runs `kernel` at every point, and calls `visit` on this thread with each row, in order. Points
  /// of one work-item share tasks. Memory does not grow with the number of points. A mistake in the
  /// kernel or the axes is thrown before the first row; a later failure is in its points' rows.
  void Run(const SweepKernel& kernel, const std::function<void(const Row&)>& visit) const;

 private:
  std::vector<Axis> axes_;
  std::size_t size_ = 1;
};

}  // namespace MGL
