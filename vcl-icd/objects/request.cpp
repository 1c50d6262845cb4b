#include "vcl-icd/objects/request.hpp"

#include "vcl-icd/objects/recording.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::icd {

void for_each_access(const Request& request, const VisitAccess& visit) {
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

}  // namespace vcl::icd
