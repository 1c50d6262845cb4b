#include "vcl-icd/api/enqueue.hpp"

namespace vcl::icd {
namespace {

std::vector<CommandRef> read_wait_list(const Queue& queue, const Events& events) {
  std::vector<CommandRef> commands(events.own.begin(), events.own.end());
  for (cl_event handle :
       optional_list(events.count, events.wait_list, CL_INVALID_EVENT_WAIT_LIST)) {
    const Event* event = Event::find(handle);
    require(event != nullptr, CL_INVALID_EVENT_WAIT_LIST);
    require(event->context.get() == &queue.context(), CL_INVALID_CONTEXT);
    commands.push_back(event->command);
  }
  return commands;
}

}  // namespace

CommandRef enqueue(Queue& queue, cl_command_type type, const Events& events, Request&& request,
                   Blocking blocking, Queue::Ordering ordering) {
  const std::vector<CommandRef> wait_list = read_wait_list(queue, events);
  const bool may_return_early = blocking == Blocking::until_taken && queue.looks_idle() &&
                                std::ranges::all_of(wait_list, [](const auto& before) {
                                  return before->shown_status() == CL_COMPLETE;
                                });

  const auto held = queue.share();  // another thread may release it during a wait
  const Command::Interest interest{.observed = events.made != nullptr || blocking != Blocking::no,
                                   .timed = events.made != nullptr && queue.profiling()};
  CommandRef command = queue.enqueue(std::move(request), wait_list, interest, ordering);
  if (may_return_early && !command->held() && !queue.link().lost()) {
    command->await_uploads();
    command->returned_early = true;
  } else if (blocking != Blocking::no) {
    command->await();
  }
  if (blocking != Blocking::no) {
    const cl_int earlier = queue.take_failure();
    require(!command->failed(), command->status);
    require(earlier == CL_SUCCESS, earlier);
  }
  if (events.made != nullptr) *events.made = Event::create(queue, command, type).handle();
  queue.throttle();
  return command;
}

CommandRef enqueue_in_two(Queue& queue, cl_command_type type, Request first, Request second,
                          cl_bool blocking, const Events& events) {
  const auto held = queue.share();  // another thread may release it during a wait
  const CommandRef begun = enqueue(queue, type, {events.count, events.wait_list}, std::move(first));
  return enqueue(queue, type, {.made = events.made, .own = {&begun, 1}}, std::move(second),
                 blocking_if(blocking));
}

void enqueue_together(cl_command_type type, std::vector<Enqueuing> entries) {
  std::vector<std::vector<CommandRef>> wait_lists;
  std::vector<std::shared_ptr<Queue>> held;  // another thread may release them during a wait
  for (const Enqueuing& each : entries) {
    wait_lists.push_back(read_wait_list(each.queue, each.events));
    held.push_back(each.queue.share());
  }
  for (auto wait_list = wait_lists.begin(); auto& [queue, events, request] : entries) {
    const bool observed = events.made != nullptr;
    const CommandRef command = queue.enqueue(std::move(request), *wait_list++,
                                             {observed, observed && queue.profiling()}, {});
    if (observed) *events.made = Event::create(queue, command, type).handle();
  }
  for (const auto& queue : held) queue->throttle();
}

std::shared_ptr<Memory> memory_for(const Queue& queue, cl_mem handle) {
  Memory& memory = Memory::from(handle);
  require(&memory.context() == &queue.context(), CL_INVALID_CONTEXT);
  return memory.share();
}

std::shared_ptr<Memory> buffer_for(const Queue& queue, cl_mem handle) {
  auto buffer = memory_for(queue, handle);
  require(!buffer->image(), CL_INVALID_MEM_OBJECT);
  require(buffer->is_aligned_for(queue.device()), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  return buffer;
}

std::shared_ptr<Memory> image_for(const Queue& queue, cl_mem handle) {
  auto image = memory_for(queue, handle);
  require(image->image().has_value(), CL_INVALID_MEM_OBJECT);
  require(queue.device().supports_images(), CL_INVALID_OPERATION);
  check_image_support(queue.device(), *image->image());
  return image;
}

void require_addressable(const Queue& queue, const Memory& memory) {
  const PhysicalDevice& device = queue.physical();
  if (memory.store().can_be_on(device) || device.is_lost()) return;
  const std::string text = fmt::format(
      "{} has no addresses for an allocation of another device's; copy it to one of its own",
      device.describe());
  log::error("{}", text);
  throw ClError(CL_INVALID_OPERATION, text);
}

void check_host_access(const Memory& memory, bool reads, bool writes) {
  require(!memory.has((reads ? CL_MEM_HOST_WRITE_ONLY : 0) | (writes ? CL_MEM_HOST_READ_ONLY : 0) |
                      CL_MEM_HOST_NO_ACCESS),
          CL_INVALID_OPERATION);
}

Box buffer_box(const Memory& buffer, std::size_t offset, std::size_t size) {
  const Box box = Box::linear(offset, size);
  require(box.fits(buffer.size()), CL_INVALID_VALUE);
  return box.moved(buffer.offset());
}

Box image_box(const Memory& image, const std::size_t* origin, const std::size_t* region) {
  require(origin != nullptr && region != nullptr, CL_INVALID_VALUE);
  const Box& all = image.image()->pixels;
  const std::uint64_t pixel = image.image()->pixel_size;
  for (std::size_t axis = 0;
       const std::uint64_t limit : {all.width / pixel, all.rows, all.slices}) {
    require(region[axis] > 0 && origin[axis] < limit && region[axis] <= limit - origin[axis],
            CL_INVALID_VALUE);
    ++axis;
  }
  const std::uint64_t offset =
      origin[0] * pixel + origin[1] * all.row_pitch + origin[2] * all.slice_pitch;
  return {image.offset() + offset, region[0] * pixel, region[1], region[2],
          all.row_pitch,           all.slice_pitch};
}

Portion buffer_range(const Queue& queue, cl_mem handle, size_t offset, size_t size) {
  auto buffer = buffer_for(queue, handle);
  const Box box = buffer_box(*buffer, offset, size);
  return {std::move(buffer), box};
}

Box rectangle(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch,
              std::uint64_t limit) {
  require(origin != nullptr && region != nullptr && region[0] > 0, CL_INVALID_VALUE);
  Box box{origin[0], region[0], region[1], region[2], row_pitch != 0 ? row_pitch : region[0]};
  const auto add_product = [](std::uint64_t& sum, std::uint64_t a, std::uint64_t b) {
    require(!__builtin_mul_overflow(a, b, &a) && !__builtin_add_overflow(sum, a, &sum),
            CL_INVALID_VALUE);
  };
  add_product(box.slice_pitch, box.row_pitch, box.rows);
  require(box.row_pitch >= box.width && (slice_pitch == 0 || (slice_pitch >= box.slice_pitch &&
                                                              slice_pitch % box.row_pitch == 0)),
          CL_INVALID_VALUE);
  if (slice_pitch != 0) box.slice_pitch = slice_pitch;
  add_product(box.offset, origin[1], box.row_pitch);
  add_product(box.offset, origin[2], box.slice_pitch);
  require(box.fits(limit), CL_INVALID_VALUE);
  return box;
}

Portion buffer_rectangle(const Queue& queue, cl_mem handle, const size_t* origin,
                         const size_t* region, size_t row_pitch, size_t slice_pitch) {
  auto buffer = buffer_for(queue, handle);
  const Box box =
      rectangle(origin, region, row_pitch, slice_pitch, buffer->size()).moved(buffer->offset());
  return {std::move(buffer), box};
}

Portion image_region(const Queue& queue, cl_mem handle, const size_t* origin,
                     const size_t* region) {
  auto image = image_for(queue, handle);
  const Box box = image_box(*image, origin, region);
  return {std::move(image), box};
}

}  // namespace vcl::icd
