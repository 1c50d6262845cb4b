#include "vcl-icd/survival/command_record.hpp"

#include "vcl-icd/objects/recording.hpp"
#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::survival {
namespace {

using namespace icd;

void visit_accesses(const Request& request, const auto& visit) {
  const auto visit_all = [&](const Footprint& footprint) {
    for (const Footprint::Access& access : footprint.accesses) {
      visit(footprint.store_of(access), access.box, access.reads, access.writes);
    }
  };
  const auto visit_one = [&](const Portion& portion, bool writes) {
    visit(portion.memory->store(), portion.box, !writes, writes);
  };
  std::visit(
      Overloaded{[&](const LaunchRequest& each) { visit_all(each.footprint); },
                 [&](const DriverRequest& each) { visit_all(each.footprint); },
                 [&](const SequenceRequest& each) { visit_all(each.recording->footprint()); },
                 [&](const CopyRequest& each) {
                   visit_one(each.from, false);
                   visit_one(each.to, true);
                 },
                 [&](const ReadRequest& each) { visit_one(each.from, false); },
                 [&](const WriteRequest& each) { visit_one(each.to, true); },
                 [](const auto& /*other*/) {}},
      request);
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

void CommandRecord::for_each_access(const VisitAccess& visit) const {
  visit_accesses(request, visit);
}

void CommandRecord::for_each_effect(std::size_t /*stage*/, dataflow::PartList /*parts*/,
                                    const Visit& visit) const {
  using dataflow::Effect;
  visit_accesses(request, [&](Store& store, const Box& box, bool reads, bool writes) {
    reads = reads && !has_failed;
    if (writes) {
      visit(store, box.hull(), reads || !box.contiguous() ? Effect::amends : Effect::replaces);
    } else if (reads) {
      visit(store, box.hull(), Effect::reads);
    }
  });
}

std::uint64_t CommandRecord::weight() const {
  constexpr std::uint64_t typical_instruction = 512;
  std::uint64_t bytes = sizeof(*this) + (written_ ? written_->size() : 0);
  if (const auto* launch = std::get_if<LaunchRequest>(&request)) {
    for (const ArgumentValue& argument : launch->arguments) {
      const auto* value = std::get_if<std::string>(&argument);
      bytes += sizeof argument + (value != nullptr ? value->size() : 0);
    }
  } else if (const auto* sequence = std::get_if<SequenceRequest>(&request)) {
    bytes += typical_instruction * sequence->recording->instructions().size();
  }
  return bytes;
}

void CommandRecord::become_write(Portion to, const void* memory, const Box& host_box) {
  written_ = Store::snapshot({0, host_box.size()});
  copy_box(memory, host_box, written_->host_memory(), host_box.packed());
  request = WriteRequest{std::move(to), written_->host_memory(), host_box.packed()};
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
