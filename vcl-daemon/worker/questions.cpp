#include "vcl-daemon/worker/questions.hpp"

#include "vcl-daemon/driver/build.hpp"
#include "vcl-daemon/driver/device_facts.hpp"

namespace vcl::daemon {

template <>
Questions::Answerer Questions::answerer(Build& build) {
  std::vector<std::shared_ptr<Executable>> inputs;
  inputs.reserve(build.objects.size());
  for (const ProgramId id : build.objects) inputs.push_back(objects_.programs.at(id));
  auto device = objects_.devices.at(build.device);
  return
      [this, device = std::move(device), inputs = std::move(inputs), request = std::move(build)] {
        BuildResult result = build_program(request, device, inputs, folder_, cache_);
        if (result.executable) objects_.programs.add(request.program, result.executable);
        return Content(std::move(result.built));
      };
}

template <>
Questions::Answerer Questions::answerer(GetBinary& question) {
  return [this, program = objects_.programs.at(question.program)] {
    std::string binary = program->binary();
    cache_.remember_binary(binary);
    return Content(std::move(binary));
  };
}

template <class Subject>
Questions::Answerer Questions::ask_program(ProgramId id, Subject& question) {
  return [program = objects_.programs.at(id), question = std::move(question)] {
    return Content(program->answer(question));
  };
}

template <>
Questions::Answerer Questions::answerer(GetSubGroupInfo& question) {
  return ask_program(question.program, question);
}

template <>
Questions::Answerer Questions::answerer(GetWorkGroupInfo& question) {
  return ask_program(question.program, question);
}

template <>
Questions::Answerer Questions::answerer(SuggestLocalSize& question) {
  return ask_program(question.launch.program, question);
}

template <>
Questions::Answerer Questions::answerer(ReserveArena& order) {
  return [this, device = objects_.devices.at(order.device), order] {
    require(device->addressing() == (order.address ? Addressing::worker : Addressing::driver),
            CL_INVALID_OPERATION);
    const auto arena = order.address ? std::make_shared<Arena>(*order.address, order.size)
                                     : std::make_shared<Arena>(device, order.size, clears_memory_);
    objects_.arenas.add(order.id, arena);
    return Content(std::uint64_t{reinterpret_cast<std::uintptr_t>(arena->base())});
  };
}

template <>
Questions::Answerer Questions::answerer(OpenDevice& question) {
  return [device = objects_.devices.at(question.device)] {
    device->context();
    return Content();
  };
}

template <>
Questions::Answerer Questions::answerer(GetDeviceInfo& question) {
  return [device = objects_.devices.at(question.device), name = question.name] {
    const auto guard = device->driver().guard();
    std::optional<std::string> bytes = query_bytes(clGetDeviceInfo, device->id(), name);
    if (!bytes) throw ClError(CL_INVALID_VALUE);
    return Content(std::move(*bytes));
  };
}

template <>
Questions::Answerer Questions::answerer(Partition& partition) {
  return [this, parent = objects_.devices.at(partition.parent), partition] {
    std::vector<DeviceFacts> facts;
    for (const auto& part : parent->partition(partition.properties)) {
      const auto place = static_cast<std::uint32_t>(facts.size());
      facts.push_back(describe_device(*part));
      facts.back().image_formats = image_formats_of(*part);
      if (partition.first) {
        objects_.devices.add(DeviceId{raw(*partition.first) + place}, part);
      }
    }
    return Content(std::move(facts));
  };
}

template <>
Questions::Answerer Questions::answerer(Unknown& /*question*/) {
  return []() -> Content { throw ClError(CL_INVALID_OPERATION, unknown_to_node); };
}

void Questions::ask(Question question, Job check) {
  Answerer find_content =
      std::visit([this](auto& subject) { return answerer(subject); }, question.subject);
  jobs_.post(
      [this, id = question.id, find_content = std::move(find_content), check = std::move(check)] {
        Outcome outcome = attempt([&] {
          if (check) check();
          client_.post(Answer{.id = id, .content = find_content()});
        });
        if (outcome.failed())
          client_.post(Answer{id, outcome.status, std::move(outcome.cause), {}});
      });
}

}  // namespace vcl::daemon
