#pragma once

#include <list>

#include "vcl-wire/io/poller.hpp"

namespace vcl {

/// Serves one page over HTTP to anybody, one request for each connection. It never blocks. For a
/// poller that one thread serves.
class PageServer {
 public:
  static constexpr std::size_t max_connections = 32;  ///< beyond this, the oldest is dropped
  static constexpr std::size_t max_request = 8192;

  struct Page {
    std::string path;
    std::string type;
    std::function<std::string()> content;
  };

  PageServer(Poller& poller, Page page) : poller_(poller), page_(std::move(page)) {}

  void add(Descriptor socket);

  /// The answer to what a caller has sent so far. Empty while its request is incomplete.
  static std::string reply_to(std::string_view received, const Page& page);

 private:
  struct Connection {
    Descriptor socket;
    std::optional<Watch> watch;
    std::string request;
    std::string reply;  // what is left to send
  };

  void serve(Connection& connection);
  bool read_request(Connection& connection) const;

  Poller& poller_;
  const Page page_;
  std::list<Connection> connections_;  // oldest first
};

}  // namespace vcl
