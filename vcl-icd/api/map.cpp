// Mapping and migration: both only say where bytes are to be.
#include "vcl-icd/api/requests.hpp"

namespace vcl::icd {
namespace {

void* map_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t size, cl_uint count, const cl_event* wait_list,
                 cl_event* event) {
  Queue& queue = Queue::from(handle);
  const auto memory = buffer_for(queue, buffer);
  return enqueue_map(queue, CL_COMMAND_MAP_BUFFER, {memory, buffer_box(*memory, offset, size)},
                     flags, blocking, {count, wait_list, event});
}

void* map_image(cl_command_queue handle, cl_mem image, cl_bool blocking, cl_map_flags flags,
                const std::size_t* origin, const std::size_t* region, std::size_t* row_pitch,
                std::size_t* slice_pitch, cl_uint count, const cl_event* wait_list,
                cl_event* event) {
  Queue& queue = Queue::from(handle);
  const auto memory = image_for(queue, image);
  const Box box = image_box(*memory, origin, region);
  const std::uint64_t layer_pitch = slice_pitch_of(*memory->image());
  require(row_pitch != nullptr && (slice_pitch != nullptr || layer_pitch == 0), CL_INVALID_VALUE);
  *row_pitch = box.row_pitch;
  if (slice_pitch != nullptr) *slice_pitch = layer_pitch;
  return enqueue_map(queue, CL_COMMAND_MAP_IMAGE, {memory, box}, flags, blocking,
                     {count, wait_list, event});
}

void unmap(cl_command_queue handle, cl_mem object, void* pointer, cl_uint count,
           const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  enqueue_unmap(queue, CL_COMMAND_UNMAP_MEM_OBJECT, memory_for(queue, object), pointer,
                {count, wait_list, event});
}

MigrateRequest request_object_migration(const Queue& queue, cl_uint count, const cl_mem* handles,
                                        cl_mem_migration_flags flags) {
  std::vector<Portion> portions;
  for (cl_mem handle : required_list(count, handles)) {
    const auto memory = memory_for(queue, handle);
    portions.push_back({memory, memory->whole()});
  }
  return request_migration(std::move(portions), flags);
}

}  // namespace

void* enqueue_map(Queue& queue, cl_command_type type, const Portion& portion, cl_map_flags flags,
                  cl_bool blocking, const Events& events) {
  const auto& [memory, box] = portion;
  constexpr cl_map_flags both = CL_MAP_READ | CL_MAP_WRITE;
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION || (flags & ~both) == 0, CL_INVALID_VALUE);
  if (flags == 0) flags = both;
  check_host_access(*memory, (flags & CL_MAP_READ) != 0, flags != CL_MAP_READ);

  Store& store = memory->store();
  store.keep_host_memory();
  void* pointer = store.mapped_memory() + box.offset;
  const auto edits = flags != CL_MAP_READ ? std::make_shared<MappingEdits>() : nullptr;
  enqueue(queue, type, events, MapRequest{portion, flags, edits}, blocking_if(blocking));
  memory->mappings().insert({pointer, {box, edits}});
  return pointer;
}

void enqueue_unmap(Queue& queue, cl_command_type type, const std::shared_ptr<Memory>& memory,
                   const void* pointer, const Events& events) {
  // The enqueue may wait, and let other threads change the mappings.
  auto& mappings = memory->mappings();
  const auto oldest = mappings.lower_bound(pointer);
  require(oldest != mappings.end() && oldest->first == pointer, CL_INVALID_VALUE);
  const auto [box, edits] = oldest->second;
  enqueue(queue, type, events, edits ? UnmapRequest{{memory, box}, edits} : Request());
  if (mappings.contains(pointer)) mappings.erase(mappings.lower_bound(pointer));
}

MigrateRequest request_migration(std::vector<Portion> portions, cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags known =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require((flags & ~known) == 0, CL_INVALID_VALUE);
  return {std::move(portions), flags};
}

void add_map_calls(cl_icd_dispatch& table) {
  table.clEnqueueMapBuffer = entry<map_buffer>;
  table.clEnqueueMapImage = entry<map_image>;
  table.clEnqueueUnmapMemObject = entry<unmap>;
  table.clEnqueueMigrateMemObjects =
      enqueue_entry<request_object_migration, CL_COMMAND_MIGRATE_MEM_OBJECTS>;
}

}  // namespace vcl::icd
