#include "mgl/sched/balance.hpp"

#include <algorithm>

namespace MGL::detail {
namespace {

constexpr double decay = 0.95;
constexpr double least_frequency = 0.02;
constexpr std::size_t most_members = 16;

}  // namespace

void Balance::join(const std::shared_ptr<Balance>& balance, const Work& work) {
  work.for_each_divided([&](const Use& use) {
    if (use.storage->balance == balance || use.storage->closed) return;
    use.storage->balance = balance;
    balance->data.push_back({use.storage, static_cast<double>(use.bytes.size())});
    balance->must_review = true;
  });
}

void Balance::note_written(const Work& work) {
  work.for_each_divided([&](const Use& use) {
    if (!use.writes()) return;
    for (Data& each : data) each.written |= each.storage.lock() == use.storage;
  });
}

void Balance::add_member(const DispatchState& dispatch) {
  for (Member& member : members) member.frequency *= decay;
  std::erase_if(members, [](const auto& member) { return member.frequency < least_frequency; });
  auto found = std::ranges::find(members, dispatch.model, &Member::model);
  if (found == members.end()) {
    if (members.size() == most_members) {
      members.erase(std::ranges::min_element(members, {}, &Member::frequency));
    }
    found = members.insert(members.end(), {dispatch.model, 0, 0});
    must_review = true;
  }
  found->items = dispatch.items;
  found->frequency += 1;
}

}  // namespace MGL::detail
