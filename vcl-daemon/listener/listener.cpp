#include "vcl-daemon/listener/listener.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <map>

#include "common/text.hpp"
#include "vcl-daemon/listener/landlock.hpp"
#include "vcl-daemon/listener/worker_pool.hpp"
#include "vcl-daemon/node/node_manager.hpp"
#include "vcl-wire/auth/acceptor.hpp"
#include "vcl-wire/auth/derived_keys.hpp"

namespace vcl::daemon {
namespace {

/// `vcl top` asks every second, and loading a GPU's driver takes about as long.
constexpr std::chrono::seconds inventory_age_for_status{10};

constexpr std::size_t remembered_endings = 256;

constexpr const char* no_landlock =
    "it cannot keep users apart, since its kernel has no Landlock (see vcld --trust-users)";

Descriptor take_signals() {
  const sigset_t signals = signal_set({SIGTERM, SIGINT, SIGHUP, SIGCHLD});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(checked(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
}

bool is_loopback(const Endpoint& address) {
  return address.host.starts_with("127.") || address.host == "::1" || address.host == "localhost";
}

class Listener final : Acceptor::Handler {
 public:
  explicit Listener(const ListenerOptions& options)
      : options_(options), keys_(options.key_file, options.key), inventory_(options.limits) {}

  void run() {
    if (options_.node.metrics) {
      const Endpoint bound = acceptor_.listen_openly(
          *options_.node.metrics, std::bind_front(&NodeManager::serve_metrics, &node_));
      log::line(fmt::format("metrics at http://{}/metrics", to_string(bound)));
    }
    read_keys();
    pool_.start(confinement_for(keys_.keys().front()));
    node_.follow_inventory();
    // Before this, SIGTERM and SIGINT end the daemon at once.
    signals_ = take_signals();
    const std::string address = to_string(acceptor_.listen(options_.address));
    const std::size_t devices = inventory_.present().size();
    if (devices == 0 && inventory_.problems().empty()) {
      log::warn("this node has no OpenCL device: is a driver installed{}?",
                account_.empty() ? "" : ", and may " + account_ + " use it");
    }
    if (const Descriptor ready{options_.ready_descriptor}) {
      const std::string line = address + '\n';
      checked(::write(ready.get(), line.data(), line.size()), "--ready-fd");
    } else {
      log::line(fmt::format("listening on {}, with {} device{}", address, devices,
                            devices == 1 ? "" : "s"));
      if (::geteuid() == 0 && account_.empty() && !is_loopback(options_.address)) {
        log::line("workers have no capabilities, but they own root's files; --user mends that");
      }
    }
    acceptor_.watch(signals_.get(), [this] {
      on_signals();
      return true;
    });
    acceptor_.watch(node_.descriptor(), [this] {
      node_.serve();
      return true;
    });
    acceptor_.run();
  }

 private:
  struct Session {
    Key key;
    NamedKey opener;
    std::unique_ptr<WorkerProcess> worker;  // null once it has ended
    std::vector<DeviceIdentity> numbering;
    std::shared_ptr<const ClientFacts> client;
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
      welcome.devices = inventory_.present();
      welcome.rotation = rotation_++;
      pool_.rescan({});
    } else if (claim.role == Role::status) {
      pool_.rescan(inventory_age_for_status);
    } else if (claim.role == Role::open) {
      welcome.refusal = open_session(admission);
    } else if (claim.role > Role::open) {
      welcome.refusal = sessions_.at(claim.session).ending;
    }
    node_.answer(admission, welcome);
    welcome.numbering = inventory_.numbering();
    welcome.local_socket = acceptor_.local_socket();
    welcome.peer_address = options_.peer_address;
    welcome.limits = options_.limits;
    return welcome;
  }

  void admit(const Admission& admission, Descriptor socket) override {
    const auto found = sessions_.find(admission.claim.session);
    if (admission.claim.role < Role::open || found == sessions_.end()) return;
    Admission limited = admission;
    limited.limits = options_.limits;
    limited.numbering = found->second.numbering;
    if (found->second.worker) found->second.worker->pass(limited, socket);
  }

  /// Returns the reason for a refusal, or an empty string.
  std::string open_session(const Admission& admission) {
    if (stopping_) return "it is shutting down";
    if (sessions_.contains(admission.claim.session)) return "that session exists already";
    if (clients() >= options_.max_clients) {
      return fmt::format("it serves its limit of {} programs (vcld --max-clients)", clients());
    }
    if (admission.key_name != main_key_name && !can_serve_users()) return no_landlock;
    try {
      const NamedKey& opener =
          *std::ranges::find(keys_.keys(), admission.key_name, &NamedKey::name);
      auto worker = pool_.take(confinement_for(opener));
      auto client = node_.add_client(worker->take_sharing_socket(), worker->pid(), opener.name);
      sessions_.emplace(admission.claim.session,
                        Session{admission.session_key, opener, std::move(worker),
                                inventory_.numbering(), std::move(client)});
      log::info("a session was opened with key {}", opener.name);
    } catch (const std::exception& error) {
      return fmt::format("it cannot start a worker: {}", error.what());
    }
    return {};
  }

  void on_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) {
        reap();
      } else if (signal.ssi_signo == SIGHUP) {
        renew_keys();
      } else if (std::exchange(stopping_, true)) {
        acceptor_.stop();
      } else {
        acceptor_.after(options_.grace, [this] { stop_after_departures(options_.move_grace); });
        pool_.stop();
        node_.announce_stop();
      }
    }
    if (stopping_ && clients() == 0) acceptor_.stop();
  }

  void stop_after_departures(std::chrono::milliseconds patience) {
    constexpr std::chrono::milliseconds interval{100};
    if (patience.count() <= 0 || !node_.has_departures()) return acceptor_.stop();
    acceptor_.after(interval, [=, this] { stop_after_departures(patience - interval); });
  }

  [[nodiscard]] bool has_users() const { return keys_.keys().size() > 1; }
  [[nodiscard]] bool can_serve_users() const { return options_.trust_users || has_landlock(); }

  void read_keys() {
    for (const std::string& problem : keys_.reread()) log::error("{}", problem);
    const std::string before = std::exchange(
        account_, has_users() ? account_for_users(options_.account) : options_.account);
    if (!has_users()) return;
    ::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    if (account_ != options_.account && account_ != before) {
      log::line(fmt::format(
          "there are users' keys, so workers run as {} and not as root; see --user", account_));
    }
    if (!can_serve_users()) log::warn("users' keys are refused: {}", no_landlock);
  }

  /// With only one key there is nothing to hide from a worker. A sandbox is named after the key's
  /// bytes, since the key's name may later be given to somebody else.
  [[nodiscard]] Confinement confinement_for(const NamedKey& opener) const {
    if (!has_users()) return {account_};
    return {account_, to_hex(derive_key(opener.key, "compartment")).substr(0, 16), keys_.paths()};
  }

  void renew_keys() {
    read_keys();
    std::size_t ended = 0;
    for (auto& [id, session] : sessions_) {
      if (!session.worker || keys_.holds(session.opener.key)) continue;
      end_session(id, fmt::format("key {} was withdrawn", session.opener.name));
      ++ended;
    }
    forget_old_sessions();
    pool_.restart(confinement_for(keys_.keys().front()));
    log::line(fmt::format("reread the keys: {} in use, {} session{} ended", keys_.keys().size(),
                          ended, ended == 1 ? "" : "s"));
  }

  void reap() {
    pool_.reap();
    node_.serve();  // a worker may have said who its client is just before it died
    for (auto& [id, session] : sessions_) {
      const auto ending = session.worker ? session.worker->ending() : std::nullopt;
      if (!ending) continue;
      if (!ending->clean && !stopping_) {
        const ClientFacts& client = *session.client;
        log::warn("a worker {}: program {} of {} on {}, with key {}", ending->text,
                  text::printable(client.name), text::printable(client.user),
                  text::printable(client.host), session.opener.name);
      }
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
  std::string account_;  // the workers', as the keys now stand
  Inventory inventory_;
  NodeManager node_{options_.node, inventory_};
  Descriptor signals_;
  std::map<SessionId, Session> sessions_;
  std::deque<SessionId> ended_;
  std::uint32_t rotation_ = 0;
  bool stopping_ = false;
  Acceptor acceptor_{*this};
  WorkerPool pool_{acceptor_, inventory_, [this] { node_.follow_inventory(); }};
};

}  // namespace

void run_listener(const ListenerOptions& options) {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
  }
  // A SIGHUP that comes while the drivers load must not end the daemon.
  const sigset_t reload = signal_set({SIGHUP});
  pthread_sigmask(SIG_BLOCK, &reload, nullptr);
  Listener(options).run();
}

}  // namespace vcl::daemon
