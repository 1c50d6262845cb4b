#include "vcl-wire/io/page_server.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "vcl-wire/config/error.hpp"
#include "vcl-wire/config/files.hpp"

namespace vcl {
namespace {

namespace http = boost::beast::http;

/// Sets the port of `address` to the one that was taken.
Descriptor listen_for_pages(Endpoint& address) {
  const auto refuse = [&](const std::string& cause) {
    return ConfigError(fmt::format("cannot listen on {}: {}", to_string(address), cause));
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int unknown =
      ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  if (unknown != 0) throw refuse(::gai_strerror(unknown));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(first, ::freeaddrinfo);

  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  sockaddr_in6 bound{};  // its port is where that of a sockaddr_in is
  socklen_t size = sizeof bound;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      ::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    throw refuse(error_text(errno));
  }
  address.port = ntohs(bound.sin6_port);
  return socket;
}

std::string http_reply(std::string_view status, std::string_view type, std::string_view body,
                       bool with_body = true) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n"
      "Connection: close\r\n\r\n{}",
      status, type, body.size(), with_body ? body : "");
}

}  // namespace

std::string PageServer::reply_to(std::string_view received, const Page& page) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(max_request);
  boost::beast::error_code error;
  parser.put(boost::asio::const_buffer(received.data(), received.size()), error);
  if (error == http::error::need_more && received.size() < max_request) return "";
  if (error) return http_reply("400 Bad Request", "text/plain", error.message() + '\n');

  const auto& request = parser.get();
  const bool get = request.method() == http::verb::get;
  if (!get && request.method() != http::verb::head) {
    return http_reply("405 Method Not Allowed", "text/plain", "only GET and HEAD are served\n");
  }
  const std::string target(request.target());
  if (target.substr(0, target.find('?')) != page.path) {
    return http_reply("404 Not Found", "text/plain", "only " + page.path + " is served\n", get);
  }
  return http_reply("200 OK", page.type, page.content(), get);
}

struct PageServer::Visitor {
  Visitor(PageServer& server, Descriptor accepted)
      : socket(std::move(accepted)),
        watch(server.poller_, socket.get(), [&server, this] { server.attend(*this); }) {}

  const Descriptor socket;
  Watch watch;
  std::string request;
  std::string reply;  // what is left to send
};

PageServer::PageServer(Poller& poller, Endpoint address, Page page)
    : poller_(poller),
      address_(std::move(address)),
      page_(std::move(page)),
      socket_(listen_for_pages(address_)) {
  arrivals_.arm();
}

PageServer::~PageServer() = default;

void PageServer::accept() {
  Descriptor accepted(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!accepted) return pause_.start(std::chrono::milliseconds(50));  // descriptors may be short
  arrivals_.arm();
  if (visitors_.size() == max_visitors) visitors_.pop_front();
  visitors_.emplace_back(*this, std::move(accepted)).watch.arm();
}

/// Returns false if the visitor has gone.
bool PageServer::read_request(Visitor& visitor) const {
  std::array<char, max_request> bytes{};
  const ssize_t size = ::recv(visitor.socket.get(), bytes.data(), bytes.size(), 0);
  if (size <= 0) return size < 0 && errno == EAGAIN;
  visitor.request.append(bytes.data(), static_cast<std::size_t>(size));
  visitor.reply = reply_to(visitor.request, page_);
  return true;
}

void PageServer::attend(Visitor& visitor) {
  if (!visitor.reply.empty() || read_request(visitor)) {
    std::string& reply = visitor.reply;
    if (reply.empty()) return visitor.watch.arm();
    const ssize_t sent = ::send(visitor.socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    if (sent > 0) reply.erase(0, static_cast<std::size_t>(sent));
    if (sent < 0 ? errno == EAGAIN : !reply.empty()) {
      return visitor.watch.arm(Watch::When::writable);
    }
  }
  visitors_.remove_if([&](const Visitor& other) { return &other == &visitor; });
}

}  // namespace vcl
