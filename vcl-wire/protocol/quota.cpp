#include "vcl-wire/protocol/quota.hpp"

#include <fmt/core.h>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// The system would end a path at a NUL, and so could see a ".." that is not one here.
bool stays_in_folder(const std::string& path) {
  return !path.empty() && !path.starts_with('/') && path.find('\0') == std::string::npos &&
         ('/' + path + '/').find("/../") == std::string::npos;
}

void check_build_files(const Build& build) {
  std::size_t bytes = 0;
  for (const auto* list : {&build.headers, &build.files}) {
    for (const NamedText& file : *list) bytes += file.text.size();
  }
  if (build.headers.size() + build.files.size() > Quota::max_build_files ||
      bytes > Quota::max_build_file_bytes) {
    throw ClError(CL_OUT_OF_RESOURCES,
                  fmt::format("a build's headers pass the limit of {} files or {} MiB",
                              Quota::max_build_files, Quota::max_build_file_bytes >> 20));
  }
  for (const NamedText& file : build.files) {
    if (!stays_in_folder(file.name)) {
      throw ClError(CL_INVALID_VALUE, "a header's path leads out of the build's folder");
    }
  }
}

}  // namespace

void Quota::count(const Message& message) {
  if (const auto* queue = std::get_if<CreateQueue>(&message)) {
    require_room_for_object();
    queues_.insert(queue->id);
  } else if (const auto* storage = std::get_if<CreateStorage>(&message)) {
    count(*storage);
  } else if (const auto* question = std::get_if<Question>(&message)) {
    count(*question);
  } else if (const auto* release = std::get_if<Release>(&message)) {
    count(*release);
  }
}

template <class Id>
void Quota::hold(std::unordered_map<Id, Held>& all, Id id, DeviceId device, std::uint64_t size) {
  require_room_for_object();
  const DeviceId root = root_of(device);
  const std::uint64_t limit = limits_.device_memory;
  std::uint64_t& held = bytes_[root];
  if (limit != 0 && size > limit - held) {
    throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                  fmt::format("{} more bytes, beside the {} that this program holds on the device, "
                              "pass its limit of {} ({})",
                              size, held, limit, limits_.memory_rule));
  }
  if (all.try_emplace(id, Held{root, size}).second) held += size;
}

// An arena from a driver has its memory from the start, and one that the worker maps has none.
void Quota::count(const CreateStorage& storage) {
  const auto arena = storage.placement ? arenas_.find(storage.placement->arena) : arenas_.end();
  const bool is_counted = arena != arenas_.end() && arena->second.size > 0;
  hold(storages_, storage.id, storage.device, is_counted ? 0 : storage.size);
}

void Quota::count(const Question& question) {
  if (const auto* build = std::get_if<Build>(&question.subject)) {
    check_build_files(*build);
    require_room_for_object();
    programs_.insert(build->program);
  }
  if (const auto* arena = std::get_if<ReserveArena>(&question.subject)) {
    hold(arenas_, arena->id, arena->device, arena->address ? 0 : arena->size);
  }
  const auto* partition = std::get_if<Partition>(&question.subject);
  if (partition == nullptr || !partition->first) return;
  require_room_for_object();
  partitions_.insert(*partition->first);
  const DeviceId root = root_of(partition->parent);
  if (root_of(*partition->first) != root) roots_[*partition->first] = root;
}

void Quota::count(const Release& release) {
  if (const auto* queue = std::get_if<QueueId>(&release.id)) queues_.erase(*queue);
  if (const auto* program = std::get_if<ProgramId>(&release.id)) programs_.erase(*program);
  if (const auto* device = std::get_if<DeviceId>(&release.id)) partitions_.erase(*device);
  const auto give_back = [this](const auto& gone) {
    if (gone) bytes_[gone.mapped().root] -= gone.mapped().size;
  };
  if (const auto* id = std::get_if<StorageId>(&release.id)) give_back(storages_.extract(*id));
  if (const auto* id = std::get_if<ArenaId>(&release.id)) give_back(arenas_.extract(*id));
}

void Quota::require_room_for_object() const {
  const std::size_t objects =
      queues_.size() + programs_.size() + partitions_.size() + storages_.size() + arenas_.size();
  if (objects < limits_.objects) return;
  throw ClError(CL_OUT_OF_RESOURCES,
                fmt::format("this program holds its limit of {} queues, memory objects and "
                            "programs there (vcld --max-objects)",
                            limits_.objects));
}

DeviceId Quota::root_of(DeviceId device) const {
  const auto after = roots_.upper_bound(device);
  return after == roots_.begin() ? device : std::prev(after)->second;
}

}  // namespace vcl
