// Finding out which nodes there are. Each function calls all its nodes at once.
#pragma once

#include "vcl-icd/session/node.hpp"

namespace vcl::icd {

/// Whether the `device_nodes` setting lets the devices of the node at `address` be shown.
bool is_chosen(const Endpoint& address);

/// The configured nodes that answer, with a line in the log for each that fails. It does not call
/// those that `device_nodes` leaves out, and waits only briefly for one that was silent lately.
std::vector<std::unique_ptr<Node>> discover_nodes();

/// Reads the node list again, and returns the nodes that answer and are not among the `known`. With
/// `finds_lost`, known ones that are lost do not count. It releases the lock, and logs nothing.
std::vector<std::unique_ptr<Node>> find_nodes(const std::vector<std::unique_ptr<Node>>& known,
                                              bool finds_lost);

}  // namespace vcl::icd
