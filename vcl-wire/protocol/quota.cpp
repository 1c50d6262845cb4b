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

void Quota::count(const CreateStorage& storage) {
  require_room_for_object();
  const DeviceId root = root_of(storage.device);
  const std::uint64_t limit = limits_.device_memory;
  std::uint64_t& held = bytes_[root];
  if (limit != 0 && storage.size > limit - held) {
    throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                  fmt::format("{} more bytes, beside the {} that this program holds on the device, "
                              "pass its limit of {} (vcld --max-memory)",
                              storage.size, held, limit));
  }
  if (storages_.try_emplace(storage.id, Storage{root, storage.size}).second) held += storage.size;
}

void Quota::count(const Question& question) {
  if (const auto* build = std::get_if<Build>(&question.subject)) {
    check_build_files(*build);
    require_room_for_object();
    programs_.insert(build->program);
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
  if (const auto* storage = std::get_if<StorageId>(&release.id)) {
    if (const auto gone = storages_.extract(*storage)) {
      bytes_[gone.mapped().root] -= gone.mapped().size;
    }
  }
}

void Quota::require_room_for_object() const {
  if (queues_.size() + programs_.size() + partitions_.size() + storages_.size() < limits_.objects) {
    return;
  }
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
