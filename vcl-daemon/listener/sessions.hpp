#pragma once

#include <deque>
#include <map>
#include <memory>

#include "vcl-daemon/listener/worker_process.hpp"
#include "vcl-daemon/node/node_manager.hpp"

namespace vcl::daemon {

/// A listener's sessions, each with its worker. One that has ended is kept for a while, so that its
/// client can ask what became of it. For one thread.
class Sessions {
 public:
  Sessions(NodeManager& node, UsageRecord& usage) : node_(node), usage_(usage) {}

  [[nodiscard]] std::size_t running() const { return sessions_.size() - ended_.size(); }
  [[nodiscard]] bool contains(const SessionId& id) const { return sessions_.contains(id); }

  /// `welcome` has its devices and its limits.
  void open(const Admission& admission, const NamedKey& opener, const Welcome& welcome,
            std::unique_ptr<WorkerProcess> worker);

  /// What proves a claim to resume a session, or to be its peer. None for an unknown one.
  [[nodiscard]] std::vector<NamedKey> keys_for(const Claim& claim) const;
  /// Puts a refusal into `welcome` if the session has ended.
  void tell_ending(const SessionId& id, Welcome& welcome) const;
  /// Gives a proven connection to its session's worker.
  void pass(Admission admission, const Descriptor& socket);

  Receipt obey(const order::Kill& order);
  /// Ends those whose key is no longer among `keys`, and returns their number.
  std::size_t end_withdrawn(const Keyring& keys);
  /// Ends those whose worker has exited. Crashes are logged, unless the daemon `is_stopping`.
  void reap(bool is_stopping);
  void end_all();

 private:
  struct Session {
    Key key;
    NamedKey opener;
    std::vector<DeviceIdentity> numbering;
    SessionLimits limits;
    std::unique_ptr<WorkerProcess> worker;  // these two are null once it has ended
    const SessionRecord* record;
    std::string ending;
    bool is_dismissed = false;
  };

  /// `ending` is one of Ending's, and `why` completes the sentence "node NAME is lost: ...".
  void end(const SessionId& id, const char* ending, const std::string& why);
  void forget_old_ones();

  NodeManager& node_;
  UsageRecord& usage_;
  std::map<SessionId, Session> sessions_;
  std::deque<SessionId> ended_;
  /// Killed, and not waited for: a process that is stuck in a GPU's driver takes long to end.
  std::vector<std::unique_ptr<WorkerProcess>> dying_;
};

/// Names a key by its bytes and tells nothing of them. Its name may later be given to somebody
/// else.
std::string id_of(const Key& key);

}  // namespace vcl::daemon
