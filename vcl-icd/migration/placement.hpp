#pragma once

#include "vcl-icd/objects/context.hpp"

namespace vcl::migration {

/// Finds one context's bindings other members, and relocates them there. Its functions block.
/// Those that return a text give the reason why they could not, or an empty one.
class Placement {
 public:
  explicit Placement(icd::Context& context) : context_(context.share()) {}

  /// Null once the program is done with it.
  [[nodiscard]] std::shared_ptr<icd::Context> context() const { return context_.lock(); }

  /// Takes its work off `link`. It goes only to the daemon `to`, unless that is `any`.
  std::string leave(icd::Link& link, DaemonId to);
  /// Leaves no member that is lost.
  std::string replace_lost();
  /// Adds the devices that a merged device could use and does not.
  void take_in();

 private:
  using Filter = std::function<bool(icd::Device&)>;

  std::string substitute(icd::Binding& binding, const Filter& is_eligible, bool is_urgent);
  std::string shed(icd::Binding& binding, const icd::Link* link, bool is_urgent);
  std::string try_device(icd::Binding& binding, const std::shared_ptr<icd::Device>& device,
                         std::vector<icd::Member> kept);

  /// A device that has failed to take the work is left alone for a while.
  struct Refusal {
    std::string reason;
    std::uint64_t until = 0;
  };

  const std::weak_ptr<icd::Context> context_;
  std::map<std::pair<const icd::Binding*, const icd::Device*>, Refusal> refusals_;
};

/// The nodes that `vcl move` has told this process to leave. No merged device takes them in again.
std::set<const icd::Node*>& shunned_nodes();

/// Ends a session that no context uses, once it has nothing more to do. Returns false if it must be
/// tried again later.
bool close_if_unused(icd::Link& link);

}  // namespace vcl::migration
