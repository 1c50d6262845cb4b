#include "pragma-translator/driver/build.hpp"

#include "pragma-translator/driver/system.hpp"
#include "pragma-translator/driver/toolchain.hpp"
#include "pragma-translator/driver/translate.hpp"
#include "pragma-translator/frontend/tooling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <stdexcept>

namespace mglc {
namespace {

using std::filesystem::path;

/// One C++ source.
struct Job {
  std::size_t argument = 0;  ///< Its index in the command line.
  std::string source;
  CommandLine line;  ///< With the flags that the compilation database has for it.
  Translation translation;
  bool has_failed = false;
};

bool is_file(const Argument& argument) {
  return argument.role == Role::source || argument.role == Role::input;
}

/// Refuses what would lose a file, before anything is written or removed.
void check_files(const CommandLine& line) {
  const auto files = std::ranges::count_if(line.arguments, is_file);
  if (files > 1 && !line.output.empty() && line.mode != Mode::link && line.mode != Mode::check) {
    throw std::runtime_error("'-o' names one file, but there are several to write");
  }
  if (line.mode <= Mode::assemble && has_source_suffix(line.output)) {
    throw std::runtime_error(fmt::format("the output '{}' is named like a source", line.output));
  }
  for (const Argument& argument : line.arguments) {
    if (!is_file(argument)) continue;
    const std::string& file = argument.words.front();
    if (std::error_code absent; std::filesystem::equivalent(file, line.output, absent)) {
      throw std::runtime_error(fmt::format("'{}' is both an input and the output", file));
    }
    if (argument.role == Role::source) {
      require_readable(file);
    } else if (line.mode == Mode::translate) {
      throw std::runtime_error(
          fmt::format("'{}' is not a C++ source; '-x c++' makes it one", file));
    }
  }
}

/// The first command that is found also names the compiler, unless the user has.
std::vector<Job> list_jobs(CommandLine& line) {
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < line.arguments.size(); ++i) {
    if (line.arguments[i].role != Role::source) continue;
    Job& job = jobs.emplace_back(Job{i, line.arguments[i].words.front(), line, {}});
    if (line.database.empty()) continue;
    const auto [folder, words] = find_compile_command(line.database, job.source);
    const CommandLine recorded = parse_recorded_command(words, folder);
    job.line.arguments.insert(job.line.arguments.begin(), recorded.arguments.begin(),
                              recorded.arguments.end());
    if (line.compiler.empty()) line.compiler = recorded.compiler;
  }
  return jobs;
}

class Build {
 public:
  explicit Build(CommandLine line)
      : line_(std::move(line)), jobs_(list_jobs(line_)), toolchain_(line_.compiler) {}

  int run() {
    if (!translate_all()) return 1;
    for (const Job& job : jobs_) {
      if (line_.mode == Mode::translate) {
        write_file(line_.output.empty() ? "-" : line_.output, job.translation.text);
      } else if (line_.mode == Mode::list_dependencies) {
        list_dependencies(job);
      } else if (is_left_to_compiler(job)) {
        continue;
      } else if (const int status = compile(job); status != 0) {
        return status;
      }
      if (line_.dependencies.is_wanted) write_dependencies(job);
      if (line_.mode != Mode::link) line_.arguments[job.argument] = {};
    }
    const bool is_done = !jobs_.empty() && std::ranges::none_of(line_.arguments, is_file);
    return is_done ? 0 : run_rest();
  }

  void remove_outputs() const {
    if (line_.mode != Mode::check) remove_regular_file(line_.output);
    for (const Job& job : jobs_) {
      if (line_.mode == Mode::compile && job.has_failed) remove_regular_file(target_of(job));
    }
  }

 private:
  /// Goes on after an error, to report those of every file.
  bool translate_all() {
    bool has_succeeded = true;
    for (Job& job : jobs_) {
      const auto accepts = [&](const std::string& text) {
        const TemporaryFolder folder;
        Words command = command_for(job, folder, &text);
        return run_command(command += {"-fsyntax-only", "-w"}, /*is_silent=*/true) == 0;
      };
      auto translation = translate(job.source, toolchain_.parse_flags(job.line), line_, accepts);
      if (translation) job.translation = std::move(*translation);
      job.has_failed = !translation;
      has_succeeded &= !job.has_failed;
    }
    return has_succeeded;
  }

  /// Whether it can go to the compiler as it is, with the rest of the command line.
  [[nodiscard]] bool is_left_to_compiler(const Job& job) const {
    const bool shares_rules = line_.mode == Mode::link && line_.dependencies.is_wanted;
    return !job.translation.is_changed && line_.database.empty() && !shares_rules;
  }

  [[nodiscard]] static std::string object_of(const Job& job) {
    return path(job.source).filename().replace_extension(".o");
  }

  [[nodiscard]] std::string target_of(const Job& job) const {
    return line_.output.empty() ? object_of(job) : line_.output;
  }

  /// The compiler with the job's flags and its source, or `translated` in place of that.
  [[nodiscard]] Words command_for(const Job& job, const TemporaryFolder& folder,
                                  const std::string* translated) const {
    Words command = toolchain_.command(job.line, {Role::meaning, Role::compiler}, true);
    path source = job.source;
    if (translated != nullptr) {
      // Under its own name, from which the compiler derives those of its outputs.
      const std::string home = source.has_parent_path() ? source.parent_path() : ".";
      source = folder.path() / source.filename();
      write_file(source, *translated);
      command += {"-idirafter", home};  // for __has_include
      if (home.find('=') == std::string::npos) {
        command += {fmt::format("-fdebug-prefix-map={}={}", folder.path().string(), home)};
      }
    }
    return command += {"-x", "c++", source};
  }

  /// Compiles one source by itself. For a link, its object takes its place among the arguments.
  int compile(const Job& job) {
    const TemporaryFolder& folder = folders_.emplace_back();
    Words command =
        command_for(job, folder, job.translation.is_changed ? &job.translation.text : nullptr);
    if (line_.mode == Mode::link) {
      const std::string object = folder.path() / object_of(job);
      line_.arguments[job.argument] = {Role::input, {object}};
      return run_command(command += {"-c", "-o", object});
    }
    return run_command(command += line_.output_flags());
  }

  /// Gives the compiler all that is left: other sources, and the link.
  [[nodiscard]] int run_rest() const {
    using enum Role;
    const bool has_files = std::ranges::any_of(line_.arguments, is_file);
    const bool compiles = line_.mode != Mode::link ||
                          std::ranges::count(line_.arguments, source, &Argument::role) > 0;
    Words command = toolchain_.command(
        line_, {source, input, meaning, compiler, linker, dependency}, compiles && has_files);
    command += line_.output_flags();
    if (line_.mode == Mode::link && has_files) command += toolchain_.link_flags();
    return run_command(command);
  }

  /// `-M` and `-MM`
  void list_dependencies(const Job& job) const {
    const DependencyOptions& options = line_.dependencies;
    const std::string& file = options.file.empty() ? line_.output : options.file;
    write_file(file.empty() ? "-" : file,
               make_rule(job.translation.dependencies, options, object_of(job)));
  }

  /// `-MD` and `-MMD`. The sources of one link may share a file, and each adds its rule.
  void write_dependencies(const Job& job) {
    const DependencyOptions& options = line_.dependencies;
    const std::string file =
        options.file.empty() ? path(target_of(job)).replace_extension(".d").string() : options.file;
    write_file(file,
               rules_[file] += make_rule(job.translation.dependencies, options, target_of(job)));
  }

  CommandLine line_;
  std::vector<Job> jobs_;
  Toolchain toolchain_;
  std::deque<TemporaryFolder> folders_;
  std::map<std::string, std::string> rules_;
};

}  // namespace

int build(CommandLine line) {
  if (line.arguments.empty() ||
      (line.mode != Mode::link && std::ranges::none_of(line.arguments, is_file))) {
    throw std::runtime_error("no input files; see 'mglc --help'");
  }
  check_files(line);
  const bool has_files = std::ranges::any_of(line.arguments, is_file);
  Build work(std::move(line));
  int status = 1;
  try {
    status = work.run();
  } catch (const std::exception&) {
    work.remove_outputs();
    throw;
  }
  if (status != 0 && has_files) work.remove_outputs();
  return status;
}

}  // namespace mglc
