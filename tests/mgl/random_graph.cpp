// Random programs that are run twice: as tasks, and at once on plain vectors.
#include <random>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {
    // Some start as zeros of their own, and some wrap the test's memory.
    for (std::size_t index = 0; index < buffers; ++index) {
      const bool wraps = index % 2 == 0;
      serial_.push_back(wraps ? count_to(cells) : std::vector<unsigned>(cells));
      wrapped_[index] = serial_.back();
      arrays_.push_back(wraps ? Array(wrapped_[index]) : Array<unsigned>(cells));
    }
  }

  void add_task(bool scatter) {
    constexpr std::array moves{&RandomProgram::mingle,           &RandomProgram::mingle,
                               &RandomProgram::fill_some,        &RandomProgram::two_kernels,
                               &RandomProgram::host_task,        &RandomProgram::read_or_write,
                               &RandomProgram::scatter_runs,     &RandomProgram::stencil,
                               &RandomProgram::scatter_in_place, &RandomProgram::inferred,
                               &RandomProgram::repeated_stencil, &RandomProgram::block,
                               &RandomProgram::edit_or_alias};
    (this->*moves[pick(0, scatter ? moves.size() - 1 : 5)])();
  }

  void check() {
    for (std::size_t index = 0; index < buffers; ++index) {
      EXPECT_EQ(arrays_[index].Read(), serial_[index]) << "buffer " << index;
    }
  }

 private:
  static constexpr std::size_t buffers = 5;
  static constexpr std::size_t cells = 240;

  struct Range {
    Array<unsigned> array;
    std::span<unsigned> serial;
  };

  std::size_t pick(std::size_t least, std::size_t most) {
    return least + (random_() % (most - least + 1));
  }
  std::size_t pick_length() { return pick(0, 2) == 0 ? cells : pick(1, cells); }
  int pick_parts() { return static_cast<int>(pick(1, 7)); }

  Range range(std::size_t buffer, std::size_t length) {
    const std::size_t first = pick(0, cells - length);
    return {arrays_[buffer].Slice(first, length),
            std::span(serial_[buffer]).subspan(first, length)};
  }
  Range range(std::size_t length) { return range(pick(0, buffers - 1), length); }

  std::pair<Range, Range> two_ranges(std::size_t length) {
    const std::size_t first = pick(0, buffers - 1);
    const std::size_t second = (first + pick(1, buffers - 1)) % buffers;
    return {range(first, length), range(second, length)};
  }

  static void mingle_on_host(std::span<const unsigned> x, std::span<unsigned> y, unsigned salt) {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = (y[i] * 31) + x[i] + salt;
  }

  void mingle() {
    const auto [x, y] = two_ranges(pick_length());
    TaskOptions options;
    if (pick(0, 1) == 0) options.set = pick(0, 5);
    Run(options, kernel("mingle"), y.serial.size(), in(x.array), inout(y.array), ++salt_);
    mingle_on_host(x.serial, y.serial, salt_);
  }

  void fill_some() {
    const Range x = range(pick_length());
    const std::size_t count = pick(0, 1) == 0 ? x.serial.size() : pick(0, x.serial.size());
    Run(kernel("number"), count, count == x.serial.size() ? overwrite(x.array) : out(x.array),
        ++salt_);
    std::iota(x.serial.begin(), x.serial.begin() + static_cast<std::ptrdiff_t>(count), salt_);
  }

  void two_kernels() {
    const auto [x, y] = two_ranges(pick_length());
    const Range z = range(pick_length());
    Task task(kernel("add"), z.serial.size(), {inout(z.array), ++salt_});
    Run(task.AddKernel(kernel("mingle"), y.serial.size(), {in(x.array), inout(y.array), salt_}));
    for (unsigned& value : z.serial) value += salt_;
    mingle_on_host(x.serial, y.serial, salt_);
  }

  void host_task() {
    const auto [x, y] = two_ranges(pick_length());
    RunOnHost([salt = ++salt_](auto from, auto to) { mingle_on_host(from, to, salt); }, in(x.array),
              inout(y.array));
    mingle_on_host(x.serial, y.serial, salt_);
  }

  void read_or_write() {
    const Range x = range(pick_length());
    switch (pick(0, 3)) {
      case 0:
        EXPECT_EQ(x.array.Read(), std::vector(x.serial.begin(), x.serial.end()));
        break;
      case 1:
        std::iota(x.serial.begin(), x.serial.end(), ++salt_);
        x.array.Write(x.serial);
        break;
      default:
        static_cast<void>(x.array.SyncAsync());
    }
  }

  void scatter_runs() {
    const auto [x, y] = two_ranges(pick_length());
    const LinearScatter runs(y.serial.size(), sizeof(unsigned), pick_parts(), pick(0, 3));
    if (pick(0, 3) == 0) {
      RunOnHost([salt = ++salt_](auto from, auto to) { mingle_on_host(from, to, salt); },
                in(x.array, runs), inout(y.array, runs));
    } else {
      Scatter(kernel("mingle"), in(x.array, runs), inout(y.array, runs), ++salt_);
    }
    mingle_on_host(x.serial, y.serial, salt_);
  }

  void scatter_in_place() {
    const Range x = range(pick(3, cells));
    const LinearScatter runs({.width = x.serial.size(),
                              .element_size = sizeof(unsigned),
                              .parts = pick_parts(),
                              .halo = 1,
                              .border = 1,
                              .grid = [](std::size_t, std::size_t) { return Grid(1); }});
    Scatter(kernel("shift_right"), inout(x.array, runs), runs.Size());
    std::shift_right(x.serial.begin(), x.serial.end() - 1, 1);
  }

  // Matrices of several widths lie at any offset in the same buffers.
  void stencil() {
    const std::size_t width = 8 + (4 * pick(0, 2));
    const std::size_t height = pick(3, cells / width);
    const std::size_t radius = pick(1, 2);
    const Tiling tiling{.width = width,
                        .height = height,
                        .element_size = sizeof(unsigned),
                        .parts = pick_parts(),
                        .halo = radius,
                        .border = radius,
                        .exchange_every = static_cast<int>(pick(1, 3)),
                        .row_alignment = pick(1, 5)};
    const TiledScatter tiles =
        pick(0, 1) == 0 ? TiledScatter(ImageScatter(tiling)) : StripeScatter(tiling);
    auto [source, target] = two_ranges(width * height);
    for (std::size_t step = 0, steps = pick(1, 4); step < steps; ++step) {
      const TiledScatter now = tiles.AtStep(step);
      const ScatterTask task =
          Scatter(kernel("smooth"), in(source.array, now),
                  pick(0, 1) == 0 ? out(target.array, now) : overwrite(target.array, now),
                  tiles.Pitch(), radius);
      if (pick(0, 1) == 0) task.Exchange();
      std::vector result(target.serial.begin(), target.serial.end());
      smooth_on_host({source.serial.begin(), source.serial.end()}, result, width, radius);
      std::ranges::copy(result, target.serial.begin());
      std::swap(source, target);
    }
  }

  void inferred() {
    const auto [x, y] = two_ranges(pick_length());
    Scatter({.parts = pick_parts() - 1}, kernel("mingle"), y.serial.size(), x.array, y.array,
            ++salt_);
    mingle_on_host(x.serial, y.serial, salt_);
  }

  void repeated_stencil() {
    const std::size_t width = 8 + (4 * pick(0, 2));
    const std::size_t height = pick(3, cells / width);
    const auto [source, target] = two_ranges(width * height);
    const Tiling tiling{.width = width,
                        .height = height,
                        .element_size = sizeof(unsigned),
                        .parts = pick_parts(),
                        .halo = 1,
                        .border = 1};
    const TiledScatter tiles =
        pick(0, 1) == 0 ? TiledScatter(ImageScatter(tiling)) : StripeScatter(tiling);
    ScatterTask task =
        pick(0, 1) == 0
            ? ScatterTask(kernel("smooth"),
                          {in(source.array, tiles), out(target.array, tiles), tiles.Pitch(), 1})
            : ScatterTask(kernel("smooth"), {width - 2, height - 2},
                          {source.array, target.array, width, 1});
    task.SetOptions({.parts = tiling.parts, .along = static_cast<int>(pick(0, 1))});
    const std::size_t turns = pick(0, 4);
    Run(task.Repeat({.turns = turns, .swap = {{source.array, target.array}}}));

    std::vector now(source.serial.begin(), source.serial.end());
    std::vector next(target.serial.begin(), target.serial.end());
    for (std::size_t turn = 0; turn < turns; ++turn, std::swap(now, next))
      smooth_on_host(now, next, width, 1);
    std::ranges::copy(now, source.serial.begin());
    std::ranges::copy(now, target.serial.begin());
  }

  void block() {
    const Range matrix = range(cells);
    const std::size_t pitch = 8 + (4 * pick(0, 2));
    const Rectangle area{pick(0, 3), pick(0, 5), pick(1, 5), pick(1, 9)};
    Run(kernel("add"), area.width * area.height, inout(Block(matrix.array, pitch, area)), ++salt_);
    for (std::size_t y = area.y; y < area.y + area.height; ++y) {
      for (unsigned& value : matrix.serial.subspan((y * pitch) + area.x, area.width))
        value += salt_;
    }
  }

  void edit_or_alias() {
    const std::size_t index = 2 * pick(0, buffers / 2);
    const std::size_t first = pick(0, cells - 1);
    ++salt_;
    if (pick(0, 1) == 0) {
      Context::Finish();
      EXPECT_EQ(wrapped_[index], serial_[index]);
      wrapped_[index][first] = serial_[index][first] = salt_;
      return;
    }
    Run(kernel("add"), cells - first,
        inout(aliases_.emplace_back(&wrapped_[index][first], cells - first)), salt_);
    for (unsigned& value : std::span(serial_[index]).subspan(first)) value += salt_;
  }

  std::mt19937 random_;
  unsigned salt_ = 0;
  std::vector<std::vector<unsigned>> serial_;
  std::array<std::vector<unsigned>, buffers> wrapped_;
  std::vector<Array<unsigned>> arrays_;
  std::vector<Array<unsigned>> aliases_;
};

}  // namespace

void expect_serial_graph(unsigned seed, int length, bool scatter) {
  SCOPED_TRACE(testing::Message() << "seed " << seed << (scatter ? ", with scatter" : ""));
  RandomProgram program(seed);
  for (int task = 0; task < length; ++task) program.add_task(scatter);
  program.check();
  Context::Finish();
}

}  // namespace MGL::test
