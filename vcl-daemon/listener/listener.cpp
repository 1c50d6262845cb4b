#include "vcl-daemon/listener/listener.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <map>

#include "vcl-daemon/listener/landlock.hpp"
#include "vcl-daemon/listener/worker_process.hpp"
#include "vcl-daemon/node/steward.hpp"
#include "vcl-wire/auth/gate.hpp"

namespace vcl::daemon {
namespace {

/// A new spare would otherwise load its drivers just while the last one's client is starting.
constexpr std::chrono::milliseconds spare_delay{200};
constexpr std::size_t remembered_endings = 256;

Descriptor take_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, no status would be kept
  return Descriptor(checked(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
}

/// A client then moves data out of the way at the limit, as it does on a device that is full.
std::vector<DeviceFacts> within(std::vector<DeviceFacts> devices, const SessionLimits& limits) {
  for (DeviceFacts& device : devices) {
    for (auto& [name, bytes] : device.properties) {
      const bool bounded =
          name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE;
      if (!bounded || limits.device_memory == 0) continue;
      bytes = bytes_of(std::min<cl_ulong>(device.value<cl_ulong>(name), limits.device_memory));
    }
  }
  return devices;
}

bool is_loopback(const Endpoint& address) {
  return address.host.starts_with("127.") || address.host == "::1" || address.host == "localhost";
}

class Listener final : Gate::Keeper {
 public:
  explicit Listener(const ListenerOptions& options)
      : options_(options),
        keys_(options.key_file, options.key),
        confinement_(read_keys()),
        spare_(std::make_unique<WorkerProcess>(confinement_)),
        devices_(within(spare_->devices(), options.limits)) {}

  void run() {
    const std::string address = to_string(gate_.listen(options_.address));
    if (devices_.empty()) {
      log::warn("this node has no OpenCL device: is a driver installed{}?",
                options_.account.empty() ? "" : ", and may " + options_.account + " use it");
    }
    if (const Descriptor ready{options_.ready_descriptor}) {
      const std::string line = address + '\n';
      checked(::write(ready.get(), line.data(), line.size()), "--ready-fd");
    } else {
      log::line(fmt::format("listening on {}, with {} device{}", address, devices_.size(),
                            devices_.size() == 1 ? "" : "s"));
      if (::geteuid() == 0 && options_.account.empty() && !is_loopback(options_.address)) {
        log::line("workers have no capabilities, but they own root's files; --user mends that");
      }
    }
    gate_.watch(signals_.get(), [this] {
      on_signals();
      return true;
    });
    gate_.watch(steward_.descriptor(), [this] {
      steward_.serve();
      return true;
    });
    gate_.run();
  }

 private:
  struct Session {
    Key key;
    NamedKey opener;
    std::unique_ptr<WorkerProcess> worker;  // null once it has ended
    std::string ending;
  };

  std::vector<NamedKey> keys_for(const Claim& claim) override {
    if (claim.role <= Role::open) return keys_.keys();
    const auto found = sessions_.find(claim.session);
    if (found == sessions_.end() || claim.role > Role::peer) return {};
    const Session& session = found->second;
    return {
        {session.opener.name, claim.role == Role::resume ? session.key : peer_key(session.key)}};
  }

  Welcome welcome(const Admission& admission) override {
    const Claim& claim = admission.claim;
    Welcome welcome;
    if (claim.role == Role::facts) {
      welcome.devices = devices_;
      welcome.turn = turn_++;
    } else if (claim.role == Role::open) {
      welcome.refusal = open_session(admission);
    } else if (claim.role > Role::open) {
      welcome.refusal = sessions_.at(claim.session).ending;
    }
    steward_.answer(admission, welcome);
    welcome.local_socket = gate_.local_socket();
    welcome.peer_address = options_.peer_address;
    welcome.limits = options_.limits;
    return welcome;
  }

  void admit(const Admission& admission, Descriptor socket) override {
    const auto found = sessions_.find(admission.claim.session);
    if (admission.claim.role < Role::open || found == sessions_.end()) return;
    Admission limited = admission;
    limited.limits = options_.limits;
    if (found->second.worker) found->second.worker->pass(limited, socket);
  }

  /// Returns why not, or nothing.
  std::string open_session(const Admission& admission) {
    if (stopping_) return "it is shutting down";
    if (sessions_.contains(admission.claim.session)) return "that session exists already";
    if (clients() >= options_.max_clients) {
      return fmt::format("it serves its limit of {} programs (vcld --max-clients)", clients());
    }
    try {
      auto worker = spare_ ? std::move(spare_) : std::make_unique<WorkerProcess>(confinement_);
      const NamedKey& opener =
          *std::ranges::find(keys_.keys(), admission.key_name, &NamedKey::name);
      steward_.lodge(worker->take_sharing_socket(), worker->pid(), opener.name);
      sessions_.emplace(admission.claim.session,
                        Session{admission.session_key, opener, std::move(worker)});
      log::info("a session was opened with key {}", opener.name);
    } catch (const std::exception& error) {
      return fmt::format("it cannot start a worker: {}", error.what());
    }
    gate_.after(spare_delay, [this] { start_spare(); });
    return {};
  }

  void start_spare() {
    try {
      if (!spare_ && !stopping_) spare_ = std::make_unique<WorkerProcess>(confinement_);
    } catch (const std::exception& error) {
      log::warn("cannot start a spare worker: {}", error.what());
    }
  }

  void on_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) {
        reap();
      } else if (signal.ssi_signo == SIGHUP) {
        renew_keys();
      } else {
        gate_.after(stopping_ ? std::chrono::milliseconds{} : options_.grace,
                    [this] { gate_.stop(); });
        stopping_ = true;
        steward_.announce_stop();
      }
    }
    if (stopping_ && clients() == 0) gate_.stop();
  }

  /// Returns how workers are to be confined from now on. While there is one key, whoever has a
  /// worker knows it already.
  Confinement read_keys() {
    for (const std::string& problem : keys_.reread()) log::error("{}", problem);
    if (keys_.keys().size() == 1) return {options_.account};
    ::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    if (options_.account.empty() && !has_landlock()) {
      log::warn("this kernel has no Landlock, so users' kernels can read the keys; see --user");
    }
    return {options_.account, keys_.paths()};
  }

  void renew_keys() {
    confinement_ = read_keys();
    std::size_t ended = 0;
    for (auto& [id, session] : sessions_) {
      if (!session.worker || keys_.holds(session.opener.key)) continue;
      end_session(id, fmt::format("key {} was withdrawn", session.opener.name));
      ++ended;
    }
    forget_old_sessions();
    spare_ = nullptr;
    start_spare();
    log::line(fmt::format("reread the keys: {} in use, {} session{} ended", keys_.keys().size(),
                          ended, ended == 1 ? "" : "s"));
  }

  void reap() {
    if (spare_ && spare_->ending()) spare_ = nullptr;
    for (auto& [id, session] : sessions_) {
      const auto ending = session.worker ? session.worker->ending() : std::nullopt;
      if (!ending) continue;
      if (!ending->clean && !stopping_) log::warn("a worker {}", ending->text);
      end_session(id, "its worker " + ending->text);
    }
    forget_old_sessions();
  }

  /// An ended session is kept for a while, so that its client can ask what became of it.
  void end_session(const SessionId& id, std::string why) {
    Session& session = sessions_.at(id);
    session.worker = nullptr;
    session.ending = std::move(why);
    ended_.push_back(id);
  }

  void forget_old_sessions() {
    for (; ended_.size() > remembered_endings; ended_.pop_front()) sessions_.erase(ended_.front());
  }

  [[nodiscard]] std::size_t clients() const { return sessions_.size() - ended_.size(); }

  const ListenerOptions& options_;
  Keyring keys_;
  Confinement confinement_;
  std::unique_ptr<WorkerProcess> spare_;
  const std::vector<DeviceFacts> devices_;
  Steward steward_{options_.node, devices_};
  const Descriptor signals_ = take_signals();
  std::map<SessionId, Session> sessions_;
  std::deque<SessionId> ended_;
  std::uint32_t turn_ = 0;
  bool stopping_ = false;
  Gate gate_{*this};
};

}  // namespace

void run_listener(const ListenerOptions& options) {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
  }
  // Loading the drivers takes a while, and must not make a reload into the daemon's end.
  sigset_t reload;
  sigemptyset(&reload);
  sigaddset(&reload, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &reload, nullptr);
  Listener(options).run();
}

}  // namespace vcl::daemon
