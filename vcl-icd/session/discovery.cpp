#include "vcl-icd/session/discovery.hpp"

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"
#include "vcl-icd/session/client_cache.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-icd/trace/trace.hpp"
#include "vcl-wire/auth/dial_nodes.hpp"
#include "vcl-wire/config/node_list.hpp"

namespace vcl::icd {
namespace {

Call facts_call(const Key& key) { return short_call({}, key, Role::facts); }

/// The nodes for which a start has lately waited in vain. A record lapses, so that a node which has
/// come back slow is not passed over for good.
class SilentNodes {
 public:
  bool recall(const Endpoint& address) {
    const auto since = text::to_number<std::time_t>(cache_.find(key(address)).value_or(""));
    const std::time_t now = std::time(nullptr);
    if (!since || *since > now || now - *since > lifetime) return false;
    recalled_.insert(key(address));
    return true;
  }

  void note(const NodeReply& reply) const {
    if (reply.dialed.timed_out == recalled_.contains(key(reply.address))) return;
    cache_.store(key(reply.address),
                 reply.dialed.timed_out ? std::to_string(std::time(nullptr)) : "");
  }

 private:
  static constexpr std::time_t lifetime = 300;

  static std::string key(const Endpoint& address) { return "silent " + to_string(address); }

  const FileCache cache_ = answer_cache();
  std::set<std::string> recalled_;
};

std::chrono::steady_clock::time_point listened_at;

/// The announced nodes that prove the key, without their facts. It releases the lock. Listening
/// takes a second or more, and some callers search all the time, so mostly it returns none.
std::vector<NodeReply> listen_again() {
  const auto now = std::chrono::steady_clock::now();
  if (!settings().auto_nodes || now < listened_at + std::chrono::seconds(10)) return {};
  listened_at = now;
  std::vector<NodeReply> heard;
  runtime().unlocked([&] {
    std::ignore = attempt([&] {
      const Call call = short_call({}, load_key_file(settings().key_file), Role::load);
      dial_announced(heard, call, settings().connect_timeout);
    });
  });
  return heard;
}

}  // namespace

bool is_chosen(const Endpoint& address) {
  const std::vector<std::string>& chosen = settings().device_nodes;
  return chosen.empty() || std::ranges::any_of(chosen, [&](const std::string& given) {
           return text::lower(given) == text::lower(to_string(address)) ||
                  text::lower(given) == text::lower(address.host);
         });
}

std::vector<std::unique_ptr<Node>> discover_nodes() {
  Key key;
  try {
    key = load_key_file(settings().key_file);
  } catch (const ConfigError& error) {
    log::error("{}", error.what());
    return {};
  }

  const trace::Wait traced;
  SilentNodes silent;
  // `device_index` counts the devices of all nodes.
  const auto is_needed = [](const Endpoint& address) {
    return is_chosen(address) || !settings().device_index.empty();
  };
  const auto patience_for = [&](const Endpoint& address) {
    if (!is_needed(address)) return Patience::none;
    return silent.recall(address) ? Patience::brief : Patience::full;
  };
  std::vector<NodeReply> replies =
      dial_nodes(settings().nodes, facts_call(key), settings().connect_timeout, patience_for);
  if (settings().auto_nodes) {
    listened_at = std::chrono::steady_clock::now();
    const std::string why_none =
        dial_announced(replies, facts_call(key), settings().connect_timeout);
    if (!why_none.empty()) replies.empty() ? log::error("{}", why_none) : log::info("{}", why_none);
  }
  if (!replies.empty() && std::ranges::none_of(replies, is_needed, &NodeReply::address)) {
    log::warn("the device_nodes setting names none of the {} nodes", replies.size());
  }

  std::vector<std::unique_ptr<Node>> nodes;
  for (std::uint32_t index = 0; index < replies.size(); ++index) {
    NodeReply& reply = replies[index];
    if (!is_needed(reply.address)) continue;
    silent.note(reply);
    if (reply.dialed.error.empty()) {
      nodes.push_back(Node::make(reply.address, index, key, std::move(reply.dialed)));
    } else {
      log::error("node {}: {}", to_string(reply.address), reply.dialed.error);
    }
  }
  return nodes;
}

std::vector<std::unique_ptr<Node>> find_nodes(const std::vector<std::unique_ptr<Node>>& known,
                                              bool finds_lost) {
  const auto works = [&](const auto& same) {
    return std::ranges::any_of(known, [&](const auto& node) {
      return !(finds_lost && node->lost() && !node->has_dismissed) && same(*node);
    });
  };
  std::vector<Endpoint> listed;
  runtime().unlocked([&] { listed = reread_nodes(); });
  std::vector<Endpoint> missing = listed;
  std::erase_if(missing, [&](const Endpoint& address) {
    return works([&](const Node& node) { return node.address == address; });
  });
  for (const NodeReply& heard : listen_again()) {
    const DaemonId daemon = heard.dialed.welcome.daemon();
    if (works([&](const Node& node) { return node.welcome.daemon() == daemon; })) continue;
    missing.push_back(heard.address);
  }
  if (missing.empty()) return {};

  Key key;
  std::vector<NodeReply> replies;
  runtime().unlocked([&] {
    std::ignore = attempt([&] {
      key = load_key_file(settings().key_file);
      replies = dial_nodes(missing, facts_call(key),
                           finds_lost ? settings().connect_timeout : probe_timeout());
    });
  });

  std::uint32_t unused_index = 0;
  for (const auto& node : known) unused_index = std::max(unused_index, node->index + 1);
  std::vector<std::unique_ptr<Node>> found;
  for (NodeReply& reply : replies) {
    // Another thread may have found it meanwhile, or it may be known under another name.
    const auto same = [&](const Node& node) {
      return node.address == reply.address ||
             node.welcome.local_socket == reply.dialed.welcome.local_socket;
    };
    if (!reply.dialed.error.empty() || reply.dialed.welcome.state.stopping || works(same) ||
        std::ranges::any_of(found, [&](const auto& node) { return same(*node); })) {
      continue;
    }

    // It keeps its old index, or takes its place in the list unless another node has that.
    auto index =
        static_cast<std::uint32_t>(std::ranges::find(listed, reply.address) - listed.begin());
    const auto has_index = [&](const auto& node) { return node->index == index; };
    if (std::ranges::any_of(known, has_index) || std::ranges::any_of(found, has_index)) {
      index = unused_index;
    }
    for (const auto& node : known) {
      if (node->address == reply.address) index = node->index;
    }
    unused_index = std::max(unused_index, index + 1);
    found.push_back(Node::make(reply.address, index, key, std::move(reply.dialed)));
  }
  return found;
}

}  // namespace vcl::icd
