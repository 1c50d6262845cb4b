// All that a proven end can send: frames through a real channel, messages into the decoder and the
// quota, and stream frames, compressed or not, into real streams. The first two bytes say how the
// rest arrives.
#include <sys/eventfd.h>

#include <algorithm>

#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/flow/channel.hpp"
#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/mailbox.hpp"
#include "vcl-wire/flow/outbox.hpp"
#include "vcl-wire/protocol/quota.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::fuzz {
namespace {

constexpr SiteId here{1};
constexpr std::size_t short_size = 100;
constexpr std::size_t long_size = inline_limit + 1;

/// Gives `input` in pieces and then hangs up. Its descriptor is always ready.
class Script final : public Transport {
 public:
  Script(std::string_view input, std::size_t piece)
      : Transport(Descriptor(::eventfd(1, EFD_CLOEXEC))), input_(input), piece_(piece) {}

  Read read(std::span<const iovec> parts) override {
    if (input_.empty()) throw Disconnected("the input has ended", true);
    std::size_t size = 0;
    for (const iovec& part : parts) {
      if (part.iov_len == 0) continue;
      size += input_.copy(static_cast<char*>(part.iov_base), std::min(part.iov_len, piece_ - size),
                          size);
    }
    input_.remove_prefix(size);
    return {size, false};
  }

  Written write(std::span<const iovec> parts) override {
    std::size_t size = 0;
    for (const iovec& part : parts) size += part.iov_len;
    return {size, false};
  }

 private:
  std::string_view input_;
  std::size_t piece_;
};

/// Has streams 1 to 4 on their way in, the last of them not yet opened, and 1 on its way out.
/// Member 0 of group 1 is here, and sends back what it gets from member 1.
class Site final : Channel::Handler, FrameSink {
 public:
  Site() {
    open(OpId{1}, Box::linear(0, short_size));
    open(OpId{2}, Box{0, 5, 4, 5, 7, 30});
    open(OpId{3}, Box::linear(0, long_size));
    inbox_.expect(OpId{4}, SiteId::client, short_size);
    outbox_.send(SiteId::client, OpId{1}, region(Box::linear(0, long_size)), once());
    echo();
  }

  /// Returns whether the connection may be mended.
  bool hear(std::string_view input, std::size_t piece) {
    static Poller poller;
    if (!channel_) channel_ = std::make_shared<Channel>(poller, static_cast<Handler&>(*this));
    for (Frame& frame : std::exchange(unsent_, {})) channel_->post(std::move(frame));
    channel_->attach(std::make_unique<Script>(input, piece));
    while (!drop_) {
      const auto handler = poller.next(false);
      expect(handler != nullptr, "a channel goes on reading");
      (*handler)();
    }
    return std::exchange(drop_, std::nullopt) != Drop::violation;
  }

  void expect_every_stream_to_end() {
    channel_->close();
    inbox_.open(OpId{4}, region(Box::linear(0, short_size)), once());
    inbox_.lose(SiteId::client);
    outbox_.lose(SiteId::client);
    expect(running_ == 0, "each stream ends once");
  }

 private:
  /// Of the exact size, so that the sanitizer sees a byte too many.
  static std::shared_ptr<Region> region(const Box& box) {
    const auto memory = std::make_shared<std::vector<std::byte>>(box.end());
    return std::make_shared<MemoryRegion>(memory->data(), box, memory);
  }

  void echo() {
    std::ignore = attempt([this] {
      while (!mailbox_.take(1, short_size, [this] { echo(); }).empty()) {
        if (mailbox_.reserve(1, short_size)) mailbox_.send(1, Payload::allocate(short_size));
      }
    });
  }

  Ended once() {
    ++running_;
    return [this](const Outcome& /*outcome*/) { --running_; };
  }

  void open(OpId stream, const Box& box) {
    inbox_.expect(stream, SiteId::client, box.size());
    inbox_.open(stream, region(box), once());
  }

  void on_message(Message&& message) override {
    const std::string once = encode(message);
    expect(encode(decode<Message>(once)) == once, "a message is written as it is read");
    quota_.admit(message);
  }

  Payload receive_buffer(const FrameHeader& header) override {
    return header.is_mail() ? Payload::allocate(header.size) : inbox_.receive_buffer(header);
  }

  void on_stream_frame(Frame&& frame) override {
    mailboxes_.probe();
    if (frame.header.is_mail()) return mailboxes_.accept(std::move(frame));
    if (!outbox_.accept(frame.header)) inbox_.accept(std::move(frame));
  }

  void on_drop(Drop kind, const std::string& /*cause*/) override { drop_ = kind; }
  void send(Frame frame) override { unsent_.push_back(std::move(frame)); }

  std::vector<Frame> unsent_;
  int running_ = 0;
  std::optional<Drop> drop_;
  Quota quota_{{.objects = 4, .device_memory = 1000}};
  Inbox inbox_{here, *this};
  Outbox outbox_{here, *this};
  Mailboxes mailboxes_{here, *this};
  Mailbox mailbox_{mailboxes_, {.membership = Membership{GroupId{1}, 0, {{1, SiteId{2}}}}}};
  std::shared_ptr<Channel> channel_;
};

std::string frame(FrameHeader header, const std::string& payload = {}) {
  header.size = static_cast<std::uint32_t>(payload.size());
  return std::string(bytes_of(header).substr(0, header.length())) + payload;
}

std::string stream_frame(FrameKind kind, std::uint64_t stream, std::uint64_t position,
                         std::size_t size) {
  return frame({.kind = kind, .to = here, .stream = OpId{stream}, .position = position},
               std::string(size, 'x'));
}

std::string mail(FrameKind kind, std::uint64_t position, std::size_t size = 0, bool last = false) {
  constexpr std::uint64_t base = Membership::max_members;
  return frame({.kind = kind,
                .ends_message = last,
                .to = here,
                .stream = OpId{(base + 1) * base},
                .position = position},
               std::string(size, '\0'));
}

std::string packed_chunk(std::uint64_t stream, std::uint64_t position, std::size_t size) {
  const Payload compressed = compress(std::vector<std::byte>(size)).value();
  return frame({.kind = FrameKind::chunk,
                .compressed = 1,
                .to = here,
                .stream = OpId{stream},
                .position = position},
               {reinterpret_cast<const char*>(compressed.bytes.data()), compressed.bytes.size()});
}

std::string batch(const Message& message) {
  return frame({.kind = FrameKind::batch}, encode(message));
}

template <class Variant, std::size_t... Index>
std::vector<Variant> one_of_each(std::index_sequence<Index...> /*indices*/) {
  return {Variant(std::in_place_index<Index>)...};
}

template <class Variant>
std::vector<Variant> one_of_each() {
  return one_of_each<Variant>(std::make_index_sequence<std::variant_size_v<Variant>>());
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      frame({.kind = FrameKind::ping, .received = 1}) + frame({.received = 2}),
      stream_frame(FrameKind::whole, 1, 0, short_size) +
          stream_frame(FrameKind::whole, 4, 0, short_size),
      stream_frame(FrameKind::chunk, 2, 0, 33) + stream_frame(FrameKind::chunk, 2, 33, 67),
      stream_frame(FrameKind::chunk, 3, 0, 64) + stream_frame(FrameKind::abort, 3, 0, 0),
      packed_chunk(2, 0, 40) + packed_chunk(2, 40, 60) + packed_chunk(4, 0, short_size),
      packed_chunk(3, 0, long_size - 64) + packed_chunk(3, long_size - 64, 64),
      stream_frame(FrameKind::credit, 1, 0, 0) + stream_frame(FrameKind::credit, 1, long_size, 0),
      mail(FrameKind::piece, 1, 60, true) + mail(FrameKind::piece, 0, 40) +
          mail(FrameKind::close, 2),
      mail(FrameKind::receipt, 356) + mail(FrameKind::probe, 0, 48),
      batch(CreateStorage{StorageId{1}, {}, 600}) + batch(Release{StorageId{1}}),
      batch(Question{{}, Build{.content = "kernel", .files = {{"a/b.h", "text"}}}}),
      batch(Question{{}, Partition{{}, {1, 2}, DeviceId{2}}})};
  for (const Message& message : one_of_each<Message>()) all.push_back(batch(message));
  for (const Action& action : one_of_each<Action>()) {
    all.push_back(batch(Operation{.needs = {OpId{1}}, .action = action}));
  }
  for (std::string& seed : all) seed.insert(0, "\x07\xff");
  return all;
}

void test(std::string_view input) {
  if (input.size() < 2) return;
  const std::size_t piece = 1 + 8 * static_cast<std::uint8_t>(input[0]);
  const std::size_t cut = 4 * static_cast<std::uint8_t>(input[1]);
  input.remove_prefix(2);
  Site site;
  if (site.hear(input.substr(0, cut), piece) && cut < input.size()) {
    site.hear(input.substr(cut), piece);
  }
  site.expect_every_stream_to_end();
}

}  // namespace vcl::fuzz
