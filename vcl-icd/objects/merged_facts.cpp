#include "vcl-icd/objects/merged_facts.hpp"

#include <CL/cl_ext.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "common/text.hpp"

namespace vcl::icd {
namespace {

/// How a property of the merged device follows from its members'. The default is the first one's.
enum class Rule : std::uint8_t {
  sum,
  least,  // of each number, for a list
  greatest,
  common_bits,
  oldest_version,
  common_words,
  common_entries,
  none,
};

const std::map<Rule, std::vector<cl_device_info>>& rules() {
  static const auto* const all = new std::map<Rule, std::vector<cl_device_info>>{
      {Rule::sum,
       {CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE}},
      {Rule::least,
       {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS,
        CL_DEVICE_MAX_WORK_ITEM_SIZES,
        CL_DEVICE_MAX_WORK_GROUP_SIZE,
        CL_DEVICE_MAX_CLOCK_FREQUENCY,
        CL_DEVICE_MAX_READ_IMAGE_ARGS,
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
        CL_DEVICE_IMAGE2D_MAX_WIDTH,
        CL_DEVICE_IMAGE2D_MAX_HEIGHT,
        CL_DEVICE_IMAGE3D_MAX_WIDTH,
        CL_DEVICE_IMAGE3D_MAX_HEIGHT,
        CL_DEVICE_IMAGE3D_MAX_DEPTH,
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
        CL_DEVICE_MAX_SAMPLERS,
        CL_DEVICE_MAX_PARAMETER_SIZE,
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
        CL_DEVICE_MAX_CONSTANT_ARGS,
        CL_DEVICE_LOCAL_MEM_SIZE,
        CL_DEVICE_PRINTF_BUFFER_SIZE,
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
        CL_DEVICE_MAX_NUM_SUB_GROUPS,
        CL_DEVICE_NUMERIC_VERSION}},
      {Rule::greatest,
       {CL_DEVICE_MEM_BASE_ADDR_ALIGN, CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE,
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT,
        CL_DEVICE_PROFILING_TIMER_RESOLUTION}},
      {Rule::common_bits,
       {CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG,
        CL_DEVICE_HALF_FP_CONFIG, CL_DEVICE_ERROR_CORRECTION_SUPPORT, CL_DEVICE_COMPILER_AVAILABLE,
        CL_DEVICE_LINKER_AVAILABLE, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES,
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT,
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT,
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, CL_DEVICE_SVM_CAPABILITIES}},
      {Rule::oldest_version, {CL_DEVICE_VERSION, CL_DEVICE_OPENCL_C_VERSION, CL_DEVICE_PROFILE}},
      {Rule::common_words,
       {CL_DEVICE_EXTENSIONS, CL_DEVICE_IL_VERSION, CL_DEVICE_BUILT_IN_KERNELS}},
      {Rule::common_entries,
       {CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_ILS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES,
        CL_DEVICE_OPENCL_C_ALL_VERSIONS, CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION}},
      {Rule::none,
       {CL_DEVICE_PARTITION_MAX_SUB_DEVICES, CL_DEVICE_PARTITION_PROPERTIES,
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN}}};
  return *all;
}

std::optional<Rule> rule_for(cl_device_info name) {
  for (const auto& [rule, names] : rules()) {
    if (std::ranges::count(names, name) > 0) return rule;
  }
  return std::nullopt;
}

std::uint64_t number_at(const std::string& bytes, std::size_t offset = 0) {
  std::uint64_t number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number, std::min(offset, bytes.size()));
  return number;
}

void set_number(std::string& bytes, std::uint64_t number, std::size_t offset = 0) {
  std::memcpy(&bytes[offset], &number, std::min(sizeof number, bytes.size() - offset));
}

std::string common_words(const std::string& a, const std::string& b) {
  const std::string_view separators(" ;\0", 3);
  std::vector<std::string_view> words = text::split(a, separators);
  const std::vector<std::string_view> others = text::split(b, separators);
  std::erase_if(words, [&](auto word) { return std::ranges::count(others, word) == 0; });
  return text::join(words, a.find(';') != std::string::npos ? ";" : " ") + '\0';
}

std::string common_entries(const std::string& a, const std::string& b) {
  constexpr std::size_t size = sizeof(cl_name_version);
  const auto entry = [](const std::string& list, std::size_t at) {  // without its name's padding
    return list.substr(at, list.find('\0', at + sizeof(cl_version)) - at);
  };
  std::string both;
  for (std::size_t i = 0; i + size <= a.size(); i += size) {
    for (std::size_t j = 0; j + size <= b.size(); j += size) {
      if (entry(a, i) != entry(b, j)) continue;
      both.append(a, i, size);
      break;
    }
  }
  return both;
}

void join(Rule rule, std::string& all, const std::string& more) {
  switch (rule) {
    case Rule::sum:
      return set_number(all, number_at(all) + number_at(more));
    case Rule::greatest:
      return set_number(all, std::max(number_at(all), number_at(more)));
    case Rule::common_bits:
      return set_number(all, number_at(all) & number_at(more));
    case Rule::least:
      for (std::size_t at = 0; at < all.size(); at += sizeof(std::uint64_t)) {
        set_number(all, std::min(number_at(all, at), number_at(more, at)), at);
      }
      return;
    case Rule::oldest_version:
      return void(all = std::min(all, more));
    case Rule::common_words:
      return void(all = common_words(all, more));
    case Rule::common_entries:
      return void(all = common_entries(all, more));
    case Rule::none:
      return void(all.assign(std::min(all.size(), sizeof(std::uint64_t)), '\0'));
  }
}

DeviceFacts within_limit(DeviceFacts facts, std::uint64_t limit) {
  for (auto& [name, bytes] : facts.properties) {
    if (limit == 0 || (name != CL_DEVICE_GLOBAL_MEM_SIZE && name != CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
      continue;
    }
    set_number(bytes, std::min(number_at(bytes), limit));
  }
  return facts;
}

/// It differs from every member's, since programs keep binaries and tunings by it.
std::string name_of(std::span<const DeviceFacts> members) {
  std::map<std::string, std::size_t> counts;
  for (const DeviceFacts& member : members) ++counts[member.text(CL_DEVICE_NAME)];
  const auto spell = [](const auto& kind) {
    return fmt::format("{} x {}", kind.second, kind.first);
  };
  return "merged: " + text::join(counts, " + ", spell);
}

/// What a program cannot rely on for a right result.
bool is_only_advice(cl_device_info name) {
  return name == CL_DEVICE_MAX_CLOCK_FREQUENCY || name == CL_DEVICE_GLOBAL_MEM_CACHE_SIZE ||
         name == CL_DEVICE_PROFILING_TIMER_RESOLUTION ||
         name == CL_DEVICE_ERROR_CORRECTION_SUPPORT || name == CL_DEVICE_PROFILE ||
         name == CL_DEVICE_MAX_COMPUTE_UNITS;
}

/// As in "3.0", from "OpenCL 3.0 and the vendor's words".
std::string version_number(const std::string& text) {
  return text.substr(std::min(text.find_first_of("0123456789"), text.size()), 3);
}

/// Whether a device with `offered` keeps the promise of `shown`.
bool keeps(Rule rule, const std::string& offered, const std::string& shown) {
  if (rule == Rule::none) return true;
  if (rule == Rule::oldest_version) return version_number(offered) >= version_number(shown);
  // One model's memory differs a little with what its driver keeps.
  if (rule == Rule::sum) return number_at(offered) >= number_at(shown) - (number_at(shown) / 16);
  std::string alone = shown;
  std::string both = shown;
  join(rule, alone, shown);
  join(rule, both, offered);
  return both == alone;
}

std::string_view subject_of(Rule rule) {
  switch (rule) {
    case Rule::sum:
      return "memory";
    case Rule::least:
    case Rule::greatest:
      return "its limits";
    case Rule::oldest_version:
      return "its version of OpenCL";
    default:
      return "its features or extensions";
  }
}

}  // namespace

std::string_view shortfall(const DeviceFacts& candidate, const DeviceFacts& shown,
                           bool counts_memory) {
  for (const cl_device_info name : {CL_DEVICE_ADDRESS_BITS, CL_DEVICE_ENDIAN_LITTLE}) {
    if (candidate.value<cl_uint>(name) != shown.value<cl_uint>(name)) return "its layout of data";
  }
  for (const auto& [name, bytes] : shown.properties) {
    const std::optional<Rule> rule = rule_for(name);
    if (!rule || is_only_advice(name) || (rule == Rule::sum && !counts_memory)) continue;
    const std::string* offered = candidate.find(name);
    if (!keeps(*rule, offered != nullptr ? *offered : "", bytes)) return subject_of(*rule);
  }
  const auto common = merged_facts(std::array{shown, candidate}, 0).image_formats;
  const auto formats = &ImageFormats::formats;
  return std::ranges::equal(common, shown.image_formats, {}, formats, formats) ? ""
                                                                               : "image formats";
}

DeviceFacts merged_facts(std::span<const DeviceFacts> members, std::uint64_t memory_limit) {
  DeviceFacts all = within_limit(members.front(), memory_limit);
  for (const DeviceFacts& each : members.subspan(1)) {
    const DeviceFacts member = within_limit(each, memory_limit);
    std::erase_if(all.properties, [&](auto& property) { return !member.find(property.name); });
    for (auto& [name, bytes] : all.properties) {
      if (const std::optional<Rule> rule = rule_for(name)) join(*rule, bytes, *member.find(name));
    }
    for (ImageFormats& list : all.image_formats) {
      const auto same = std::ranges::find_if(member.image_formats, [&](const ImageFormats& other) {
        return other.access == list.access && other.type == list.type;
      });
      std::erase_if(list.formats, [&](const ImageFormat& format) {
        return same == member.image_formats.end() || std::ranges::count(same->formats, format) == 0;
      });
    }
  }
  for (auto& [name, bytes] : all.properties) {
    if (name == CL_DEVICE_NAME) bytes = name_of(members) + '\0';
  }
  return all;
}

}  // namespace vcl::icd
