// Calling every node of a node list, where one name may stand for several nodes.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "vcl-wire/auth/dial.hpp"

namespace vcl {

struct NodeReply {
  Endpoint address;  ///< as listed, or one of the addresses of a name that stands for several nodes
  Dialed dialed;
};

/// Makes a call like `model`, which must open no session, to each of `nodes` at once, and returns
/// the answers in their order.
///
/// A name with several IPv4 addresses, or with several IPv6 addresses and no other, is called at
/// each. Addresses that reach a daemon which has answered already are left out, so a host with two
/// networks is one node. Looking the names up and calling them each take `deadline` at most.
/// `patience_for`, if it is given, says how long each address is worth waiting for.
std::vector<NodeReply> dial_nodes(
    std::span<const Endpoint> nodes, const Call& model, std::chrono::milliseconds deadline,
    const std::function<Patience(const Endpoint&)>& patience_for = {});

/// Adds an answer for each node that announces itself, proves the model's key, and is not among
/// `replies` yet. Listening and calling each take `deadline` at most. Returns why it has found
/// none, or an empty string.
std::string dial_announced(std::vector<NodeReply>& replies, const Call& model,
                           std::chrono::milliseconds deadline);

}  // namespace vcl
