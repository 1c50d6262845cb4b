// HTTP requests for the metrics page, which anybody may send.
#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/io/page_server.hpp"

namespace vcl::fuzz {

std::vector<std::string> seeds() {
  return {"GET /metrics?x=1 HTTP/1.1\r\nHost: node\r\nAccept: a,\r\n b\r\n\r\n",
          "HEAD / HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n",
          "POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"};
}

void test(std::string_view input) {
  const PageServer::Page page{"/metrics", "text/plain", [] { return std::string("figures"); }};
  const std::string reply = PageServer::reply_to(input, page);
  expect(reply.empty() || reply.starts_with("HTTP/1.1 "), "a reply is HTTP");
  expect(!reply.ends_with("figures") || input.starts_with("GET /metrics"),
         "only a request for the page gets it");

  const std::string flood = std::string(input) + std::string(PageServer::max_request, 'a');
  expect(!PageServer::reply_to(flood, page).empty(), "a request past the limit is answered");
}

}  // namespace vcl::fuzz
