// What each end of a handshake reads, and the two ways in which a key comes. The first byte
// chooses.
#include "vcl-wire/auth/handshake.hpp"

#include "common/descriptor.hpp"
#include "common/error.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/config/handover.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/orders.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::fuzz {
namespace {

enum Part : char {
  proof,
  verdict,
  welcome,
  admission,
  an_order,
  receipt,
  handover,
  key_file,
  parts
};

const Key key{{1, 2, 3}};
const Challenge challenge{Preamble::ours(), {4, 5, 6}};

/// A corpus outlives its run, so the honest caller's nonce cannot be a fresh one. This proof is
/// therefore not valid, and no input at all may be.
const Proof unsigned_proof{Preamble::ours(), Role::open, TransportChoice::tls};
const Transcript transcript(key, challenge, unsigned_proof);

Welcome sample_welcome() {
  Welcome sample;
  sample.devices = {{{{CL_DEVICE_NAME, "cpu"}, {CL_DEVICE_MAX_WORK_ITEM_SIZES, std::string(24, 1)}},
                     {{CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, {{CL_RGBA, CL_FLOAT}}}}}};
  sample.local_socket = "vcld-0";
  sample.peer_address = Endpoint{"node", 1};
  return sample;
}

template <class Fixed>
Fixed take(std::string_view& input) {
  Fixed value{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

void read_proof(std::string_view input) {
  const auto sent = take<Proof>(input);
  sent.preamble.check();
  expect(bytes_of(sent.preamble) == bytes_of(Preamble::ours()), "only our preamble passes");
  expect(!Transcript(key, challenge, sent).caller_is_proven(), "no proof is made without the key");
}

void read_verdict(std::string_view input) {
  const auto sent = take<Verdict>(input);
  transcript.check(sent);
  const std::string_view body = input.substr(0, sent.size);
  const std::string plain = transcript.unseal(Sealed::welcome, body);
  expect(plain == encode(sample_welcome()) &&
             std::string(bytes_of(sent)).append(body) == transcript.reply(plain),
         "only the listener's own verdict passes");
}

/// Fields that are unknown or missing make the input differ from what is written again.
template <class T>
T read_stably(std::string_view input) {
  T value = decode<T>(input);
  expect(encode(decode<T>(encode(value))) == encode(value), "a value is written as it is read");
  return value;
}

void read_welcome(std::string_view input) {
  const auto sent = read_stably<Welcome>(input);
  for (const DeviceFacts& device : sent.devices) {
    for (const DeviceProperty& property : device.properties) {
      const std::size_t size = device.find(property.name)->size();
      expect(device.list<std::uint64_t>(property.name).size() == size / 8 &&
                 device.text(property.name).size() <= size,
             "a property holds no more than was sent");
    }
  }
}

void read_handover(std::string_view input) {
  const std::optional<Handover> read = parse_handover(input);
  expect(!read || parse_handover(handover_bytes(*read)) == read, "a handover reads back");
}

void read_key_file(std::string_view input) {
  const Key read = load_key_file(file_with(input));
  expect(load_key_file(file_with(key_file_text(read))) == read, "a key is written as it is read");
}

}  // namespace

std::vector<std::string> seeds() {
  const auto seed = [](Part part, std::string_view bytes) {
    return static_cast<char>(part) + std::string(bytes);
  };
  const std::string body = encode(sample_welcome());
  return {seed(proof, bytes_of(unsigned_proof)),
          seed(verdict, transcript.reply(body)),
          seed(welcome, body),
          seed(admission, encode(Admission{{}, key, key, "alice"})),
          seed(an_order, encode(Order(order::Kill{1, "why"}))),
          seed(receipt, encode(Receipt{.usage = {.sessions = {{.devices = {{}}}}}})),
          seed(handover, handover_bytes({key, 7433, 30, true, {{"NAME", "value"}}})),
          seed(key_file, "\uFEFF" + key_file_text(key) + "\r\n")};
}

void test(std::string_view input) try {
  switch (take<std::uint8_t>(input) % parts) {
    case proof:
      return read_proof(input);
    case verdict:
      return read_verdict(input);
    case welcome:
      return read_welcome(input);
    case admission:
      return void(read_stably<Admission>(input));
    case an_order:
      return void(read_stably<Order>(input));
    case receipt:
      return void(read_stably<Receipt>(input));
    case handover:
      return read_handover(input);
    default:
      return read_key_file(input);
  }
} catch (const HandshakeError& error) {
  expect_cause(error);
} catch (const ProtocolError& error) {
  expect_cause(error);
} catch (const ConfigError& error) {
  expect_cause(error);
}

}  // namespace vcl::fuzz
