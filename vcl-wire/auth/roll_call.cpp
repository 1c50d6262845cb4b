#include "vcl-wire/auth/roll_call.hpp"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <memory>
#include <set>

#include "vcl-wire/io/thread.hpp"

namespace vcl {
namespace {

using AddressList = std::vector<std::string>;

/// In numeric order, since name servers shuffle them. Empty if there are none.
AddressList addresses_of(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, &::freeaddrinfo);

  // Debian gives a host's own name a loopback address too, which is no further node.
  enum Kind : std::uint8_t { ipv4, ipv6, loopback };
  std::map<Kind, std::map<std::string, std::string>> by_kind;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> digits{};
    ::getnameinfo(entry->ai_addr, entry->ai_addrlen, digits.data(), digits.size(), nullptr, 0,
                  NI_NUMERICHOST);
    const std::string address = digits.data();
    const Kind kind = address.starts_with("127.")   ? loopback
                      : entry->ai_family == AF_INET ? ipv4
                                                    : ipv6;
    const std::string bytes(reinterpret_cast<const char*>(entry->ai_addr), entry->ai_addrlen);
    if (address != "::1" || found->ai_next == nullptr) by_kind[kind].emplace(bytes, address);
  }
  AddressList addresses;
  if (by_kind.empty()) return addresses;
  for (const auto& entry : by_kind.begin()->second) addresses.push_back(entry.second);
  return addresses;
}

/// The name service cannot be abandoned, so each name gets a thread.
std::future<AddressList> look_up_addresses(const std::string& host) {
  const bool numeric = !addresses_of(host, AI_NUMERICHOST).empty();
  std::packaged_task<AddressList()> task(
      [=] { return numeric ? AddressList{host} : addresses_of(host, 0); });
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

std::vector<NodeReply> roll_call(std::span<const Endpoint> nodes, const Call& model,
                                 std::chrono::milliseconds deadline) {
  std::vector<Candidate> candidates = candidates_for(nodes, deadline);
  std::vector<Call> calls;
  std::vector<Dialed*> results;
  for (Candidate& candidate : candidates) {
    if (!candidate.answer.dialed.error.empty()) continue;
    calls.push_back(model);
    calls.back().ticket.address = candidate.answer.address;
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

}  // namespace vcl
