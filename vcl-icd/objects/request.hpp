// What a command asks for, as plain values: checked, and with its arguments as they were given. It
// can be planned now, later or again, or be recorded. Boxes count from the start of their store.
#pragma once

#include "vcl-icd/executor/mapping_edits.hpp"
#include "vcl-icd/objects/memory.hpp"
#include "vcl-icd/objects/program.hpp"

namespace vcl::icd {

class Recording;
class SequenceGroup;

struct Portion {
  std::shared_ptr<Memory> memory;
  Box box;
};

/// The memory that some work on a device needs, and what it does there.
struct Footprint {
  struct Object {
    std::shared_ptr<Memory> memory;
    Range bytes;  ///< That must lie side by side on the device.
    /// The kernel is given memory that holds just those bytes, in place of the object.
    bool is_window = false;
  };
  struct Access {
    bool operator==(const Access&) const = default;
    std::size_t object;
    Box box;
    bool reads;
    bool writes;
    Suspicion suspicion = Suspicion::none;
  };

  /// Of work that overwrites `portion`.
  static Footprint writing(const Portion& portion) {
    const auto& [memory, box] = portion;
    return {{{memory, memory->image() ? memory->span() : box.hull()}}, {{0, box, false, true}}};
  }

  [[nodiscard]] Store& store_of(const Access& access) const {
    return objects[access.object].memory->store();
  }

  boost::container::small_vector<Object, 4> objects;
  boost::container::small_vector<Access, 4> accesses;
};

struct LaunchRequest {
  std::shared_ptr<Executable> executable;
  Launch launch;  ///< Its kernel counts in the executable's list, and it names no program yet.
  std::vector<ArgumentValue> arguments;  ///< Each View stands for the footprint's next object.
  Footprint footprint;  ///< Objects after those are the ones that it may reach through pointers.
  std::string name;     ///< For traces, if it is not just the kernel's.
  /// It may also reach every allocation of these kinds. They join the footprint when it is
  /// enqueued.
  VirtualMemory::Kinds reached_kinds;

  [[nodiscard]] bool empty() const { return std::ranges::count(launch.global, 0U) > 0; }
  [[nodiscard]] bool uses_pointers() const {
    return std::ranges::any_of(footprint.objects,
                               [](const auto& object) { return !!object.memory->store().block(); });
  }
};

/// Any other command that the device's driver runs, such as a fill.
struct DriverRequest {
  std::string_view name;  ///< A literal, for traces.
  /// Each of its fields that is an Extent or a View stands for the footprint's next object.
  Action action;
  Footprint footprint;
  std::shared_ptr<Executable> executable;  ///< That a ProgramId among those fields stands for.

  [[nodiscard]] bool empty() const { return footprint.accesses.front().box.size() == 0; }
};

struct SequenceRequest {
  std::shared_ptr<const Recording> recording;
  std::shared_ptr<SequenceGroup> group;  ///< Usually null.
  std::size_t member = 0;
};

struct CopyRequest {
  Portion from;
  Portion to;

  [[nodiscard]] bool empty() const { return to.box.size() == 0; }
};

/// In these two `host_box` is of the program's memory, and has the portion's shape. `host_owner`
/// keeps that memory if it is VCL's own: the block of a pointer, or a staging area.
struct ReadRequest {
  Portion from;
  void* memory;
  Box host_box;
  std::shared_ptr<const void> host_owner;

  [[nodiscard]] bool empty() const { return from.box.size() == 0; }
};

struct WriteRequest {
  Portion to;
  const void* memory;
  Box host_box;
  std::shared_ptr<const void> host_owner;
  bool stays_on_host = false;  ///< The bytes leave when a device needs them.

  [[nodiscard]] bool empty() const { return to.box.size() == 0; }
};

struct MapRequest {
  /// Notes that the program may be writing the bytes from now on, if that is new.
  void lend() const {
    if (!edits || edits->loan) return;
    Store& store = mapped.memory->store();
    edits->loan = store.lend((store.image() ? store.whole() : mapped.box).hull());
  }

  Portion mapped;
  cl_map_flags flags;
  std::shared_ptr<MappingEdits> edits;  ///< Null unless it is for writing.
};

/// Ends a mapping for writing.
struct UnmapRequest {
  Portion written;
  std::shared_ptr<MappingEdits> edits;
};

struct MigrateRequest {
  std::vector<Portion> portions;
  cl_mem_migration_flags flags;
};

/// The first is for a command that only waits. One that is `empty()` does no more.
using Request =
    std::variant<std::monostate, LaunchRequest, DriverRequest, SequenceRequest, CopyRequest,
                 ReadRequest, WriteRequest, MapRequest, UnmapRequest, MigrateRequest>;

using VisitAccess = std::function<void(Store& store, const Box& box, bool reads, bool writes)>;

/// Visits the bytes that it computes with or transfers. Maps and migrations have none.
void for_each_access(const Request& request, const VisitAccess& visit);

}  // namespace vcl::icd
