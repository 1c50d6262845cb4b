#pragma once

#include "vcl-icd/core/host_step.hpp"
#include "vcl-icd/core/issuer.hpp"
#include "vcl-icd/core/spares.hpp"
#include "vcl-icd/core/store.hpp"
#include "vcl-wire/flow/digests.hpp"

namespace vcl::icd {

/// One end of a transfer: a box of a store at some place, or of the program's memory.
struct End {
  Store* store = nullptr;
  plan::Place place = plan::host;
  Box box;
  std::byte* memory = nullptr;  ///< what the box is of, if there is no store
};

/// How a transfer that is a command's own work stands to that command.
struct Duty {
  const plan::Edges& on_nodes;  ///< what the command waits for there
  const plan::Edges& on_host;   ///< the same, as commands
  QueueId queue;
  bool timed;
};

struct Moved {
  StepRef source;  ///< the same as `target` if one step does it all
  StepRef target;
};

struct Digesting {
  StepRef step;
  std::shared_ptr<const Digests> digests;  ///< once that has ended well
};

/// Brings one command's bytes to where they are needed, and makes room for them.
class Mover {
 public:
  explicit Mover(Issuer& issuer);

  /// Keeps `store` from being evicted for this command.
  void pin(Store& store) const { store.pinned_by = serial_; }

  void allocate(Store& store, const std::shared_ptr<DeviceMemory>& memory);

  /// Makes `box` valid at `place`, which must have storage. The transfers wait only for their
  /// bytes, so they overlap with whatever else the command waits for. Returns their last steps.
  std::vector<StepRef> fetch(Store& store, const Box& box, plan::Place place, plan::Place near);

  /// With no duty it makes a replica; with one it overwrites.
  Moved move(const End& from, const End& to, const Duty* duty);

  /// Of a store's box at a place, valid there or not. On a device it waits for `edges` too.
  Digesting digest(const End& of, plan::Edges edges = {});

  /// The extent of a device's `end`. What its storage must wait for is added to `edges`.
  static Extent extent(const End& end, plan::Edges& edges);

 private:
  struct Half {
    const End& end;
    StepRef step;
    plan::Edges edges;
  };

  void make_room(DeviceMemory& memory, std::uint64_t size);
  void spill(Store& store, plan::Place place);
  void subdivide(Store& store, plan::Place place);
  StepRef make_step(SiteId site) const;
  std::shared_ptr<Spares> make_target_step(const Half& from, Half& to) const;

  static void copy_on_host(Half& from, Half& to, const Duty* duty);
  void copy_on_node(Half& from, Half& to, const Duty* duty);
  void upload(Half& from, Half& to, bool timed);
  void download(Half& from, Half& to, std::shared_ptr<Region> target,
                std::shared_ptr<Spares> spares, bool digests = false);

  Issuer& issuer_;
  const std::uint64_t serial_;
};

}  // namespace vcl::icd
