#include "vcl-icd/objects/binding.hpp"

#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-icd/objects/executable.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {

Link& Member::link() const { return physical->link(); }

void Binding::rebind(std::vector<Member> successors) {
  members.swap(successors);
  ++version_;
  for (Executable* executable : executables) executable->follow_binding();
  device->stand_in = members.front().device;
}

bool Binding::repeat_if_outdated(std::uint64_t asked, Job again) const {
  if (asked == version_ && !(recovery && recovery->pending())) return false;
  after(recovery, std::move(again));
  return true;
}

void Binding::ask(const MakeSubject& subject, const Answered& answered) {
  home().link().ask(subject(home()),
                    [=, self = shared_from_this(), asked = version_](Answer&& answer) {
                      const Job again = [=] { self->ask(subject, answered); };
                      if (answer.status != CL_SUCCESS && self->repeat_if_outdated(asked, again))
                        return;
                      answered(std::move(answer));
                    });
}

decltype(Answer::content) Binding::ask(const MakeSubject& subject) {
  return await_answer([&](const Answered& answered) { ask(subject, answered); });
}

}  // namespace vcl::icd
