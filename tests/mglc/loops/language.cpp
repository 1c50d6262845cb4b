// What a loop's body may say.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "show.hpp"

namespace physics {
constexpr float weights[3] = {0.25f, 0.5f, 0.25f};
double gravity = 9.81;
enum class Phase : char { solid, liquid = 5 };

struct Vec {
  float x = 0, y = 1;
  Vec() = default;
  Vec(float a, float b) : x(a), y(b + x) {}
  Vec& operator+=(const Vec& other) {
    x += other.x;
    y += other.y;
    return *this;
  }
  float dot(const Vec& other) const { return x * other.x + y * other.y; }
};
inline Vec operator*(float factor, Vec v) { return {factor * v.x, factor * v.y}; }

struct Tagged {
  int tag = 7;
};
struct Body : Tagged {
  Vec at;
  std::array<short, 2> marks{};
  bool is_hot = false;
  Phase phase = Phase::solid;
  char letters[2] = {};
};
}  // namespace physics

template <class T>
const T& larger(const T& a, const T& b) {
  return a < b ? b : a;
}

void bump(int& count, int by = 2) { count += by; }

float smoothed(std::span<const float> row, std::size_t at) {
  float total = 0;
  for (int k = -1; k <= 1; ++k)
    total += physics::weights[k + 1] * row[(at + row.size() + k) % row.size()];
  return total;
}

void numbers() {
  const auto x = filled(std::vector<float>(301), 1);
  std::vector<double> real(x.size());
  std::vector<long> whole(x.size());
  const float half = 0.3f;
  int local = 3, global = -4;
  const bool kernel = true;
  const char constant = 'x';
#pragma mgl parallel for
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto value = x[i] / 7;
    double total = value * 0.1 + half * value + std::sqrt(std::abs(value)) + sqrt(i);
    total += std::min(value, half) * std::numbers::pi + std::floor(value) + std::fmax(value, 2) +
             fabsf(value) + std::max({1.0, 2.0 * value, physics::gravity}) + smoothed(x, i);
    real[i] = total + std::isnan(value) + larger(value, 1.5f) + std::ldexp(value, 3);

    int count = static_cast<int>(value);
    bump(count);
    bool flag = count & 6;
    flag |= kernel && i % 3 == 0;
    unsigned char byte = static_cast<unsigned char>(count * 50);
    byte += 200;
    switch (i % 4) {
      case 0:
        count = std::clamp(count, global, local);
        break;
      case 1:
        whole[i] = std::numeric_limits<long>::min();
        continue;
      default:
        do std::swap(count, *&count), count -= 3;
        while (count > 0);
    }
    int table[4] = {1, 2};
    for (const int step : {1, 3}) table[step] += count;
    for (auto& entry : table) {
      if (entry > 1) break;
      entry *= constant;
    }
    const auto scaled = [&](long by) { return by * count + static_cast<long>(i) + local; };
    const auto [first, second] = std::pair(table[0], table[3]);
    whole[i] = scaled(first) + second + flag + byte + std::abs(count) + std::lround(value) +
               (i - 5 < 3u) + (-count >> 1) + static_cast<long>(sizeof(physics::Body));
  }
  show("real", real);
  show("whole", whole);
}

class Matrix {
 public:
  Matrix(int rows, int columns)
      : columns_(columns), cells_(filled(std::vector<float>(rows * columns), 2)) {}
  float& operator()(int row, int column) { return cells_[row * columns_ + column]; }
  const float& operator()(int row, int column) const { return cells_[row * columns_ + column]; }
  const std::vector<float>& cells() const { return cells_; }

 private:
  int columns_;
  std::vector<float> cells_;
};

class World {
 public:
  void step(const Matrix& field) {
    using physics::Body;
    const auto wrap = [&](int index) { return index % static_cast<int>(field.cells().size() / 9); };
#pragma mgl parallel for
    for (Body& body : bodies_) {
      const int row = wrap(static_cast<int>(&body - bodies_.data()));
      physics::Vec push(field(row, 1), settings_->scale);
      (body.at += dt_ * push) += physics::Vec();
      Body copy = body;
      copy.marks[1] = static_cast<short>(copy.tag + lengths_[row]);
      copy.is_hot = body.at.dot(push) > 10;
      copy.phase = copy.is_hot ? physics::Phase::liquid : physics::Phase::solid;
      copy.letters[row % 2] = 'a';
      body = copy;
    }
    show("bodies", bodies_);
  }

 private:
  struct Settings {
    std::vector<int> unused;
    float scale = 2.5f;
  };

  std::vector<physics::Body> bodies_{100};
  std::array<int, 5> lengths_{1, 2, 3, 4, 5};
  std::unique_ptr<Settings> settings_ = std::make_unique<Settings>();
  float dt_ = 0.1f;
};

struct Divider {
  short operator()(short value) const { return value / by; }
  int by;
};

template <int Shift, class T, class Function>
void shift(std::vector<T>& values, Function function) {
#pragma mgl parallel for
  for (auto i = std::ssize(values) - 1; i >= 0; i -= 2) values[i] = function(values[i]) + Shift;
  show("shifted", values);
}

int cube[4][5][6];

void nests() {
  int i, j, k, l;
#pragma mgl parallel for collapse(3)
  for (i = 3; i != -1; i--)
    for (j = 0; j <= 4; j += 2) {
      for (k = 1; 6 > k; k = k + 1)
        for (l = 0; l < k; ++l) cube[i][j][k] += 100 * i + 10 * j + l;
    }
  show("cube", cube);
}

void difference(const int* from, int* to, int first, unsigned count, int stride) {
#pragma mgl parallel for parts(4)
  for (int i = first; i < static_cast<long>(count); i += stride) {
    if (from[i] != 0) to[i] = from[i + 1] - from[i - 1];
  }
}

void pointers() {
  auto a = filled(std::vector<int>(1000), 3), b = a;
  difference(&a[1], &b[1], 0, 998, 1);
  difference(&b[500], &a[500], -499, 0, 3);
  difference(nullptr, nullptr, 5, 5, 1);
  difference(&a[1], &a[1], 0, 998, 1);  // depends on itself, so the host runs it
  show("a", a);
  show("b", b);
}

int main() {
  numbers();
  World().step(Matrix(5, 9));
  auto floats = filled(std::vector<float>(33), 4);
  auto shorts = filled(std::vector<short>(34), 5);
  shift<1>(floats, [](float value) { return value / 3; });
  shift<-2>(shorts, Divider{3});
  nests();
  pointers();
}
