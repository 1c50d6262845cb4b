#include "vcl-icd/objects/virtual_memory.hpp"

#include "common/pruning.hpp"
#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/objects/memory.hpp"

namespace vcl::icd {
namespace {

// Each new arena costs a round trip, so a pool's arenas double in size from the one to the other.
constexpr std::uint64_t smallest_arena = std::uint64_t{64} << 20;
constexpr std::uint64_t largest_doubled_arena = std::uint64_t{64} << 30;

using Homes = std::vector<std::shared_ptr<PhysicalDevice>>;

Homes living_homes(const std::vector<const Binding*>& bindings) {
  Homes homes;
  for (const Binding* binding : bindings) {
    if (!binding->home().is_lost()) homes.push_back(binding->members.front().physical);
  }
  return homes;
}

}  // namespace

// The memory of one device is open to the others where that costs nothing: among CPUs.
std::vector<const Binding*> VirtualMemory::users_of(const Allocation& allocation) const {
  const Binding* own = allocation.device ? context_.binding(*allocation.device).get() : nullptr;
  if (own != nullptr && own->home().addressing() != Addressing::worker) return {own};
  std::vector<const Binding*> users;
  for (const auto& binding : context_.bindings()) {
    const bool is_peer = own == nullptr || binding->home().addressing() == Addressing::worker;
    if (is_peer && binding->device->has_pointers()) users.push_back(binding.get());
  }
  return users;
}

VirtualMemory::Pool& VirtualMemory::pool_for(const Allocation& allocation) {
  Pool wanted{users_of(allocation), allocation.kind == Kind::device};
  const auto found = std::ranges::find_if(pools_, [&](const Pool& pool) {
    return pool.bindings == wanted.bindings && pool.is_hidden == wanted.is_hidden;
  });
  return found != pools_.end() ? *found : pools_.emplace_back(std::move(wanted));
}

// The context may move, or lose a node, whenever the lock is released. It then starts again.
std::shared_ptr<Arena::Block> VirtualMemory::take_block(const Allocation& wanted,
                                                        std::uint64_t size,
                                                        std::uint32_t alignment) {
  while (true) {
    if (const StepRef recovery = context_.bindings().front()->recovery) recovery->await();
    Pool& pool = pool_for(wanted);
    const Homes homes = living_homes(pool.bindings);
    for (const auto& home : homes) {
      if (size <= home->largest_allocation) continue;
      throw ClError(CL_INVALID_BUFFER_SIZE,
                    fmt::format("{} holds at most {} bytes in one piece", home->describe(),
                                home->largest_allocation));
    }
    const auto is_served = [&](const auto& home) { return pool.newest->serves(*home); };
    if (pool.newest && std::ranges::all_of(homes, is_served)) {
      if (auto block = pool.newest->allocate(size, alignment)) return block;
    }

    const bool is_exact =
        std::ranges::count(homes, Addressing::driver, &PhysicalDevice::addressing) > 0;
    const std::uint64_t doubled = std::clamp(pool.newest ? 2 * pool.newest->size() : 0,
                                             smallest_arena, largest_doubled_arena);
    std::shared_ptr<Arena> arena;
    const Outcome outcome = attempt([&] {
      arena = Arena::reserve(homes, is_exact ? size : std::max(size, doubled), alignment,
                             pool.is_hidden);
    });
    if (homes != living_homes(pool.bindings)) continue;
    if (outcome.failed()) throw ClError(outcome.status, outcome.cause);
    append_pruning(pool.all, arena, std::mem_fn(&std::weak_ptr<Arena>::expired));
    if (!is_exact) pool.newest = arena;
    return arena->allocate(size, alignment);
  }
}

std::byte* VirtualMemory::allocate(Allocation wanted, std::uint64_t size, std::uint32_t alignment) {
  const std::shared_ptr<Context> held = context_.share();  // another thread may release it
  std::shared_ptr<Arena::Block> block;
  const Outcome outcome = attempt([&] { block = take_block(wanted, size, alignment); });
  if (outcome.failed()) {
    const std::string text =
        fmt::format("an allocation of {} bytes is refused, as {}", size, outcome.cause);
    log::error("{}", text);
    context_.on_fault(text);
    throw ClError(outcome.status == CL_INVALID_BUFFER_SIZE ? outcome.status : CL_OUT_OF_RESOURCES);
  }
  std::byte* pointer = block->pointer();
  auto store =
      std::make_shared<Store>(size, std::nullopt, wanted.kind != Kind::device ? pointer : nullptr,
                              wanted.is_coherent(), std::move(block));
  wanted.memory = std::make_shared<Memory>(context_, wanted.access, std::move(store));
  allocations_.emplace(pointer, std::move(wanted));
  return pointer;
}

void VirtualMemory::free(const void* start) {
  const auto freed = allocations_.extract(static_cast<const std::byte*>(start));
  if (SharedMemory* shared = freed.mapped().memory->store().shared()) shared->forget_writes();
}

VirtualMemory::Allocation* VirtualMemory::find(const void* pointer) {
  const auto above = allocations_.upper_bound(static_cast<const std::byte*>(pointer));
  if (above == allocations_.begin()) return nullptr;
  Allocation& below = std::prev(above)->second;
  return below.memory->offset_of(pointer) <= below.memory->size() ? &below : nullptr;
}

VirtualMemory::Allocation* VirtualMemory::find_freeable(const void* start) {
  const auto found = allocations_.find(static_cast<const std::byte*>(start));
  return found != allocations_.end() && !found->second.is_being_freed ? &found->second : nullptr;
}

void VirtualMemory::note_held(const Store& store, const StepRef& command) {
  append_pruning(held_, std::pair(&store, command), [](const auto& entry) {
    const StepRef step = entry.second.lock();
    return !step || !step->pending();
  });
}

void VirtualMemory::await_users(const Allocation& allocation) {
  Store& store = allocation.memory->store();
  std::vector<StepRef> users;
  store.list_users(users);
  for (const auto& [touched, command] : held_) {
    if (StepRef step = touched == &store ? command.lock() : nullptr) users.push_back(step);
  }
  const auto last = std::make_shared<HostStep>();
  for (const StepRef& user : users) last->wait_for(user, false);
  last->use(HostStep::Use::write, nullptr, Box::of(store.block()->addresses));
  last->run([](bool, const Ended& ended) { ended({}); });
  last->await();
}

bool VirtualMemory::extend(const Binding& binding, PhysicalDevice& home) {
  bool has_asked = false;
  for (Pool& pool : pools_) {
    if (std::ranges::count(pool.bindings, &binding) == 0) continue;
    if (pool.newest && !pool.newest->serves(home)) pool.newest = nullptr;
    for (const auto& each : std::vector(pool.all)) {
      const std::shared_ptr<Arena> arena = each.lock();
      if (!arena || arena->serves(home)) continue;
      arena->extend(home);
      has_asked = true;
    }
  }
  return has_asked;
}

}  // namespace vcl::icd
