#include "tests/merge/support.hpp"

#include <cstring>

#include "common/process/child.hpp"
#include "kernel-analysis/summary/client.hpp"

namespace vcl::test {

analysis::Analysis analysed(const analysis::Request& request) {
  return analysis::analyse(request, build_path("lib/vcl/vcl-analyser"), FileCache("", "", 0));
}

std::string profile_of(const Cluster& cluster, const std::function<void()>& body,
                       const Environment& changes) {
  const Scratch scratch;
  std::fflush(nullptr);
  process::Child child({}, [&]() -> int {
    EXPECT_NE(std::freopen((scratch / "stderr").c_str(), "w", stderr), nullptr);
    export_environment(cluster.client_environment(merged(
        {{"VCL_MERGE", "always"}, {"VCL_PROFILE", "true"}, {"XDG_CACHE_HOME", scratch.path()}},
        changes)));
    EXPECT_NO_THROW(body());
    std::exit(testing::Test::HasFailure() ? 1 : 0);  // the library prints its profile at exit
  });
  const auto seconds = std::getenv("RANDOM_KERNELS") != nullptr ? 7200s : 250s;
  const int status = child.wait_until(std::chrono::steady_clock::now() + seconds);
  std::string output = read_file(scratch / "stderr");
  EXPECT_EQ(status, 0) << output.substr(0, 20'000);
  return output;
}

std::string lines_for(const std::string& profile, const std::string& kernel) {
  std::string found;
  for (const std::string& line : lines_of(profile)) {
    if (line.starts_with("vcl:   " + kernel + ": ")) found += line + '\n';
  }
  return found;
}

Program unanalysed_program(cl_context context, const std::string& source, const char* options) {
  const Program object = make_program(context, source);
  ok(clCompileProgram(object, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
  return own(clLinkProgram(context, 0, nullptr, "", 1, object.list(), nullptr, nullptr, Checked()));
}

Words random_words(std::size_t count, std::uint64_t seed) {
  Words words(count);
  std::memcpy(words.data(), random_bytes(count * sizeof(cl_uint), seed).data(),
              count * sizeof(cl_uint));
  return words;
}

}  // namespace vcl::test
