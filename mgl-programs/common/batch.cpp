#include "mgl-programs/common/batch.hpp"

#include <fmt/core.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <mgl/context.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <thread>
#include <utility>

#include "common/text.hpp"
#include "mgl-programs/common/devices.hpp"
#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/files.hpp"
#include "mgl-programs/common/progress.hpp"

namespace app {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t steps_per_file = 1000;
constexpr std::uintmax_t large_file = std::uintmax_t{16} << 20U;

struct Item {
  fs::path input;
  fs::path output{};
  std::string refusal{};
  bool in_folder = false;  ///< The output's folder may have to be made.
};

/// The same for all names and links of a file.
std::optional<std::pair<dev_t, ino_t>> identity_of(const fs::path& file) {
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return std::pair(facts.st_dev, facts.st_ino);
}

bool has_known_ending(const Batch& batch, const fs::path& file) {
  const auto matches = [&](const std::string& ending) { return has_extension(file, ending); };
  return std::ranges::any_of(batch.extensions, matches);
}

void list_folder(const Batch& batch, const fs::path& folder, std::vector<Item>& items) {
  std::set<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code unknown;
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (hidden || entry.is_directory(unknown) || entry.is_other(unknown)) continue;
    if (has_known_ending(batch, entry)) files.insert(entry);
  }
  for (const fs::path& file : files) items.push_back({file});
  if (!files.empty()) return;
  const std::string endings = vcl::text::join(batch.extensions, " or ");
  items.push_back({folder, {}, error ? error.message() : "it has no file that ends in " + endings});
}

std::vector<Item> list_inputs(const Batch& batch) {
  std::vector<Item> items;
  for (const fs::path& input : batch.inputs) {
    std::error_code unknown;
    if (fs::is_directory(input, unknown)) {
      list_folder(batch, input, items);
    } else {
      items.push_back({input});
    }
  }
  std::set<fs::path> seen;
  std::erase_if(
      items, [&](const Item& item) { return !seen.insert(item.input.lexically_normal()).second; });
  return items;
}

bool output_is_a_file(const Batch& batch) {
  std::error_code unknown;
  if (batch.output.empty() || fs::is_directory(batch.output, unknown)) return false;
  const bool single = batch.inputs.size() == 1 && !fs::is_directory(batch.inputs[0], unknown);
  const bool file = fs::exists(batch.output, unknown) || has_known_ending(batch, batch.output);
  if (single || !file) return file || (single && batch.output.has_extension());
  throw std::runtime_error(fmt::format("with several inputs the output must be a folder, not {}",
                                       batch.output.string()));
}

void name_outputs(const Batch& batch, std::vector<Item>& items) {
  std::map<std::pair<dev_t, ino_t>, fs::path> inputs;
  for (const Item& item : items) {
    if (const auto identity = identity_of(item.input)) inputs.emplace(*identity, item.input);
  }
  const bool one_file = output_is_a_file(batch);
  std::map<fs::path, fs::path> taken;
  for (Item& item : items) {
    const fs::path place = batch.output.empty() ? batch.default_folder(item.input) : batch.output;
    if (place.empty() || !item.refusal.empty()) continue;
    item.in_folder = !one_file;
    item.output = one_file ? place : place / item.input.filename();
    const auto identity = identity_of(item.output);
    if (identity && inputs.contains(*identity)) {
      item.refusal = fmt::format("its output would overwrite the input {}; give another --output",
                                 inputs.at(*identity).string());
    } else if (const auto [other, added] = taken.emplace(item.output, item.input); !added) {
      item.refusal = fmt::format("its output {} would overwrite that of {}", item.output.string(),
                                 other->second.string());
    }
  }
}

class Runner {
 public:
  Runner(const Batch& batch, std::size_t files,
         const std::function<std::string(const FileJob&)>& work)
      : batch_(batch),
        work_(work),
        files_(files),
        progress_(batch.program, static_cast<std::int64_t>(files) * steps_per_file,
                  !batch.common.quiet) {}

  /// What the file has for stdout, or nothing if it failed.
  std::optional<std::string> run(const Item& item) {
    std::int64_t shown = 0;
    const auto show = [&](double fraction) {
      const auto steps = static_cast<std::int64_t>(std::min(fraction, 1.0) * steps_per_file);
      if (steps > shown) progress_.advance(steps - std::exchange(shown, steps));
    };
    const auto note = [&](const std::string& text) {
      if (!batch_.common.quiet) say(item, text);
    };
    std::optional<std::string> result;
    try {
      prepare(item);
      result = run_job({item.input, item.output, files_ == 1, show, note});
    } catch (const std::bad_alloc&) {
      say(item, "the host is out of memory");
    } catch (const std::exception& error) {
      say(item, error.what());
    }
    show(1);
    return result;
  }

 private:
  static void prepare(const Item& item) {
    if (!item.refusal.empty()) throw std::runtime_error(item.refusal);
    if (access(item.input.c_str(), R_OK) != 0) cannot("read", item.input, errno);
    if (item.output.empty()) return;
    std::error_code error;
    if (item.in_folder) fs::create_directories(item.output.parent_path(), error);
    if (error) cannot("make the folder", item.output.parent_path(), error.value());
    require_writable(item.output);
  }

  // A large file has the host's memory to itself.
  std::string run_job(const FileJob& job) {
    std::error_code unknown;
    if (fs::file_size(job.input, unknown) < large_file) {
      const std::shared_lock with_others(memory_);
      return work_(job);
    }
    const std::scoped_lock alone(memory_);
    return work_(job);
  }

  void say(const Item& item, const std::string& text) {
    const std::string name = item.input.string();
    const bool named = text.starts_with("cannot read " + name);
    const std::string line = named ? text : fmt::format("{}: {}", name, text);
    progress_.say(fmt::format("{}: {}", batch_.program, vcl::text::printable(line, "\t")));
  }

  const Batch& batch_;
  const std::function<std::string(const FileJob&)>& work_;
  std::size_t files_;
  Progress progress_;
  std::shared_mutex memory_;
};

}  // namespace

bool has_extension(const fs::path& file, const std::string& extension) {
  return strcasecmp(file.extension().c_str(), extension.c_str()) == 0;
}

int run_batch(const Batch& batch, const std::function<std::string(const FileJob&)>& work) {
  std::vector<Item> items = list_inputs(batch);
  name_outputs(batch, items);
  open_devices(batch.common.devices);

  std::vector<std::optional<std::string>> results(items.size());
  {
    Runner runner(batch, items.size(), work);
    std::atomic<std::size_t> next = 0;
    // One more than the devices, so that a file is being read while each of them works.
    const std::size_t count = std::min({items.size(), MGL::Context::GetDevices().size() + 1, 16UL});
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (std::size_t at = next++; at < items.size(); at = next++)
          results[at] = runner.run(items[at]);
      });
    }
  }

  Output out;
  const char* gap = "";
  for (const auto& result : results) {
    if (result && !result->empty()) out.write(std::exchange(gap, "\n") + *result);
  }
  out.commit();
  const auto failed = std::ranges::count_if(results, [](const auto& result) { return !result; });
  if (failed != 0 && items.size() > 1) {
    fmt::print(stderr, "{}: {} of {} files failed\n", batch.program, failed, items.size());
  }
  return failed == 0 ? 0 : 1;
}

}  // namespace app
