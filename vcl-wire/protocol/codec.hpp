// Values to bytes and back. A type takes part by having `serialize(archive)`, which calls the
// archive with its fields.
//
// Every struct and every alternative of a variant comes after its length. A reader therefore skips
// the fields that it does not know, and leaves those that the writer did not know at their
// defaults. docs/protocol.md has the rules for additions.
#pragma once

#include <string>
#include <string_view>

#include "vcl-wire/protocol/messages.hpp"

namespace vcl {

void append_message(const Message& message, std::string& batch);

/// Takes the first message off `batch`. Throws ProtocolError. No count is believed beyond the bytes
/// that are left, so memory grows only with the input.
Message take_message(std::string_view& batch);

/// For the values that travel alone. codec.cpp lists the types.
template <class T>
std::string encode(const T& value);

/// Throws ProtocolError.
template <class T>
T decode(std::string_view bytes);

}  // namespace vcl
