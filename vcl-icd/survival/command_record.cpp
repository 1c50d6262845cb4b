#include "vcl-icd/survival/command_record.hpp"

#include <memory_resource>
#include "vcl-icd/merge/kernel_record.hpp"
#include "vcl-icd/objects/recording.hpp"
#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::survival {
namespace {

using namespace icd;

/// Used under the runtime's lock, and like that never destroyed.
std::pmr::memory_resource& record_pool() {
  static auto* const pool =
      new std::pmr::unsynchronized_pool_resource({.max_blocks_per_chunk = 1024});
  return *pool;
}

std::uint64_t weight_of(const Request& pattern) {
  constexpr std::uint64_t typical_instruction = 512;
  const Overloaded beyond_itself{
      [](const LaunchRequest& each) { return each.arguments.size() * sizeof(ArgumentValue); },
      [](const SequenceRequest& each) {
        return each.recording->instructions().size() * typical_instruction;
      },
      [](const WriteRequest& each) { return each.host_box.size(); },
      [](const auto& /*other*/) { return std::uint64_t{0}; }};
  return sizeof pattern + std::visit(beyond_itself, pattern);
}

bool mentions(const Build& build, std::string_view word) {
  const auto has_word = [&](const std::string& text) {
    return text.find(word) != std::string::npos;
  };
  return has_word(build.content) || has_word(build.options) ||
         std::ranges::any_of(build.headers, has_word, &NamedText::text) ||
         std::ranges::any_of(build.files, has_word, &NamedText::text);
}

// A word too many costs only speed, so the text is not parsed.
Executable::Traits traits_of(const Build& build, const std::string& binary) {
  if (build.input == Build::Input::objects) return {};
  if (build.input != Build::Input::source) {
    // A driver's binary names the functions that it calls, but not its instructions.
    return {build.input == Build::Input::il || binary.find("printf") != std::string::npos, true};
  }
  constexpr std::array racy{"atomic_",   "atom_add", "atom_sub", "atom_inc", "atom_dec",
                            "atom_xchg", "atom_cmp", "atom_min", "atom_max", "atom_and",
                            "atom_or",   "atom_xor", "volatile", "clock",    "asm"};
  return {mentions(build, "printf"),
          std::ranges::any_of(racy, [&](const char* word) { return mentions(build, word); })};
}

void include(Executable::Traits& all, Executable::Traits more) {
  all = {all.prints || more.prints, all.depends_on_timing || more.depends_on_timing};
}

Executable::Traits traits_of(Executable& executable) {
  if (executable.traits) return *executable.traits;
  const auto& [build, given, objects] = *executable.inputs;
  Executable::Traits all = traits_of(given.source ? *given.source : build, given.native);
  for (const auto& object : objects) include(all, traits_of(*object));
  return executable.traits.emplace(all);
}

}  // namespace

void* CommandRecord::operator new(std::size_t size) { return record_pool().allocate(size); }

void CommandRecord::operator delete(void* memory) {
  record_pool().deallocate(memory, sizeof(CommandRecord));
}

void CommandRecord::for_each_access(const VisitAccess& visit) const {
  icd::for_each_access(*pattern_, visit);
}

void CommandRecord::for_each_effect(std::size_t /*stage*/, dataflow::PartList /*parts*/,
                                    const Visit& visit) const {
  using dataflow::Effect;
  if (exact_writes_ && !has_failed) {
    const Footprint& footprint = std::get<LaunchRequest>(*pattern_).footprint;
    for (const auto& each : footprint.accesses)
      visit(footprint.store_of(each), each.box.hull(), Effect::reads);
    for (const auto& each : *exact_writes_)
      visit(footprint.store_of(each), each.box.hull(), Effect::amends);
    return;
  }
  for_each_access([&](Store& store, const Box& box, bool reads, bool writes) {
    reads = reads && !has_failed;
    if (writes) {
      visit(store, box.hull(), reads || !box.contiguous() ? Effect::amends : Effect::replaces);
    } else if (reads) {
      visit(store, box.hull(), Effect::reads);
    }
  });
}

/// The first record to have a pattern answers for it.
std::uint64_t CommandRecord::weight() const {
  const std::size_t writes = exact_writes_ ? exact_writes_->size() : 0;
  return sizeof(*this) + scalars_.size() + (writes * sizeof(Footprint::Access)) +
         (pattern_.use_count() == 1 ? weight_of(*pattern_) : 0);
}

void CommandRecord::narrow(const LaunchRequest& launch) {
  constexpr std::uint64_t large = std::uint64_t{4} << 20;
  const auto writes_much = [](const Footprint::Access& each) {
    return each.writes && each.box.size() >= large;
  };
  if (std::ranges::none_of(launch.footprint.accesses, writes_much)) return;
  Executable& executable = *launch.executable;
  const std::uint32_t kernel = launch.launch.kernel;
  auto writes = merge::exact_writes(launch, executable.trusted_summary(kernel),
                                    executable.kernel(kernel).record_for_journal);
  if (writes) exact_writes_ = std::make_unique<std::vector<Footprint::Access>>(std::move(*writes));
}

Request CommandRecord::request() const {
  Request made = *pattern_;
  auto* launch = std::get_if<LaunchRequest>(&made);
  if (launch == nullptr) return made;
  std::size_t at = 0;
  for (ArgumentValue& argument : launch->arguments) {
    if (auto* value = std::get_if<std::string>(&argument))
      at += scalars_.copy(value->data(), value->size(), at);
  }
  return made;
}

void CommandRecord::become_write(Portion to, const void* memory, const Box& host_box) {
  struct OwningWrite {
    std::vector<std::byte> bytes;
    Request request;
  };
  const auto write = std::make_shared<OwningWrite>(std::vector<std::byte>(host_box.size()));
  copy_box(memory, host_box, write->bytes.data(), host_box.packed());
  write->request = WriteRequest{std::move(to), write->bytes.data(), host_box.packed()};
  pattern_ = {write, &write->request};
}

bool has_pattern(const LaunchRequest& launch, const Request& pattern) {
  const auto& known = std::get<LaunchRequest>(pattern);
  const auto shape = [](const Launch& each) {
    return std::tie(each.kernel, each.dimensions, each.offset, each.global, each.local);
  };
  const auto is_like = [](const ArgumentValue& a, const ArgumentValue& b) {
    const auto* first = std::get_if<std::string>(&a);
    const auto* second = std::get_if<std::string>(&b);
    return first != nullptr && second != nullptr ? first->size() == second->size() : a == b;
  };
  const auto is_same_object = [](const Footprint::Object& a, const Footprint::Object& b) {
    return a.memory->placeholder == b.memory;
  };
  return launch.executable == known.executable && shape(launch.launch) == shape(known.launch) &&
         std::ranges::equal(launch.footprint.objects, known.footprint.objects, is_same_object) &&
         launch.footprint.accesses == known.footprint.accesses &&
         std::ranges::equal(launch.arguments, known.arguments, is_like);
}

std::string scalars_of(const LaunchRequest& launch) {
  std::string all;
  for (const ArgumentValue& argument : launch.arguments) {
    if (const auto* value = std::get_if<std::string>(&argument)) all += *value;
  }
  return all;
}

void copy_box(const void* from, const Box& from_box, std::byte* to, const Box& to_box) {
  auto* source =
      static_cast<std::byte*>(const_cast<void*>(from));  // NOLINT(*-const-cast): only read
  copy_region(std::make_shared<MemoryRegion>(source, from_box, nullptr),
              std::make_shared<MemoryRegion>(to, to_box, nullptr), [](const Outcome&) {});
}

Executable::Traits traits_of(const Request& request) {
  Executable::Traits all;
  if (const auto* launch = std::get_if<LaunchRequest>(&request)) {
    all = traits_of(*launch->executable);
    const auto* summary =
        all.prints ? launch->executable->trusted_summary(launch->launch.kernel) : nullptr;
    // A kernel that prints is pinned.
    if (summary != nullptr && summary->opacity.empty() && summary->pinning.empty())
      all.prints = false;
  } else if (const auto* sequence = std::get_if<SequenceRequest>(&request)) {
    for (const auto& each : sequence->recording->executables()) include(all, traits_of(*each));
  }
  return all;
}

}  // namespace vcl::survival
