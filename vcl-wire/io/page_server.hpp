#pragma once

#include <list>

#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/io/poller.hpp"

namespace vcl {

/// Serves one page over HTTP to anybody, one request for each connection. It never blocks. For a
/// poller that one thread serves.
class PageServer {
 public:
  static constexpr std::size_t max_visitors = 32;  ///< beyond this, the oldest is dropped
  static constexpr std::size_t max_request = 8192;

  struct Page {
    std::string path;
    std::string type;
    std::function<std::string()> content;
  };

  /// Throws ConfigError.
  PageServer(Poller& poller, Endpoint address, Page page);
  ~PageServer();

  /// With the port that was really taken.
  [[nodiscard]] const Endpoint& address() const { return address_; }

  /// The answer to what a visitor has sent so far. Empty while its request is not whole.
  static std::string reply_to(std::string_view received, const Page& page);

 private:
  struct Visitor;

  void accept();
  void attend(Visitor& visitor);
  bool read_request(Visitor& visitor) const;

  Poller& poller_;
  Endpoint address_;
  const Page page_;
  const Descriptor socket_;
  Watch arrivals_{poller_, socket_.get(), [this] { accept(); }};
  Timer pause_{poller_, [this] { arrivals_.arm(); }};
  std::list<Visitor> visitors_;  // oldest first
};

}  // namespace vcl
