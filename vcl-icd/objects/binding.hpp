#pragma once

#include <list>

#include "vcl-icd/objects/device.hpp"

namespace vcl::icd {

class Executable;
class NativeContext;

/// A real device behind one that the program sees, with what a context holds there.
struct Member {
  [[nodiscard]] Link& link() const;

  std::shared_ptr<Device> device;
  std::shared_ptr<PhysicalDevice> physical;
  std::shared_ptr<DeviceLease> lease;
  std::shared_ptr<NativeContext> native;  ///< Ends before the lease does.
};

/// The one place where a context's logical device is bound to physical ones: to one, unless it is
/// the merged device. The first member is its *home*.
class Binding : public std::enable_shared_from_this<Binding> {
 public:
  explicit Binding(std::shared_ptr<Device> shown) : device(std::move(shown)) {}

  [[nodiscard]] PhysicalDevice& home() const { return *members.front().physical; }

  /// Its programs must have been built for the new home.
  void rebind(std::vector<Member> successors);
  /// Counts those calls.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// For a question that was asked under version `asked`. If the answer no longer counts, because
  /// the members have changed or are about to, it has `again` run when they have, and returns true.
  bool repeat_if_outdated(std::uint64_t asked, Job again) const;

  using MakeSubject = std::function<Link::Subject(const PhysicalDevice& home)>;
  /// As Link::ask, of the home, wherever that comes to be.
  void ask(const MakeSubject& subject, const Answered& answered);
  decltype(Answer::content) ask(const MakeSubject& subject);

  const std::shared_ptr<Device> device;
  std::vector<Member> members;
  std::list<Executable*> executables;  ///< The oldest comes first.
  /// Pending from the loss of a node until the context has recovered, or has given up.
  StepRef recovery;
  /// Each command waits until those before it have ended, so that little is queued on the nodes.
  bool is_paced = false;

 private:
  std::uint64_t version_ = 0;
};

}  // namespace vcl::icd
