#include "kernel-analysis/summary/client.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/descriptor.hpp"
#include "common/process/child.hpp"
#include "kernel-analysis/summary/encoding.hpp"

namespace vcl::analysis {
namespace {

constexpr std::chrono::seconds usual_time{2};

std::size_t size_of(const Request& request) {
  std::size_t bytes = request.source.size();
  for (const Request::File& file : request.files) bytes += file.text.size();
  return bytes;
}

/// The analyser ends itself at its time limit. Its exit status is not asked for, since the program
/// may ignore SIGCHLD or reap its children itself.
std::string run(const std::string& analyser, std::string_view input,
                const std::function<void()>& on_delay) {
  const Descriptor file(checked(::memfd_create("vcl-source", MFD_CLOEXEC), "memfd_create"));
  checked(::pwrite(file.get(), input.data(), input.size(), 0), "write");
  auto [reader, writer] = make_pipe();
  const pid_t child = process::Command({analyser}, {})
                          .spawn({{STDIN_FILENO, file.get()},
                                  {STDOUT_FILENO, writer.get()},
                                  {STDERR_FILENO, process::null_device}});
  writer = {};

  std::string output;
  for (bool is_late = false;;) {
    const std::optional<std::string> more = read_within(reader.get(), usual_time);
    if (more && more->empty()) break;
    if (more) output += *more;
    if (!more && !std::exchange(is_late, true) && on_delay) on_delay();
  }
  uninterrupted([&] { return ::waitpid(child, nullptr, 0); });
  return output;
}

}  // namespace

const std::string& installed_analyser() {
  static const auto* const path = [] {
    Dl_info library{};
    ::dladdr(reinterpret_cast<void*>(&size_of), &library);
    std::error_code ignored;
    return new std::string(std::filesystem::canonical(library.dli_fname, ignored).parent_path() /
                           analyser_beside_libraries);
  }();
  return *path;
}

Analysis analyse(const Request& request, const std::string& analyser, const FileCache& cache,
                 const std::function<void()>& on_delay) {
  struct stat installed{};
  if (::stat(analyser.c_str(), &installed) != 0) return {no_analyser};
  if (size_of(request) > max_source_bytes) {
    return {fmt::format("the source and its headers are over {} MiB", max_source_bytes >> 20)};
  }
  const std::string input = encode(request);
  const std::string key = fmt::format("{} {} {}.{} {}", analyser, installed.st_size,
                                      installed.st_mtim.tv_sec, installed.st_mtim.tv_nsec, input);
  if (auto known = decode_analysis(cache.find(key).value_or(""))) return std::move(*known);
  try {
    const std::string output = run(analyser, input, on_delay);
    std::optional<Analysis> analysis = decode_analysis(output);
    if (!analysis) return {"the analyser ended with no result"};
    if (request.folder.empty()) cache.store(key, output);
    return std::move(*analysis);
  } catch (const std::system_error& error) {
    return {fmt::format("cannot run {}: {}", analyser, error.what())};
  }
}

}  // namespace vcl::analysis
