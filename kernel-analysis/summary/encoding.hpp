// What travels to and from the analyser, as CBOR.
#pragma once

#include <optional>
#include <string_view>

#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analysis {

std::string encode(const Request& request);
std::string encode(const Analysis& analysis);

/// These give nothing for bytes that are damaged. Every index in a result is within its list.
std::optional<Request> decode_request(std::string_view bytes);
std::optional<Analysis> decode_analysis(std::string_view bytes);

}  // namespace vcl::analysis
