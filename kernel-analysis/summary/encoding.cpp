#include "kernel-analysis/summary/encoding.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace vcl::analysis {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, op, bits, operands, index, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loop, depth, conditions, has_other_conditions, instructions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Access, parameter, effect, guard, address, size, granule,
                                   is_certain, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, may_be_written)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSummary, name, parameters, opacity, pinning, nodes, loops,
                                   accesses, instructions, sees_groups, grid_queries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Analysis, failure, kernels, assumptions, source_for_parts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request::File, name, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, source, options, files, folder, checks_bounds,
                                   address_bits, opencl_version, extensions)

namespace {

std::string to_bytes(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

template <class T>
std::optional<T> from_bytes(std::string_view bytes) {
  try {
    return nlohmann::json::from_cbor(bytes).get<T>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string encode(const Request& request) { return to_bytes(request); }
std::string encode(const Analysis& analysis) { return to_bytes(analysis); }

std::optional<Request> decode_request(std::string_view bytes) { return from_bytes<Request>(bytes); }

std::optional<Analysis> decode_analysis(std::string_view bytes) {
  std::optional<Analysis> analysis = from_bytes<Analysis>(bytes);
  return analysis && std::ranges::all_of(analysis->kernels, is_well_formed) ? analysis
                                                                            : std::nullopt;
}

}  // namespace vcl::analysis
