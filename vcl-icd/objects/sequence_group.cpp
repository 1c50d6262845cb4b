#include "vcl-icd/objects/sequence_group.hpp"

#include <fmt/core.h>

#include <deque>

#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/objects/recording.hpp"
#include "vcl-icd/objects/submission.hpp"

namespace vcl::icd {
namespace {

/// A node knows only of its own members, so the client tells all of them when one has failed.
Job make_canceller(GroupId group, std::set<SiteId> sites) {
  return [group, untold = std::make_shared<std::set<SiteId>>(std::move(sites))] {
    for (const SiteId site : std::exchange(*untold, {})) {
      runtime().link(site).post(CancelGroup{group});
    }
    runtime().flush_soon();
  };
}

}  // namespace

SequenceGroup::SequenceGroup(std::vector<Member> members)
    : members_(std::move(members)), peers_(members_.size()) {
  check_devices();
  find_peers();
  check_memory();
}

void SequenceGroup::check_devices() const {
  const Context& context = members_.front().queue->context();
  std::set<const PhysicalDevice*> devices;
  for (const Member& member : members_) {
    require(&member.queue->context() == &context, CL_INVALID_CONTEXT);
    if (member.queue->device().is_merged()) {
      throw ClError(CL_INVALID_OPERATION, "the merged device cannot run a group of sequences");
    }
    if (!devices.insert(&member.queue->physical()).second) {
      throw ClError(CL_INVALID_DEVICE, "two sequences of a group are on one device");
    }
  }
  if (context.can_move() || context.guardian) {
    throw ClError(CL_INVALID_OPERATION,
                  "a group of sequences can be neither moved nor replayed, so its context must "
                  "have CL_CONTEXT_PINNED_VCL");
  }
}

void SequenceGroup::find_peers() {
  for (std::uint32_t member = 0; member < members_.size(); ++member) {
    for (const std::uint32_t peer : members_[member].recording->peers()) {
      if (peer >= members_.size()) {
        throw ClError(CL_INVALID_VALUE, fmt::format("sequence {} names peer {} in a group of {}",
                                                    member, peer, members_.size()));
      }
      peers_[member].insert(peer);
      peers_[peer].insert(member);
    }
  }
}

/// One sweep through each store's accesses, by the first byte of their hulls.
void SequenceGroup::check_memory() const {
  struct Touch {
    Range bytes;
    std::size_t member;
    bool writes;
  };
  std::map<const Store*, std::vector<Touch>> touches;
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const Footprint& footprint = members_[member].recording->footprint();
    for (const Footprint::Access& access : footprint.accesses) {
      touches[&footprint.store_of(access)].push_back({access.box.hull(), member, access.writes});
    }
  }
  for (auto& [store, all] : touches) {
    std::ranges::sort(all, {}, [](const Touch& touch) { return touch.bytes.begin; });
    std::map<std::pair<std::size_t, bool>, std::uint64_t> reaches;  // by member, and for writes
    for (const auto& [bytes, member, writes] : all) {
      for (const auto& [other, reach] : reaches) {
        if (other.first == member || reach <= bytes.begin || !(writes || other.second)) continue;
        throw ClError(CL_INVALID_VALUE,
                      fmt::format("sequence {} may write bytes of a buffer that sequence {} uses",
                                  writes ? member : other.first, writes ? other.first : member));
      }
      std::uint64_t& reach = reaches[{member, writes}];
      reach = std::max(reach, bytes.end);
    }
  }
}

void SequenceGroup::admit(std::size_t member, Command& command) {
  members_[member].command = std::static_pointer_cast<Command>(command.shared_from_this());
  if (!std::ranges::all_of(members_, [](const Member& each) { return each.command != nullptr; })) {
    return;
  }
  while (const StepRef obstacle = plan()) {
    if (obstacle->pending()) return command.postpone(obstacle);
  }
  for (Member& each : members_) {
    const CommandRef other = std::move(each.command);
    if (other.get() == &command) continue;
    std::ranges::move(std::exchange(other->held_followers_, {}),
                      std::back_inserter(command.held_followers_));
    other->request_ = nullptr;
  }
}

Membership SequenceGroup::membership(GroupId group, std::uint32_t member) const {
  Queue& queue = *members_[member].queue;
  Membership made{.group = group, .member = member, .has_own_queue = queue.lane() == Lane::none};
  for (const std::uint32_t peer : peers_[member]) {
    Link& link = members_[peer].queue->link();
    if (&link != &queue.link()) queue.link().introduce(link);
    made.peers.push_back({peer, link.site()});
  }
  return made;
}

/// Plans all members, or returns what they must wait for first.
StepRef SequenceGroup::plan() {
  static GroupId last{};
  std::deque<Origin> origins;
  std::deque<Submission> submissions;
  std::set<SiteId> sites;
  const std::uint64_t moment = ++runtime().moment;
  bool cancelled = false;
  for (const auto& [queue, recording, command] : members_) {
    origins.push_back(command->make_origin({}));
    submissions.emplace_back(*queue, origins.back(),
                             Submission::Position{command->moment_, moment, command->horizon_});
    sites.insert(queue->link().site());
    cancelled = cancelled || command->cancelled_;
  }

  const GroupId group = take_next(last);
  StepRef obstacle;
  std::vector<StepRef> runs;
  Outcome planned = attempt([&] {
    if (cancelled) return;
    for (std::size_t member = 0; member < members_.size(); ++member) {
      submissions[member].settle(*members_[member].recording);
      if (submissions[member].obstacle()) obstacle = submissions[member].obstacle();
    }
    for (std::uint32_t member = 0; member < members_.size() && !obstacle; ++member) {
      runs.push_back(
          submissions[member].plan_settled(*members_[member].recording, membership(group, member)));
    }
  });
  if (obstacle) return obstacle;

  const Job cancel = make_canceller(group, std::move(sites));
  if (planned.failed()) {
    members_.front().queue->context().on_fault(planned.cause);
    cancel();
  }
  for (const StepRef& run : runs) {
    after(run, [run, cancel] {
      if (run->failed()) cancel();
    });
  }
  for (std::size_t member = 0; member < members_.size(); ++member) {
    Command& command = *members_[member].command;
    command.cancelled_ = cancelled;
    command.planning_failure_ = cancelled ? prerequisite_failed : planned.status;
    if (command.timed_) command.submit_time = clock_now();
    command.moment_ = moment;
    for (const StepRef& run : runs) command.wait_for(run, true);
    command.conclude({}, std::move(submissions[member]));
  }
  return nullptr;
}

}  // namespace vcl::icd
