// The names of daemons' abstract sockets. Transport shm has no cipher, so the caller must know that
// nobody stands between. A name therefore says in which network namespace of which running kernel
// the daemon holds it: anywhere else, any user could take that name and relay the handshake.
#pragma once

#include <string>
#include <string_view>

namespace vcl {

std::string fresh_local_socket();

/// Whether a name that a proven daemon gave leads from this thread to that daemon.
bool is_local_socket_here(std::string_view name);

}  // namespace vcl
