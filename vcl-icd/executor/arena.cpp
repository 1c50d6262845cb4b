#include "vcl-icd/executor/arena.hpp"

#include "common/pages.hpp"
#include "vcl-icd/executor/host_step.hpp"

namespace vcl::icd {
namespace {

constexpr std::uint64_t granule = sizeof(cl_long16);
constexpr unsigned most_attempts = 4;

std::uint64_t round_up(std::uint64_t number, std::uint64_t unit) {
  return (number + unit - 1) / unit * unit;
}

/// Linux maps nothing near here by itself, so these addresses are almost always free on every node.
/// They are never proposed twice: a worker may unmap an arena some time after its release.
std::uintptr_t next_proposal = 0x2000'0000'0000;

/// By their ends. Never destroyed, like the runtime.
std::map<std::uint64_t, const Arena*>& all_arenas() {
  static auto* const all = new std::map<std::uint64_t, const Arena*>;
  return *all;
}

ArenaId next_arena_id() {
  static ArenaId last{};
  return take_next(last);
}

/// The one among them whose driver chooses addresses, or null.
std::shared_ptr<PhysicalDevice> chooser_among(Arena::Devices devices) {
  std::shared_ptr<PhysicalDevice> chooser;
  for (const auto& device : devices) {
    if (device->addressing() != Addressing::driver || device == chooser) continue;
    if (chooser) {
      throw ClError(CL_OUT_OF_RESOURCES,
                    fmt::format("the drivers of {} and of {} each choose their own addresses; give "
                                "each a context, or use device or shared allocations of "
                                "cl_intel_unified_shared_memory",
                                chooser->describe(), device->describe()));
    }
    chooser = device;
  }
  return chooser;
}

}  // namespace

// Arenas that did not do are kept meanwhile, so that a driver cannot offer them again.
std::shared_ptr<Arena> Arena::reserve(Devices devices, std::uint64_t size, std::uint32_t alignment,
                                      bool is_hidden) {
  const std::shared_ptr<PhysicalDevice> chooser = chooser_among(devices);
  std::vector<std::shared_ptr<Arena>> tried;
  while (true) {
    const auto arena = tried.emplace_back(std::make_shared<Arena>(is_hidden));
    const PhysicalDevice* asked = chooser.get();
    const Outcome outcome = attempt([&] {
      if (chooser) {
        arena->take_from_driver(chooser, size, alignment);
      } else {
        const std::uint64_t length = round_up(size + alignment + granule, system_page_size());
        require(arena->map(std::exchange(next_proposal, next_proposal + length), length),
                CL_OUT_OF_HOST_MEMORY);
        arena->add_free(arena->pages_);
      }
      for (const auto& device : devices) {
        asked = device.get();
        arena->extend(*device);
      }
    });
    if (!outcome.failed()) return arena;
    if (asked == nullptr) throw ClError(outcome.status, "this process has no addresses left");
    if (tried.size() == most_attempts || outcome.status != CL_OUT_OF_RESOURCES) {
      throw ClError(outcome.status, fmt::format("{} {}", asked->describe(), outcome.cause));
    }
    next_proposal += chooser ? 0 : std::uint64_t{1} << 40;
  }
}

Arena::Arena(bool is_hidden) : id_(next_arena_id()), is_hidden_(is_hidden) {}

Arena::~Arena() {
  if (memory_) all_arenas().erase(pages_.end);
  for (Link* link : asked_) link->post(Release{id_});
  runtime().flush_soon();
}

bool Arena::map(std::uintptr_t wish, std::uint64_t size) {
  memory_ = reserve_pages(wish, size, is_hidden_ ? PROT_NONE : PROT_READ | PROT_WRITE);
  if (!memory_) return false;
  const auto start = reinterpret_cast<std::uintptr_t>(memory_.get());
  pages_ = {start, start + size};
  all_arenas().emplace(pages_.end, this);
  return true;
}

std::uint64_t Arena::ask(PhysicalDevice& device, const ReserveArena& order) {
  asked_.insert(&device.link());
  try {
    return std::get<std::uint64_t>(device.link().ask(order));
  } catch (const ClError& error) {
    throw ClError(error.status(), fmt::format("has no addresses for it ({})", error.what()));
  }
}

// Drivers pack small allocations, and a spare page keeps each off the pages of the next. One of the
// greatest size has pages of its own anyway. clSVMAlloc aligns to no more than a granule.
void Arena::take_from_driver(const std::shared_ptr<PhysicalDevice>& device, std::uint64_t size,
                             std::uint32_t alignment) {
  const std::uint64_t page = system_page_size();
  const std::uint64_t padded = size + page + (alignment > granule ? alignment : 0);
  const std::uint64_t length = std::min(padded, std::max(size, device->largest_allocation));
  owner_ = device;
  const std::uint64_t given = ask(*device, {id_, device->id(), length});
  const std::uint64_t start = round_up(given, std::max(alignment, 1U));
  if (start + size > given + length) throw ClError(CL_INVALID_VALUE, "has no room to align it");
  const std::uint64_t first_page = start - (start % page);
  if (!map(first_page, round_up(start + size, page) - first_page) || pages_.begin != first_page) {
    throw ClError(CL_OUT_OF_RESOURCES, "gives addresses that this process is using");
  }
  add_free({start, start + size + 1});
}

bool Arena::serves(const PhysicalDevice& device) const {
  return &device == owner_.get() ||
         (device.addressing() == Addressing::worker && mapped_on_.contains(&device.link()));
}

void Arena::extend(PhysicalDevice& device) {
  if (serves(device)) return;
  // One that has the memory of a driver there, or that has refused before, cannot be asked again.
  if (device.addressing() != Addressing::worker || asked_.contains(&device.link())) {
    throw ClError(CL_INVALID_OPERATION, "cannot have memory at the addresses of its pointers");
  }
  ask(device, {id_, device.id(), pages_.size(), pages_.begin});
  mapped_on_.insert(&device.link());
}

bool Arena::forbids(Range addresses) {
  const auto found = all_arenas().upper_bound(addresses.begin);
  if (found == all_arenas().end() || !found->second->pages_.overlaps(addresses)) return false;
  const Arena& arena = *found->second;
  const auto unused = arena.free_.upper_bound(addresses.begin);
  return arena.is_hidden_ || !arena.pages_.contains(addresses) ||
         (unused != arena.free_.end() && unused->second.overlaps(addresses));
}

std::shared_ptr<Arena::Block> Arena::allocate(std::uint64_t size, std::uint32_t alignment) {
  const std::uint64_t length = owner_ ? size + 1 : round_up(size + 1, granule);
  const std::uint64_t unit = owner_ ? 1 : std::max<std::uint64_t>(alignment, granule);
  const auto smallest = by_size_.lower_bound({length + (owner_ ? 0 : unit - granule), 0});
  if (smallest == by_size_.end()) return nullptr;
  const Range room = free_.at(smallest->second);
  const std::uint64_t start = round_up(room.begin, unit);
  remove_free(room);
  add_free({room.begin, start});
  add_free({start + length, room.end});
  return std::make_shared<Block>(shared_from_this(), Range{start, start + length});
}

void Arena::add_free(Range range) {
  if (range.empty()) return;
  for (auto next = free_.lower_bound(range.begin);
       next != free_.end() && next->second.begin <= range.end;) {
    const Range neighbour = (next++)->second;
    remove_free(neighbour);
    range = range.hull(neighbour);
  }
  free_.emplace(range.end, range);
  by_size_.emplace(range.size(), range.end);
}

void Arena::remove_free(Range range) {
  by_size_.erase({range.size(), range.end});
  free_.erase(range.end);
}

Arena::Block::~Block() {
  const auto step = std::make_shared<HostStep>();
  step->wait_for(users_);
  step->use(HostStep::Use::write, nullptr, Box::of(addresses));
  const bool will_be_seen = !arena->is_hidden_ && !arena->is_from_driver();
  step->run([will_be_seen, bytes = pointer(), size = addresses.size()](bool, const Ended& ended) {
    if (will_be_seen) wipe_pages(bytes, size);
    ended({});
  });
  after(step, [from = arena, range = addresses] { from->add_free(range); });
}

void Arena::Block::note_release(const Dependencies& users) {
  std::erase_if(users_.after, std::not_fn(&Completion::pending));
  users_.add(users);
}

Dependencies Arena::Block::users_on(SiteId site) const {
  Dependencies there;
  for (const CompletionRef& user : users_.after) {
    if (Step::site_of(user) == site) there.follow(user);
  }
  return there;
}

}  // namespace vcl::icd
