#include "vcl-wire/auth/dial_nodes.hpp"

#include <fmt/core.h>

#include <future>
#include <set>

#include "vcl-wire/auth/dns_sd.hpp"
#include "vcl-wire/config/addresses.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl {
namespace {

using AddressList = std::vector<std::string>;

/// The name service cannot be abandoned, so each name gets a thread.
std::future<AddressList> look_up_addresses(const std::string& host) {
  const bool numeric = is_numeric_address(host);
  std::packaged_task<AddressList()> task(
      [=] { return numeric ? AddressList{host} : addresses_of(host); });
  auto found = task.get_future();
  if (numeric) {
    task();
  } else {
    start_thread("vcl-resolve", std::move(task));
  }
  return found;
}

struct Candidate {
  NodeReply answer;
  bool pooled = false;  ///< it is one of the several addresses of a name
};

std::vector<Candidate> candidates_for(std::span<const Endpoint> nodes,
                                      std::chrono::milliseconds deadline) {
  const auto end = std::chrono::steady_clock::now() + deadline;
  std::vector<std::future<AddressList>> lookups;
  lookups.reserve(nodes.size());
  for (const Endpoint& node : nodes) lookups.push_back(look_up_addresses(node.host));

  std::vector<Candidate> candidates;
  auto lookup = lookups.begin();
  for (const Endpoint& node : nodes) {
    auto& found = *lookup++;
    if (found.wait_until(end) != std::future_status::ready) {
      candidates.push_back({{node}});
      candidates.back().answer.dialed.error = fmt::format(
          "its name was not resolved within {} s", static_cast<double>(deadline.count()) / 1e3);
    } else if (const AddressList addresses = found.get(); addresses.size() < 2) {
      candidates.push_back({{node}});
    } else {
      for (const std::string& address : addresses) {
        candidates.push_back({{{address, node.port}}, true});
      }
    }
  }
  return candidates;
}

}  // namespace

std::vector<NodeReply> dial_nodes(std::span<const Endpoint> nodes, const Call& model,
                                  std::chrono::milliseconds deadline,
                                  const std::function<Patience(const Endpoint&)>& patience_for) {
  std::vector<Candidate> candidates = candidates_for(nodes, deadline);
  std::vector<Call> calls;
  std::vector<Dialed*> results;
  for (Candidate& candidate : candidates) {
    if (!candidate.answer.dialed.error.empty()) continue;
    calls.push_back(model);
    calls.back().ticket.address = candidate.answer.address;
    if (patience_for) calls.back().patience = patience_for(candidate.answer.address);
    results.push_back(&candidate.answer.dialed);
  }
  auto result = results.begin();
  for (Dialed& dialed : dial(calls, deadline)) **result++ = std::move(dialed);

  // A daemon draws its local socket's name at random, so that tells daemons apart.
  std::set<std::string> daemons;
  for (const auto& [answer, pooled] : candidates) {
    if (!pooled) daemons.insert(answer.dialed.welcome.local_socket);
  }
  std::vector<NodeReply> answers;
  for (auto& [answer, pooled] : candidates) {
    const bool alias = pooled && answer.dialed.error.empty() &&
                       !daemons.insert(answer.dialed.welcome.local_socket).second;
    if (!alias) answers.push_back(std::move(answer));
  }
  return answers;
}

std::string dial_announced(std::vector<NodeReply>& replies, const Call& model,
                           std::chrono::milliseconds deadline) {
  std::vector<Endpoint> addresses;
  try {
    addresses = announced_addresses(deadline);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  std::set<std::string> daemons;
  for (const NodeReply& reply : replies) daemons.insert(reply.dialed.welcome.local_socket);

  std::string why_none = "no node announces itself; see vcld --announce";
  bool has_found = false;
  for (NodeReply& reply : dial_nodes(addresses, model, deadline)) {
    const Dialed& dialed = reply.dialed;
    if (dialed.error.empty()) {
      has_found = true;
      if (daemons.insert(dialed.welcome.local_socket).second) replies.push_back(std::move(reply));
      continue;
    }
    const std::string cause = fmt::format("{}: {}", to_string(reply.address), dialed.error);
    log::info("left out the announced node {}", cause);
    why_none = "no announced node can be used; the last is " + cause;
  }
  return has_found ? "" : why_none;
}

}  // namespace vcl
