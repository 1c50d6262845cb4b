#include "vcl-daemon/listener/landlock.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <set>

#include "common/descriptor.hpp"

namespace vcl::daemon {
namespace landlock {

// These are newer than Debian 12's headers.
constexpr std::uint64_t truncate_since_3 = 1ULL << 14;
constexpr std::uint64_t signals_since_6 = 1ULL << 1;
struct Ruleset {
  std::uint64_t files;
  std::uint64_t network;
  std::uint64_t scopes;
};

constexpr std::uint64_t on_files =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | truncate_since_3;
constexpr std::uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t on_folders =
    LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SYM |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_REFER;

static long version() {
  return ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

/// A link needs no rule: what counts is where it leads.
static void allow(const Descriptor& rules, const std::filesystem::path& path,
                  std::uint64_t access) {
  const Descriptor place(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (::fstat(place.get(), &status) != 0 || S_ISLNK(status.st_mode)) return;
  const landlock_path_beneath_attr rule{S_ISDIR(status.st_mode) ? access : access & on_files,
                                        place.get()};
  ::syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

}  // namespace landlock

bool has_landlock() { return landlock::version() >= 2; }

void restrict_files(const std::vector<std::string>& hidden, const std::vector<std::string>& own) {
  namespace fs = std::filesystem;
  const long version = landlock::version();
  const landlock::Ruleset wanted{
      (landlock::on_files | landlock::on_folders) & ~(version < 3 ? landlock::truncate_since_3 : 0),
      0, version < 6 ? 0 : landlock::signals_since_6};
  const Descriptor rules(
      static_cast<int>(checked(::syscall(SYS_landlock_create_ruleset, &wanted, sizeof wanted, 0),
                               "landlock_create_ruleset")));

  const std::set<fs::path> secrets(hidden.begin(), hidden.end());
  std::set<fs::path> above;
  for (fs::path path : secrets) {
    while (path.has_relative_path()) above.insert(path = path.parent_path());
  }
  const auto is_within = [](const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
  };
  for (const fs::path& folder : above) {
    if (std::ranges::any_of(secrets, [&](auto& secret) { return is_within(folder, secret); })) {
      continue;
    }
    std::error_code unlisted;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unlisted)) {
      if (above.contains(entry.path()) || secrets.contains(entry.path())) continue;
      const bool of_devices =
          std::ranges::any_of(std::array{"/dev", "/proc", "/sys"},
                              [&](auto top) { return is_within(entry.path(), top); });
      landlock::allow(rules, entry.path(),
                      landlock::reading | (of_devices ? landlock::on_files & wanted.files : 0));
    }
  }
  for (const std::string& folder : own) landlock::allow(rules, folder, wanted.files);
  checked(::syscall(SYS_landlock_restrict_self, rules.get(), 0), "landlock_restrict_self");
}

}  // namespace vcl::daemon
