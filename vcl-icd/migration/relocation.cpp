#include "vcl-icd/migration/relocation.hpp"

#include "vcl-icd/executor/spans.hpp"
#include "vcl-icd/migration/data_move.hpp"
#include "vcl-icd/migration/narrowing.hpp"
#include "vcl-icd/objects/executable.hpp"
#include "vcl-icd/survival/protection.hpp"

namespace vcl::migration {
namespace {

using namespace icd;

class Relocation {
 public:
  Relocation(Context& context, Binding& binding, const std::vector<Member>& successors)
      : context_(context), binding_(binding), successors_(successors) {
    for (const Member& member : binding.members) {
      const bool stays = std::ranges::count(successors, member.physical, &Member::physical) > 0;
      if (!stays && !member.physical->is_lost() && !was_interrupted_) leaving_.push_back(member);
    }
    // Under `survive`, commands may fail for want of a copy there.
    for (const Member& member : successors) {
      if (context.guardian && !leaving_.empty()) member.link().add_observer(context.share());
    }
  }

  ~Relocation() {
    resume();
    moves_.clear();
    if (has_rebound_) return;
    for (Executable* executable : binding_.executables) executable->follow_binding();
    for (const Member& member : successors_) {
      if (!context_.uses(member.link())) member.link().remove_observer(context_);
    }
  }
  Relocation(const Relocation&) = delete;
  Relocation& operator=(const Relocation&) = delete;

  void run() {
    // The backlog on the old node can then drain while the programs are built.
    binding_.is_paced = !leaving_.empty();
    for (const Member& member : leaving_) member.link().announce_departure();
    prepare_successors();
    if (!leaving_.empty()) move_data();
    context_.rebind(binding_, successors_);
    has_rebound_ = true;
    for (DataMove& move : moves_) move.send_rest();
    if (pause_) trace_migration("pause", paused_at_);
    resume();
    for (DataMove& move : moves_) move.free_source();
  }

 private:
  void resume() {
    binding_.is_paced = false;
    if (std::exchange(is_narrowing_, false)) context_.distributor = nullptr;
    if (pause_) std::exchange(pause_, nullptr)->seal();
  }
  [[nodiscard]] bool is_interrupted() const {
    const auto protection = survival::Protection::of(context_);
    return protection && protection->is_interrupted();
  }

  [[nodiscard]] bool is_member(const Member& successor) const {
    return std::ranges::count(binding_.members, successor.physical, &Member::physical) > 0;
  }

  void check() const {
    const auto is_lost = [](const Member& member) { return member.physical->is_lost(); };
    const auto is_new_loss = [&](const Member& member) {
      return is_lost(member) && is_member(member);
    };
    if (std::ranges::any_of(leaving_, is_lost) || std::ranges::any_of(successors_, is_new_loss) ||
        is_interrupted() != was_interrupted_) {
      throw Overtaken();
    }
    if (std::ranges::any_of(successors_, is_lost)) throw ClError(site_lost, "is lost");
  }

  /// Returns only when no program and no address is missing, and so catches up with those that are
  /// made meanwhile.
  void prepare_successors() {
    PhysicalDevice& home = *successors_.front().physical;
    context_.pointers.extend(binding_, home);  // the quicker to refuse
    do {
      build_programs();
    } while (context_.pointers.extend(binding_, home));
  }

  void build_programs() {
    std::string misfit;
    while (true) {
      std::size_t unanswered = 0;
      const std::size_t started = start_builds(
          [&](const std::string& answer) {
            --unanswered;
            if (misfit.empty()) misfit = answer;
          },
          unanswered);
      runtime().wait_until([&] { return unanswered == 0; });
      check();
      if (!misfit.empty()) throw ClError(CL_BUILD_PROGRAM_FAILURE, misfit);
      if (started == 0) return;
    }
  }

  /// A linked program waits for a later round, in which its objects are there.
  std::size_t start_builds(const std::function<void(std::string)>& answered,
                           std::size_t& unanswered) {
    std::vector<std::pair<std::shared_ptr<Executable>, const Member*>> builds;
    for (const Member& member : successors_) {
      if (is_member(member) && &member != &successors_.front()) continue;
      const auto is_there = [&](const auto& each) { return each->on(*member.physical) != nullptr; };
      for (Executable* executable : binding_.executables) {
        if (is_there(executable) || !std::ranges::all_of(executable->inputs->objects, is_there))
          continue;
        if (executable->has_variables()) {
          throw ClError(CL_INVALID_OPERATION,
                        "cannot take over the variables of one of its programs");
        }
        builds.emplace_back(executable->shared_from_this(), &member);
      }
    }
    unanswered = builds.size();
    for (const auto& [executable, member] : builds) executable->extend(*member, answered);
    return builds.size();
  }

  void move_data() {
    constexpr std::uint64_t worth_an_analysis = std::uint64_t{32} << 20;
    if (!context_.distributor && leaving_.front().physical->used > worth_an_analysis) {
      context_.distributor = std::make_unique<Narrowing>(binding_);
      is_narrowing_ = true;
      check();
    }
    const std::uint64_t start = clock_now();
    std::uint64_t bytes = 0;
    for (const Member& member : leaving_) {
      const auto room = [](const Member& each) {
        return each.physical->capacity - std::min(each.physical->capacity, each.physical->used);
      };
      const Member& heir = *std::ranges::max_element(successors_, {}, room);
      moves_.emplace_back(context_, member.physical, heir.physical, [this] { check(); })
          .copy_ahead();
      bytes += moves_.back().bytes_ahead();
    }
    prepare_successors();
    trace_migration("copy ahead", start, bytes);

    paused_at_ = clock_now();
    context_.pause = pause_ = std::make_shared<Step>(SiteId::client);
    for (DataMove& move : moves_) move.keep_unchanged();
    prepare_successors();
  }

  Context& context_;
  Binding& binding_;
  const std::vector<Member>& successors_;
  const bool was_interrupted_ = is_interrupted();
  std::vector<Member> leaving_;
  std::list<DataMove> moves_;
  StepRef pause_;
  std::uint64_t paused_at_ = 0;
  bool is_narrowing_ = false;
  bool has_rebound_ = false;
};

}  // namespace

void relocate(Context& context, Binding& binding, const std::vector<Member>& successors) {
  Relocation(context, binding, successors).run();
}

}  // namespace vcl::migration
