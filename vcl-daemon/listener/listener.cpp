#include "vcl-daemon/listener/listener.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "common/error.hpp"
#include "common/files.hpp"
#include "vcl-daemon/listener/landlock.hpp"
#include "vcl-daemon/listener/sessions.hpp"
#include "vcl-daemon/listener/worker_pool.hpp"
#include "vcl-wire/auth/acceptor.hpp"
#include "vcl-wire/auth/dns_sd.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::daemon {
namespace {

/// `vcl top` asks every second, and loading a GPU's driver takes about as long.
constexpr std::chrono::seconds inventory_age_for_status{10};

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

/// Holds the usage record, by default in a folder for each daemon. Empty if there is no home for
/// it.
std::filesystem::path usage_root() {
  if (!settings().usage_folder.empty()) return settings().usage_folder;
  return user_state_folder().empty() ? "" : user_state_folder() + "/usage";
}

class Listener final : Acceptor::Handler {
 public:
  explicit Listener(const ListenerOptions& options)
      : options_(options),
        keys_(options.key_file, options.key),
        limits_(options.limits_file.empty() ? options.key_file + ".limits" : options.limits_file,
                !options.limits_file.empty()),
        inventory_(options.limits.device_memory) {}

  void run() {
    if (options_.announces && is_loopback(options_.address)) {
      throw ConfigError("--announce needs --listen with an address that other machines can reach");
    }
    limits_.reread();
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
    bound_ = acceptor_.listen(options_.address);
    keep_usage_record();
    announce();
    const std::string address = to_string(bound_);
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
    sessions_.end_all();
  }

 private:
  void keep_usage_record() {
    std::filesystem::path folder = usage_root();
    if (folder.empty() || settings().usage_size == 0) return;
    // Nodes may share a home, and daemons a node.
    if (settings().usage_folder.empty()) folder /= fmt::format("{}-{}", host_name(), bound_.port);
    usage_.keep_in(folder, settings().usage_size);
  }

  void announce() {
    if (options_.announces && !announcer_ && !stopping_) announcer_ = announce_node(bound_);
  }

  // ---- Callers ----

  std::vector<NamedKey> keys_for(const Claim& claim) override {
    return claim.role <= Role::open ? keys_.keys() : sessions_.keys_for(claim);
  }

  Welcome welcome(const Admission& admission) override {
    const Claim& claim = admission.claim;
    if (claim.role == Role::open) node_.serve();  // the key's last program may just have left
    Welcome welcome = node_.welcome(admission);
    welcome.local_socket = acceptor_.local_socket();
    welcome.peer_address = options_.peer_address;
    welcome.features = own_features();
    if (claim.role == Role::facts) {
      welcome.rotation = rotation_++;
      pool_.rescan({});
    } else if (claim.role == Role::status) {
      pool_.rescan(inventory_age_for_status);
    } else if (claim.role == Role::open) {
      welcome.refusal = open_session(admission, welcome);
      welcome.state = node_.state_for_newcomer();
    } else if (claim.role > Role::open) {
      sessions_.tell_ending(claim.session, welcome);
    }
    return welcome;
  }

  Receipt obey(const Admission& admission, const Order& order) override {
    const std::string& key = admission.key_name;
    const auto only_main = [&](const char* action, const auto& obey) {
      if (key == main_key_name) return obey();
      return Receipt{
          fmt::format("only its {} key may {}, and this is key '{}'", main_key_name, action, key)};
    };
    return std::visit(Overloaded{
                          [&](const order::Drain& drain) {
                            return only_main("drain or resume it",
                                             [&] { return node_.obey(drain); });
                          },
                          [&](const order::Move& move) { return node_.obey(move, key); },
                          [&](const order::Kill& kill) {
                            return only_main("end a program", [&] { return sessions_.obey(kill); });
                          },
                          [&](const order::BreakLease& broken) {
                            return only_main("break a lease", [&] { return node_.obey(broken); });
                          },
                          [&](const order::ReadUsage& read) { return read_usage(read, key); },
                      },
                      order);
  }

  Receipt read_usage(const order::ReadUsage& order, const std::string& key_name) const {
    const auto key = std::ranges::find(keys_.keys(), key_name, &NamedKey::name);
    if (key == keys_.keys().end()) return {"the key has just been withdrawn"};
    return {.usage = usage_.read(
                order, key_name == main_key_name ? std::nullopt : std::optional(id_of(key->key)))};
  }

  void admit(const Admission& admission, Descriptor socket) override {
    if (admission.claim.role >= Role::open) sessions_.pass(admission, socket);
  }

  /// Returns the reason for a refusal, or an empty string.
  std::string open_session(const Admission& admission, const Welcome& welcome) {
    if (stopping_) return "it is shutting down";
    if (sessions_.contains(admission.claim.session)) return "that session exists already";
    if (std::string obstacle = node_.obstacle_for(admission.key_name); !obstacle.empty()) {
      return obstacle;
    }
    if (sessions_.running() >= options_.max_clients) {
      return fmt::format("it serves its limit of {} programs (vcld --max-clients)",
                         sessions_.running());
    }
    if (admission.key_name != main_key_name && !can_serve_users()) return no_landlock;
    try {
      const NamedKey& opener =
          *std::ranges::find(keys_.keys(), admission.key_name, &NamedKey::name);
      sessions_.open(admission, opener, welcome, pool_.take(confinement_for(opener)));
    } catch (const std::exception& error) {
      return fmt::format("it cannot start a worker: {}", error.what());
    }
    return {};
  }

  // ---- Signals ----

  void on_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGCHLD) {
        reap();
      } else if (signal.ssi_signo == SIGHUP) {
        reload();
      } else if (std::exchange(stopping_, true)) {
        acceptor_.stop();
      } else {
        acceptor_.after(options_.grace, [this] { stop_after_departures(options_.move_grace); });
        announcer_ = nullptr;
        pool_.stop();
        node_.announce_stop();
      }
    }
    if (stopping_ && sessions_.running() == 0) acceptor_.stop();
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
    for (const std::string& stray : limits_.stray_sections(keys_.keys())) log::warn("{}", stray);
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

  /// With only one key there is nothing to hide from a worker.
  [[nodiscard]] Confinement confinement_for(const NamedKey& opener) const {
    if (!has_users()) return {account_};
    Confinement confinement{account_, id_of(opener.key), keys_.paths()};
    std::error_code unreachable;
    const auto usage = std::filesystem::weakly_canonical(usage_root(), unreachable);
    if (!usage.empty()) confinement.secrets.push_back(usage);
    return confinement;
  }

  void reload() {
    try {
      limits_.reread();
      node_.follow_limits();
    } catch (const ConfigError& error) {
      log::error("{} (the limits stay as they were)", error.what());
    }
    read_keys();
    const std::size_t ended = sessions_.end_withdrawn(keys_);
    pool_.restart(confinement_for(keys_.keys().front()));
    announce();
    log::line(fmt::format("reread the keys: {} in use, {} session{} ended", keys_.keys().size(),
                          ended, ended == 1 ? "" : "s"));
  }

  void reap() {
    pool_.reap();
    sessions_.reap(stopping_);
    if (!announcer_ || !announcer_->status()) return;
    announcer_ = nullptr;
    log::error(
        "this node is not announced: avahi-publish has ended or is missing; install "
        "avahi-utils, see that D-Bus runs, and send SIGHUP");
  }

  const ListenerOptions& options_;
  Keyring keys_;
  LimitsFile limits_;
  std::string account_;  // the workers', as the keys now stand
  Inventory inventory_;
  UsageRecord usage_;
  NodeManager node_{options_.node, options_.limits, inventory_, limits_, usage_};
  Sessions sessions_{node_, usage_};
  Descriptor signals_;
  Endpoint bound_;
  std::unique_ptr<process::Child> announcer_;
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
