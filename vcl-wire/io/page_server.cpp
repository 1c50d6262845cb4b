#include "vcl-wire/io/page_server.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace vcl {
namespace {

namespace http = boost::beast::http;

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

void PageServer::add(Descriptor socket) {
  if (connections_.size() == max_connections) connections_.pop_front();
  Connection& added = connections_.emplace_back();
  added.socket = std::move(socket);
  added.watch.emplace(poller_, added.socket.get(), [this, &added] { serve(added); }).arm();
}

/// Returns false if the caller has gone.
bool PageServer::read_request(Connection& connection) const {
  std::array<char, max_request> bytes{};
  const ssize_t size = ::recv(connection.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size <= 0) return size < 0 && errno == EAGAIN;
  connection.request.append(bytes.data(), static_cast<std::size_t>(size));
  connection.reply = reply_to(connection.request, page_);
  return true;
}

void PageServer::serve(Connection& connection) {
  if (!connection.reply.empty() || read_request(connection)) {
    std::string& reply = connection.reply;
    if (reply.empty()) return connection.watch->arm();
    const ssize_t sent =
        ::send(connection.socket.get(), reply.data(), reply.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) reply.erase(0, static_cast<std::size_t>(sent));
    if (sent < 0 ? errno == EAGAIN : !reply.empty()) {
      return connection.watch->arm(Watch::When::writable);
    }
  }
  connections_.remove_if([&](const Connection& other) { return &other == &connection; });
}

}  // namespace vcl
