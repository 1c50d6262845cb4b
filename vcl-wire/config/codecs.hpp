// The kinds of value that settings have. A codec reads one from text, throwing ConfigError with
// the cause; shows one as text that it would read back; and describes its syntax.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/error.hpp"
#include "common/text.hpp"

namespace vcl::codec {

struct Flag {
  static bool read(std::string_view text);
  static std::string show(bool value) { return value ? "true" : "false"; }
  static std::string syntax() { return "true or false"; }
};

struct Count {
  static std::uint32_t read(std::string_view text);
  static std::string show(std::uint32_t value) { return std::to_string(value); }
  static std::string syntax() { return "number"; }
};

struct Weight : Count {
  static std::uint32_t read(std::string_view text);
  static std::string syntax() { return "number from 1 to 1000"; }
};

struct Bytes {
  static std::uint64_t read(std::string_view text);
  static std::string show(std::uint64_t value);
  static std::string syntax() { return "size"; }
};

struct Duration {
  static std::chrono::milliseconds read(std::string_view text);
  static std::string show(std::chrono::milliseconds value);
  static std::string syntax() { return "time"; }
};

struct Text {
  static std::string read(std::string_view text) { return std::string(text); }
  static std::string show(const std::string& value) { return value; }
  static std::string syntax() { return "text"; }
};

/// Reads as an absolute path: "~/" is the user's home, and a relative path starts at `folder`.
struct Path : Text {
  static std::string read(std::string_view text, const std::string& folder);
  static std::string syntax() { return "path"; }
};

/// The place of `text` among `names`, in any case.
std::size_t choose(std::string_view text, const std::vector<std::string>& names);
std::string alternatives(const std::vector<std::string>& names);

template <class Enum>
class Choice {
 public:
  Choice(std::initializer_list<std::pair<const char*, Enum>> options) {
    for (const auto& [name, value] : options) {
      names_.emplace_back(name);
      values_.push_back(value);
    }
  }

  Enum read(std::string_view text) const { return values_[choose(text, names_)]; }
  std::string syntax() const { return alternatives(names_); }
  std::string show(Enum value) const {
    return names_.at(std::ranges::find(values_, value) - values_.begin());
  }

 private:
  std::vector<std::string> names_;
  std::vector<Enum> values_;
};

}  // namespace vcl::codec
