// Other copies from which a transfer can start again, should its source fail.
#pragma once

#include "vcl-icd/core/store.hpp"

namespace vcl::icd {

class Spares {
 public:
  /// Notes copies of `box` that are on neither of the two sites. Null if there is none.
  static std::shared_ptr<Spares> find(Store& store, const Box& box, SiteId from, SiteId to);

  /// Keeps them until `transfer` has ended. Work on the host's copy waits for that. A node cannot,
  /// so its copy is given up when something else is planned to take its place.
  void reserve_for(const StepRef& transfer);

  /// The site of the next copy that is still good, which `send` then takes.
  std::optional<SiteId> next();
  void send(SiteId to, OpId stream);

 private:
  struct Spare {
    plan::Place place;
    plan::Edges edges;  // on its writer
    StepRef reservation;
  };

  std::weak_ptr<Store> store_;
  Box box_;
  std::deque<Spare> spares_;
  std::shared_ptr<Region> on_host_;  // which outlasts the store's own hold on it
};

/// The step of a Receive that has spares.
StepRef make_receive_step(SiteId site, std::shared_ptr<Spares> spares);

}  // namespace vcl::icd
