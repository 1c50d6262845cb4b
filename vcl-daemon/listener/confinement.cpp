#include "vcl-daemon/listener/confinement.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "common/descriptor.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-daemon/listener/landlock.hpp"
#include "vcl-wire/config/icd_files.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* last_resort_account = "nobody";

/// Variables that would lead a driver's cache out of the home folder.
constexpr std::array cache_variables{"POCL_CACHE_DIR", "CUDA_CACHE_PATH",
                                     "NEO_CACHE_DIR",  "MESA_SHADER_CACHE_DIR",
                                     "cl_cache_dir",   "AMD_COMGR_CACHE_DIR"};

const passwd& find_account(const std::string& account) {
  const passwd* entry = ::getpwnam(account.c_str());
  if (entry == nullptr) throw ConfigError("--user: there is no account " + text::quote(account));
  return *entry;
}

/// Nobody has put this account in the groups that own the GPUs.
void join_device_groups() {
  std::vector<gid_t> groups;
  for (const char* name : {"video", "render"}) {
    if (const group* entry = ::getgrnam(name)) groups.push_back(entry->gr_gid);
  }
  checked(::setgroups(groups.size(), groups.data()), "setgroups");
}

/// Only a process that has capabilities may do this, and one that has none need not.
void drop_root_privileges() {
  for (unsigned long bit = 0; ::prctl(PR_CAPBSET_DROP, bit, 0, 0, 0) == 0; ++bit) {
  }
  ::prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED, 0, 0, 0);
}

void drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  checked(::syscall(SYS_capset, &header, none.data()), "capset");
  checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
}

/// A process may type into its controlling terminal, which can be an administrator's.
void leave_terminal() {
  if (const Descriptor terminal{::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)}) {
    ::ioctl(terminal.get(), TIOCNOTTY);
  }
}

/// A dump would hold the session's keys and data, and keep the news from the client while it was
/// written. A limit of 0 would not stop one that is piped to a program.
void forbid_core_dumps() {
  const rlimit one_byte{1, 1};
  ::setrlimit(RLIMIT_CORE, &one_byte);
}

bool make_usable(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return ::access(folder.c_str(), W_OK | X_OK) == 0;
}

/// Every place where another key's worker may have left files, also from before there were users.
std::vector<std::string> others_files(const fs::path& own_folder) {
  std::vector<std::string> paths{"/dev/shm", settings().cache_folder};
  std::ranges::transform(cache_variables, std::back_inserter(paths), own_variable);
  if (!home_folder().empty()) paths.push_back(home_folder() + "/.nv");
  for (const char* name : {"vcl", "pocl", "comgr", "neo_compiler_cache", "mesa_shader_cache",
                           "mesa_shader_cache_db"}) {
    if (!user_cache_root().empty()) paths.push_back(fs::path(user_cache_root()) / name);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(own_folder.parent_path())) {
    if (entry.path().filename().string().starts_with(worker_folder_prefix)) {
      paths.push_back(entry.path());
    }
  }
  std::erase(paths, "");
  for (std::string& path : paths) {
    std::error_code unreachable;
    const fs::path resolved = fs::weakly_canonical(fs::absolute(path), unreachable);
    if (!unreachable) path = resolved;
  }
  return paths;
}

/// Gives the worker a home that belongs to its key, or else `folder`. It can write
/// nowhere else, and cannot read the others'.
WorkerFolders enter_sandbox(const Confinement& confinement, const fs::path& folder) {
  fs::path homes = settings().cache_folder;
  if (homes.empty() && !user_cache_root().empty()) homes = fs::path(user_cache_root()) / "vcl";
  fs::path home = homes / "keys" / confinement.sandbox;
  const mode_t mask = ::umask(S_IRWXG | S_IRWXO);
  if (homes.empty() || !make_usable(home)) home = folder;
  ::umask(mask);

  std::vector<std::string> hidden = others_files(folder);
  std::ranges::copy(confinement.secrets, std::back_inserter(hidden));
  for (const char* name : cache_variables) ::unsetenv(name);
  for (const char* name : {"HOME", "XDG_CACHE_HOME"}) ::setenv(name, home.c_str(), 1);
  checked(::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "prctl");
  if (has_landlock()) restrict_files(hidden, {fs::canonical(home), fs::canonical(folder)});
  return {folder / "headers", home / "builds", true};
}

/// Root may have named a folder of .icd files that the workers' account cannot read.
void keep_drivers_in_reach(const std::vector<Registration>& drivers, const fs::path& folder) {
  const auto is_readable = [](const Registration& driver) {
    return !driver.place.ends_with(".icd") || ::access(driver.place.c_str(), R_OK) == 0;
  };
  if (std::ranges::all_of(drivers, is_readable)) return;
  fs::create_directory(folder);
  for (const auto& [place, library] : drivers) {
    std::ofstream(folder / fs::path(place).filename()) << library << '\n';
  }
  ::setenv("OCL_ICD_VENDORS", folder.c_str(), 1);
}

fs::path shared_build_cache() {
  if (!settings().cache_folder.empty()) return settings().cache_folder;
  return user_cache_root().empty() ? fs::path() : fs::path(user_cache_root()) / "vcl/builds";
}

}  // namespace

std::string account_for_users(const std::string& wanted) {
  if ((wanted.empty() ? ::geteuid() : find_account(wanted).pw_uid) != 0) return wanted;
  return ::getpwnam("vcl") != nullptr ? "vcl" : last_resort_account;
}

void change_account(const std::string& account) {
  if (account.empty()) return;
  const passwd& entry = find_account(account);
  const uid_t user = entry.pw_uid;
  const gid_t group = entry.pw_gid;
  if (user == ::geteuid()) return;
  ::setenv("HOME", entry.pw_dir, 1);
  for (const char* name : {"USER", "LOGNAME"}) ::setenv(name, account.c_str(), 1);
  checked(::initgroups(account.c_str(), group), "initgroups");
  if (account == last_resort_account) join_device_groups();
  checked(::setgid(group), "setgid");
  checked(::setuid(user), "setuid");
  if (::access(".", X_OK) != 0) checked(::chdir("/"), "chdir");
}

void check_account(const std::string& account) {
  if (find_account(account).pw_uid != ::geteuid() && ::geteuid() != 0) {
    throw ConfigError("--user: only root can run workers under another account");
  }
}

WorkerFolders confine(const Confinement& confinement, const fs::path& folder) {
  leave_terminal();
  forbid_core_dumps();
  drop_root_privileges();
  const std::vector<Registration> drivers = registered_drivers(process::our_environment());
  change_account(confinement.account);
  drop_capabilities();

  // Drivers do not start without a cache.
  const bool has_cache = make_usable(user_cache_root());
  const bool apart = !confinement.sandbox.empty();
  if (has_cache && confinement.account.empty() && !apart) return {folder, shared_build_cache()};

  checked(::mkdir(folder.c_str(), S_IRWXU), "cannot make a worker's folder");
  ::setenv("TMPDIR", folder.c_str(), 1);
  keep_drivers_in_reach(drivers, folder / "vendors");
  if (apart) return enter_sandbox(confinement, folder);
  if (!has_cache) ::setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  return {folder / "headers", shared_build_cache()};
}

}  // namespace vcl::daemon
