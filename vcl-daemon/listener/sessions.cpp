#include "vcl-daemon/listener/sessions.hpp"

#include "vcl-wire/auth/derived_keys.hpp"

namespace vcl::daemon {

std::string id_of(const Key& key) { return to_hex(derive_key(key, "compartment")).substr(0, 16); }

void Sessions::open(const Admission& admission, const NamedKey& opener, const Welcome& welcome,
                    std::unique_ptr<WorkerProcess> worker) {
  const SessionRecord& record = node_.add_client(
      worker->take_sockets(),
      {.daemon = welcome.daemon(), .key = opener.name, .key_id = id_of(opener.key)});
  sessions_.emplace(admission.claim.session,
                    Session{admission.session_key, opener, welcome.numbering, welcome.limits,
                            std::move(worker), &record});
  log::info("a session was opened with key {}", opener.name);
}

std::vector<NamedKey> Sessions::keys_for(const Claim& claim) const {
  const auto found = sessions_.find(claim.session);
  if (found == sessions_.end() || claim.role > Role::peer) return {};
  const Session& session = found->second;
  return {{session.opener.name, claim.role == Role::resume ? session.key : peer_key(session.key)}};
}

void Sessions::tell_ending(const SessionId& id, Welcome& welcome) const {
  welcome.refusal = sessions_.at(id).ending;
  welcome.is_dismissal = sessions_.at(id).is_dismissed;
}

void Sessions::pass(Admission admission, const Descriptor& socket) {
  const auto found = sessions_.find(admission.claim.session);
  if (found == sessions_.end() || !found->second.worker) return;
  admission.limits = found->second.limits;
  admission.numbering = found->second.numbering;
  found->second.worker->pass(admission, socket);
}

Receipt Sessions::obey(const order::Kill& order) {
  const auto found = std::ranges::find_if(sessions_, [&](const auto& entry) {
    return entry.second.worker && entry.second.record->client == order.client;
  });
  if (found == sessions_.end()) return {no_such_client(order.client)};
  found->second.is_dismissed = true;
  end(found->first, Ending::killed, by_the_administrator("ended the program", order.reason));
  forget_old_ones();
  return {};
}

std::size_t Sessions::end_withdrawn(const Keyring& keys) {
  const std::size_t before = running();
  for (const auto& [id, session] : sessions_) {
    if (!session.worker || keys.holds(session.opener.key)) continue;
    end(id, Ending::withdrawn, fmt::format("key {} was withdrawn", session.opener.name));
  }
  forget_old_ones();
  return before - running();
}

void Sessions::reap(bool is_stopping) {
  std::erase_if(dying_, [](const auto& worker) { return worker->ending().has_value(); });
  for (auto& [id, session] : sessions_) {
    const auto exit = session.worker ? session.worker->ending() : std::nullopt;
    if (!exit) continue;
    const SessionRecord& record = *session.record;
    node_.remove_client(record.client);  // it may have said who its client is just before it died
    if (!exit->clean && !is_stopping) {
      log::warn("a worker {}: program {} of {} on {}, with key {}", exit->text, record.program,
                record.user, record.host, record.key);
    }
    end(id, exit->clean ? Ending::disconnected : Ending::crashed, "its worker " + exit->text);
  }
  forget_old_ones();
}

void Sessions::end_all() {
  for (const auto& [id, session] : sessions_) {
    if (session.worker) end(id, Ending::stopped, "its daemon has stopped");
  }
}

void Sessions::end(const SessionId& id, const char* ending, const std::string& why) {
  Session& session = sessions_.at(id);
  if (!session.worker->ending()) {
    session.worker->kill();
    dying_.push_back(std::move(session.worker));
  }
  session.worker = nullptr;
  session.ending = why;
  const NodeManager::Client client = std::exchange(session.record, nullptr)->client;
  node_.remove_client(client);
  usage_.end(client, ending, why);
  ended_.push_back(id);
}

void Sessions::forget_old_ones() {
  constexpr std::size_t remembered = 256;
  for (; ended_.size() > remembered; ended_.pop_front()) sessions_.erase(ended_.front());
}

}  // namespace vcl::daemon
