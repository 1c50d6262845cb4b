#include "vcl-daemon/listener/confinement.hpp"

#include <fcntl.h>
#include <fmt/core.h>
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

#include <array>
#include <cstdlib>

#include "vcl-daemon/listener/landlock.hpp"
#include "vcl-wire/config/error.hpp"
#include "vcl-wire/config/files.hpp"
#include "vcl-wire/config/text.hpp"
#include "vcl-wire/io/descriptor.hpp"

namespace vcl::daemon {
namespace {

const passwd& find_account(const std::string& account) {
  const passwd* entry = ::getpwnam(account.c_str());
  if (entry == nullptr) throw ConfigError("--user: there is no account " + text::quote(account));
  return *entry;
}

void change_account(const std::string& account) {
  const passwd& entry = find_account(account);
  const uid_t user = entry.pw_uid;
  const gid_t group = entry.pw_gid;
  if (user == ::geteuid()) return;
  ::setenv("HOME", entry.pw_dir, 1);
  for (const char* name : {"USER", "LOGNAME"}) ::setenv(name, account.c_str(), 1);
  checked(::initgroups(account.c_str(), group), "initgroups");
  checked(::setgid(group), "setgid");
  checked(::setuid(user), "setuid");
  if (::access(".", X_OK) != 0) checked(::chdir("/"), "chdir");
}

/// Only a process that has capabilities may do this, and one that has none need not.
void renounce_root() {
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

/// Drivers do not start without a cache, and a confined worker may be unable to make it later.
bool make_cache_folder() {
  const auto usable = [](const std::string& folder) {
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    return ::access(folder.c_str(), W_OK | X_OK) == 0;
  };
  if (const char* own = ::getenv("POCL_CACHE_DIR")) usable(own);
  return usable(user_cache_root());
}

}  // namespace

void check_account(const std::string& account) {
  if (find_account(account).pw_uid != ::geteuid() && ::geteuid() != 0) {
    throw ConfigError("--user: only root can run workers under another account");
  }
}

std::filesystem::path confine(const Confinement& confinement, const std::filesystem::path& folder) {
  leave_terminal();
  forbid_core_dumps();
  renounce_root();
  if (!confinement.account.empty()) change_account(confinement.account);
  drop_capabilities();

  const bool has_cache = make_cache_folder();
  if (has_cache && confinement.account.empty() && confinement.secrets.empty()) return folder;
  checked(::mkdir(folder.c_str(), S_IRWXU), "cannot make a worker's folder");
  ::setenv("TMPDIR", folder.c_str(), 1);
  if (!has_cache) ::setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  if (!confinement.secrets.empty()) {
    checked(::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "prctl");
    if (has_landlock()) shut_out_of(confinement.secrets);
  }
  return folder / "headers";
}

}  // namespace vcl::daemon
