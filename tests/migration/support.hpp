#pragma once

#include <algorithm>
#include <filesystem>

#include "tests/icd/rig.hpp"

namespace vcl::test {

inline const Environment one_device{{"VCL_MAX_DEVICES", "1"}};

/// What this process writes to stdout or stderr while it lives.
class Captured {
 public:
  explicit Captured(int descriptor) : descriptor_(descriptor), saved_(::dup(descriptor)) {
    std::ignore = std::fflush(nullptr);
    ::dup2(::fileno(file_.get()), descriptor);
  }
  Captured(const Captured&) = delete;
  Captured& operator=(const Captured&) = delete;
  ~Captured() {
    std::ignore = std::fflush(nullptr);
    ::dup2(saved_.get(), descriptor_);
    if (testing::Test::HasFailure()) std::cerr << text();
  }

  std::string text() const {
    std::string all(std::size_t{1} << 20, '\0');
    all.resize(std::max<ssize_t>(0, ::pread(::fileno(file_.get()), all.data(), all.size(), 0)));
    return all;
  }
  std::vector<std::string> lines() const { return lines_of(text()); }

 private:
  const int descriptor_;
  const Descriptor saved_;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

/// Updates a buffer in place, so that a step that runs twice or not at all shows.
class InPlace {
 public:
  InPlace(Bench& bench, std::size_t words, std::size_t changing = 0,
          const std::string& index = "get_global_id(0)")
      : bench_(bench),
        changing_(changing != 0 ? changing : words),
        start_(words),
        kernel_(make_kernel(build_program(bench.context, "#define INDEX " + index + '\n' + source),
                            "step_on")) {
    std::memcpy(start_.data(), random_bytes(4 * words).data(), 4 * words);
    buffer = make_buffer(bench.context, start_);
  }

  void step(std::size_t count = 1) {
    for (; count > 0; --count) {
      set_args(kernel_, buffer, steps_);
      ok(clEnqueueNDRangeKernel(bench_.queues[0], kernel_, 1, nullptr, &changing_, nullptr, 0,
                                nullptr, nullptr));
      factor_ *= 3;
      term_ = term_ * 3 + steps_++;
    }
  }

  /// Goes on until `done()`.
  [[nodiscard]] bool step_until(const std::function<bool()>& done) {
    return eventually([&] {
      step(3);
      ok(clFinish(bench_.queues[0]));
      return done();
    });
  }

  [[nodiscard]] bool is_exact() const {
    std::vector<cl_uint> expected = start_;
    for (std::size_t i = 0; i < changing_; ++i) expected[i] = expected[i] * factor_ + term_;
    return read<cl_uint>(bench_.queues[0], buffer) == expected;
  }

  Memory buffer;

 private:
  static constexpr const char* source =
      "kernel void step_on(global uint* p, uint n) { p[INDEX] = p[INDEX] * 3 + n; }";

  Bench& bench_;
  const std::size_t changing_;
  std::vector<cl_uint> start_;
  const Kernel kernel_;
  cl_uint steps_ = 0;
  cl_uint factor_ = 1;
  cl_uint term_ = 0;
};

inline Outcome run_vcl(const Rig& rig, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), build_path("bin/vcl"));
  return run({std::move(arguments), rig.cluster.client_environment()});
}

inline bool has_analyser() { return std::filesystem::exists(build_path("lib/vcl/vcl-analyser")); }

}  // namespace vcl::test
