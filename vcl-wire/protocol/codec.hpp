// Messages to bytes and back, through Boost.Serialization's binary archives. A type takes part by
// having `serialize(archive)`, which calls the archive with its fields.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "vcl-wire/protocol/messages.hpp"

namespace vcl {

/// Keeps one archive for its whole life, since making one costs more than ten messages do.
class Encoder {
 public:
  Encoder();
  ~Encoder();

  void append(const Message& message, std::string& batch);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class Decoder {
 public:
  Decoder();
  ~Decoder();

  /// Takes the first message off `batch`. Throws ProtocolError. No count is believed beyond the
  /// bytes that are left, so memory grows only with the input.
  Message take(std::string_view& batch);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For the values that travel alone. codec.cpp lists the types.
template <class T>
std::string encode(const T& value);

template <class T>
T decode(std::string_view bytes);

}  // namespace vcl
