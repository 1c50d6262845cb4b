#include "vcl-daemon/usage/usage_files.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-daemon/usage/session_json.hpp"

namespace vcl::daemon {
namespace {

namespace fs = std::filesystem;

/// The listener reads a page in one go, while turns wait.
constexpr std::uint64_t longest_page = std::uint64_t{256} << 10;
constexpr const char* running_file = "running.jsonl";

/// Empty if another daemon holds the folder.
Descriptor try_to_lock(const fs::path& folder) {
  fs::create_directories(folder.parent_path());
  ::mkdir(folder.c_str(), S_IRWXU);
  Descriptor lock(checked(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open"));
  checked(::access(folder.c_str(), W_OK), "access");
  const bool is_taken = ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return is_taken ? Descriptor() : std::move(lock);
}

/// A file that is missing has no session.
UsagePage read_sessions(const fs::path& path) {
  UsagePage page;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return page;
  std::string content;
  try {
    checked(file.get(), "open");
    content = read_whole(file);
  } catch (const std::system_error& error) {
    page.problems.push_back(
        fmt::format("cannot read {}: {}", path.native(), error.code().message()));
  }
  std::size_t damaged = 0;
  // A machine that loses power may leave zeros at the end of a file.
  for (const std::string_view line : text::split(content, {"\r\n\0", 3})) {
    std::optional<SessionRecord> session = from_json_line(line);
    session ? page.sessions.push_back(std::move(*session)) : void(++damaged);
  }
  if (damaged > 0) {
    page.problems.push_back(
        fmt::format("{} has {} damaged line{}", path.native(), damaged, damaged == 1 ? "" : "s"));
  }
  return page;
}

bool was_last_written_before(const fs::path& path, WallTime time) {
  constexpr std::time_t skew = 3600;  // a file server has its own clock
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_mtime + skew < time / 1000;
}

}  // namespace

UsageFiles::UsageFiles(const fs::path& folder, std::uint64_t size)
    : folder_(folder), lock_(try_to_lock(folder)), size_(size) {
  for (unsigned other = 2; !lock_; ++other) {
    folder_ = folder / std::to_string(other);
    lock_ = try_to_lock(folder_);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const auto number = text::to_unsigned(entry.path().stem().native());
    if (number > 0U && entry.path() == page_path(*number)) pages_[*number] = entry.file_size();
    const bool is_draft = entry.path().stem() == running_file;  // that a crash has left
    if (is_draft) fs::remove(entry.path());
  }
}

UsageFiles::~UsageFiles() { ::rmdir(folder_.c_str()); }

fs::path UsageFiles::page_path(std::uint64_t number) const {
  return folder_ / fmt::format("{:08}.jsonl", number);
}

void UsageFiles::append(const SessionRecord& session) {
  std::string line = to_json_line(session);
  std::uint64_t number = 1;
  if (!pages_.empty()) {
    const auto [newest, length] = *pages_.rbegin();
    number = length + line.size() > std::min(longest_page, size_ / 8) ? newest + 1 : newest;
  }

  const Descriptor page(checked(
      ::open(page_path(number).c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR),
      "open"));
  const off_t end = checked(::lseek(page.get(), 0, SEEK_END), "lseek");
  char last = '\n';
  if (end > 0) checked(::pread(page.get(), &last, 1, end - 1), "read");
  if (last != '\n') line.insert(0, 1, '\n');
  if (checked(::write(page.get(), line.data(), line.size()), "write") != std::ssize(line)) {
    checked(::ftruncate(page.get(), end), "truncate");
    throw std::system_error(ENOSPC, std::generic_category(), "write");
  }
  pages_[number] = static_cast<std::uint64_t>(end) + line.size();

  std::uint64_t total = 0;
  for (const std::uint64_t bytes : std::views::values(pages_)) total += bytes;
  for (; total > size_ && pages_.size() > 1; pages_.erase(pages_.begin())) {
    total -= pages_.begin()->second;
    ::unlink(page_path(pages_.begin()->first).c_str());
  }
}

void UsageFiles::replace_running(std::span<const SessionRecord> sessions) const {
  const fs::path path = folder_ / running_file;
  if (sessions.empty()) return void(fs::remove(path));
  checked(replace_file(path, text::join(sessions, "", to_json_line)) ? 0 : -1, "write");
}

std::vector<SessionRecord> UsageFiles::left_running() const {
  std::vector<SessionRecord> left = read_sessions(folder_ / running_file).sessions;
  // That file is replaced after each append, so only the newest pages can have one of them.
  for (const std::uint64_t number :
       std::views::keys(pages_) | std::views::reverse | std::views::take(2)) {
    if (left.empty()) break;
    for (const SessionRecord& ended : read_sessions(page_path(number)).sessions) {
      std::erase_if(left, [&](const SessionRecord& session) {
        return session.daemon == ended.daemon && session.client == ended.client;
      });
    }
  }
  return left;
}

UsagePage UsageFiles::read(std::uint64_t number, WallTime since) const {
  auto found = pages_.lower_bound(number);
  while (found != pages_.end() && was_last_written_before(page_path(found->first), since)) ++found;
  if (found == pages_.end()) return {};

  UsagePage page = read_sessions(page_path(found->first));
  const bool follows_a_gap = found == pages_.begin() && found->first > std::max(number, 1UL);
  if (follows_a_gap && !page.sessions.empty() && page.sessions.front().end > since) {
    page.problems.push_back(fmt::format(
        "sessions that ended before {:%F %T} UTC have been dropped (the usage_size setting)",
        fmt::gmtime(page.sessions.front().end / 1000)));
  }
  if (++found != pages_.end()) page.next = found->first;
  return page;
}

}  // namespace vcl::daemon
