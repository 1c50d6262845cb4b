// Every message between a client and its workers. docs/protocol.md tells how they fit together.
#pragma once

#include <variant>

#include "vcl-wire/protocol/node_state.hpp"
#include "vcl-wire/protocol/sequence.hpp"
#include "vcl-wire/protocol/ticket.hpp"

namespace vcl {

// ---- To a worker, with no answer ----

/// A node of the graph that a worker runs. Edges name only its earlier operations, so none cycle.
struct Operation {
  OpId id{};
  QueueId queue{};          ///< the native queue for its driver commands, if any
  std::vector<OpId> needs;  ///< it waits for these, and fails if one does
  std::vector<OpId> after;  ///< it only waits for these
  bool doomed = false;      ///< something that it needs is already known to have failed
  bool timed = false;       ///< its Times are wanted
  Action action;
  void serialize(auto& archive) { archive(id, queue, needs, after, doomed, timed, action); }
};

struct CreateQueue {
  QueueId id{};
  DeviceId device{};
  bool profiling = false;
  void serialize(auto& archive) { archive(id, device, profiling); }
};

/// The address that a storage must have.
struct Placement {
  ArenaId arena{};
  std::uint64_t address = 0;
  void serialize(auto& archive) { archive(arena, address); }
};

/// The device's memory is taken only when an operation first runs on it.
struct CreateStorage {
  StorageId id{};
  DeviceId device{};
  std::uint64_t size = 0;
  std::optional<ImageLayout> image;
  std::optional<Placement> placement;
  void serialize(auto& archive) { archive(id, device, size, image, placement); }
};

/// The id will not be named again. Operations already sent keep what they use. An OpId is that of
/// a failed operation, which the worker remembers until then. One of the node's own devices keeps
/// its id, and only gives up its native context.
struct Release {
  std::variant<QueueId, StorageId, ProgramId, DeviceId, OpId, ArenaId> id;
  void serialize(auto& archive) { archive(id); }
};

/// Comes before the first operation that names `site`.
struct MeetPeer {
  SiteId site{};
  Ticket ticket;  ///< its key is masked: see `masked`
  void serialize(auto& archive) { archive(site, ticket); }
};

/// The client has given up on `site`: streams to and from it fail, now and later.
struct LosePeer {
  SiteId site{};
  void serialize(auto& archive) { archive(site); }
};

/// A member of a group of sequences has failed, so those on this node are to fail too.
struct CancelGroup {
  GroupId group{};
  void serialize(auto& archive) { archive(group); }
};

/// The client is exiting: when its connection ends, it will not be back.
struct Farewell {};

// ---- Questions, each of which gets one Answer ----

struct SpecializationConstant {
  std::uint32_t id = 0;
  std::string bytes;
  void serialize(auto& archive) { archive(id, bytes); }
};

/// Makes `program` on one device. Answered by Built.
struct Build {
  enum class Input : std::uint8_t { source, il, binary, built_in, objects };
  enum class Stage : std::uint8_t { load, compile, link, build };

  ProgramId program{};
  DeviceId device{};
  Input input{};
  Stage stage{};
  std::string content;  ///< source, IL, the driver's binary, or the names of built-in kernels
  std::vector<ProgramId> objects;
  std::string options;
  std::vector<NamedText> headers;  ///< embedded ones
  std::vector<NamedText> files;    ///< to be laid out in the build's working folder
  std::vector<SpecializationConstant> constants;
  bool complete = true;  ///< it needs no file of the node's

  void serialize(auto& archive) {
    archive(program, device, input, stage, content, objects, options, headers, files, constants,
            complete);
  }
};

struct TypeAlignment {
  std::string type;
  std::uint64_t bytes = 0;

  void serialize(auto& archive) { archive(type, bytes); }
};

struct Built {
  cl_int status = CL_SUCCESS;
  std::string log;
  cl_program_binary_type binary_type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::uint64_t global_variables = 0;
  std::vector<KernelFacts> kernels;
  std::vector<TypeAlignment> alignments;  ///< of the structs that kernels take by value
  void serialize(auto& archive) {
    archive(status, log, binary_type, global_variables, kernels, alignments);
  }
};

/// Answered by the driver's binary.
struct GetBinary {
  ProgramId program{};
  void serialize(auto& archive) { archive(program); }
};

/// Answered by the driver's bytes.
struct GetSubGroupInfo {
  ProgramId program{};
  std::uint32_t kernel = 0;
  cl_kernel_sub_group_info name = 0;
  std::string input;
  std::uint64_t output_size = 0;
  void serialize(auto& archive) { archive(program, kernel, name, input, output_size); }
};

/// For a property that KernelFacts lacks. Answered by the driver's bytes.
struct GetWorkGroupInfo {
  ProgramId program{};
  std::uint32_t kernel = 0;
  cl_kernel_work_group_info name = 0;
  void serialize(auto& archive) { archive(program, kernel, name); }
};

/// Answered by the bytes of the local size that the driver would choose. The launch has all its
/// arguments, with null for each buffer. Each View stands for the next of `images`.
struct SuggestLocalSize {
  Launch launch;
  std::vector<ImageLayout> images;
  void serialize(auto& archive) { archive(launch, images); }
};

/// Sets addresses aside for storages with a Placement. Answered by the first of them.
struct ReserveArena {
  ArenaId id{};
  DeviceId device{};
  std::uint64_t size = 0;
  /// Without one, the device's driver chooses, and the memory is taken at once.
  std::optional<std::uint64_t> address;
  void serialize(auto& archive) { archive(id, device, size, address); }
};

/// Answered by the parts' facts. They are numbered from `first`; with none, only counted.
struct Partition {
  DeviceId parent{};
  std::vector<std::int64_t> properties;
  std::optional<DeviceId> first;
  void serialize(auto& archive) { archive(parent, properties, first); }
};

/// Makes the device's native context, which a driver may refuse. The answer has no content.
struct OpenDevice {
  DeviceId device{};

  void serialize(auto& archive) { archive(device); }
};

/// For a property that changes. Answered by the driver's bytes.
struct GetDeviceInfo {
  DeviceId device{};
  cl_device_info name = 0;

  void serialize(auto& archive) { archive(device, name); }
};

struct Question {
  RequestId id{};
  std::variant<Build, GetBinary, GetSubGroupInfo, Partition, OpenDevice, GetDeviceInfo,
               GetWorkGroupInfo, SuggestLocalSize, ReserveArena, Unknown>
      subject;
  void serialize(auto& archive) { archive(id, subject); }
};

// ---- From a worker ----

struct Answer {
  RequestId id{};
  cl_int status = CL_SUCCESS;
  std::string cause;  ///< of an error
  std::variant<std::monostate, Built, std::string, std::vector<DeviceFacts>, std::uint64_t> content;
  void serialize(auto& archive) { archive(id, status, cause, content); }
};

struct OpRun {
  OpId first{};
  std::uint32_t count = 0;
  void serialize(auto& archive) { archive(first, count); }
};

/// In nanoseconds of the worker's steady clock.
struct Times {
  OpId op{};
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  void serialize(auto& archive) { archive(op, start, end); }
};

struct Failure {
  OpId op{};
  cl_int status = 0;
  std::string cause;  ///< empty if the failure was passed on from elsewhere
  void serialize(auto& archive) { archive(op, status, cause); }
};

/// The operations that have ended since the last Progress.
struct Progress {
  std::vector<OpRun> ended;  ///< failed ones too
  std::vector<Failure> failures;
  std::vector<Times> times;
  std::uint64_t clock = 0;  ///< when it was sent
  /// The latest new Report's `asked`, plus the time since it came; or 0. The client's clock
  /// minus this is one round trip, however long the operations took.
  std::uint64_t echo = 0;
  void serialize(auto& archive) { archive(ended, failures, times, clock, echo); }
};

/// Kernels' printf text. It comes before the Progress that ends its kernel.
struct Output {
  std::string text;
  void serialize(auto& archive) { archive(text); }
};

/// The worker cannot reach `site`, and now sends that site's stream frames through the client.
struct Relaying {
  SiteId site{};
  std::string cause;
  void serialize(auto& archive) { archive(site, cause); }
};

/// The sender of a Receive that has a spare has failed. A Refetch must follow.
struct Stalled {
  OpId op{};

  void serialize(auto& archive) { archive(op); }
};

// ---- Between any two sites ----

/// A subflow's sender asks for it to be opened, if it cannot dial, and to be closed. Its receiver
/// says when it has been closed, asked or not.
struct SubflowSignal {
  enum class Kind : std::uint8_t { open, close, closed };

  Kind kind{};
  SubflowId id{};
  std::uint64_t received = 0;  ///< with `closed`: how many of its frames have arrived

  void serialize(auto& archive) { archive(kind, id, received); }
};

/// A message's place in this list is its number on the wire.
using Message = std::variant<Operation, CreateQueue, CreateStorage, Release, MeetPeer, LosePeer,
                             Farewell, Question, Answer, Progress, Output, Relaying, ClientFacts,
                             Lease, NodeState, Stalled, SubflowSignal, CancelGroup, Unknown>;

}  // namespace vcl
