// Holds everything that travels between machines against the bytes in tests/formats/protocol.txt.
//
// Lines are only ever added to that file. After an addition, give the new field or kind a sample of
// its own and leave the other samples as they are; the test then prints the lines to add. If an old
// line fails, ends of this version would misread each other: undo the change, or raise
// `protocol_version` and start the file anew.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <set>

#include "common/descriptor.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/flow/frame.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/node_status.hpp"
#include "vcl-wire/protocol/orders.hpp"

namespace vcl::layout {
namespace {

std::string in_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  return hex;
}

std::string from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

/// Fields are named and their values differ, so that no two can change places unseen. Each
/// enumeration has its last value.
class Samples {
 public:
  struct Sample {
    std::string bytes;
    std::function<std::string(const std::string&)> recode;
  };

  Samples() {
    add_actions();
    add_questions();
    add_messages();
    add_greeting();
    add_orders();
    add_fixed_parts();
  }

  std::map<std::string, Sample> all;
  std::map<std::string, std::set<std::size_t>> kinds;  // of each variant, those with a sample

 private:
  template <class T>
  void add(const std::string& name, const T& value) {
    all[name] = {encode(value), [](const std::string& bytes) { return encode(decode<T>(bytes)); }};
  }
  void add_bytes(const std::string& name, std::string_view bytes) {
    all[name] = {std::string(bytes), std::identity()};
  }
  void message(const std::string& name, const Message& sample) {
    kinds["Message"].insert(sample.index());
    add(name, sample);
  }
  void action(const std::string& name, const Action& sample) {
    kinds["Action"].insert(sample.index());
    message(name, Operation{.id = OpId{1},
                            .queue = QueueId{2},
                            .needs = {OpId{3}},
                            .after = {OpId{4}},
                            .doomed = name == "Marker",
                            .timed = name == "Report",
                            .action = sample});
  }
  void instruction(const std::string& name, const Instruction& sample) {
    kinds["Instruction"].insert(sample.index());
    action(name, Sequence{.instructions = {sample}});
  }
  void question(const std::string& name, const decltype(Question::subject)& sample) {
    kinds["Question"].insert(sample.index());
    message(name, Question{.id = RequestId{1}, .subject = sample});
  }
  void order(const std::string& name, const Order& sample) {
    kinds["Order"].insert(sample.index());
    add(name, sample);
  }

  const Box box_{.offset = 1, .width = 2, .rows = 3, .slices = 4, .row_pitch = 5, .slice_pitch = 6};
  const Extent extent_{.storage = StorageId{7}, .box = box_};
  const ImageFormat format_{.order = 8, .type = 9};
  const ImageLayout image_{
      .type = 1, .access = 2, .format = format_, .pixel_size = 3, .pixels = box_};
  const View view_{
      .storage = StorageId{1},
      .offset = 2,
      .size = 3,
      .image = ImageView{.access = 4, .format = format_, .width = 5, .height = 6, .row_pitch = 7}};
  const DeviceFacts device_{.properties = {{.name = 1, .bytes = "b"}},
                            .image_formats = {{.access = 2, .type = 3, .formats = {format_}}},
                            .platform = {.name = "n", .vendor = "v", .version = "1"},
                            .identity = DeviceIdentity{4},
                            .addressing = Addressing::worker};
  const ClientFacts client_{.name = "n",
                            .user = "u",
                            .host = "h",
                            .pid = 1,
                            .weight = 2,
                            .survives = true,
                            .moves = 3,
                            .recoveries = 4,
                            .departure = {.is_under_way = true, .move_order = 5, .obstacle = "o"}};

  void add_actions() {
    action("Marker", Marker{});
    action("Report", Report{.asked = 1});
    action("Launch",
           Launch{.program = ProgramId{1},
                  .kernel = 2,
                  .changed = {{.index = 3},
                              {4, "v"},
                              {5, view_},
                              {6, SamplerState{.normalized = 7, .addressing = 8, .filter = 9}},
                              {10, LocalBytes{.size = 11}}},
                  .dimensions = 3,
                  .offset = {12},
                  .global = {13},
                  .local = {14},
                  .indirect = {StorageId{15}}});
    action("Fill", Fill{.target = extent_, .pattern = "p"});
    action("FillImage", FillImage{.image = view_, .origin = {1}, .region = {2}, .color = {3}});
    action("Copy", Copy{.source = extent_, .target = {}});
    action("Send", Send{.to = SiteId{1},
                        .stream = OpId{2},
                        .source = extent_,
                        .compression = Compression::always,
                        .digests = true});
    action("Receive", Receive{.from = SiteId{1}, .target = extent_, .has_spare = true});
    action("Refetch", Refetch{.stalled = OpId{1}, .from = SiteId{2}});
    action("Subdivide", Subdivide{.storage = StorageId{1}});
    action("CopyVariable", CopyVariable{.program = ProgramId{1},
                                        .name = "n",
                                        .offset = 2,
                                        .bytes = extent_,
                                        .writes_variable = true});
    action("UnknownAction", Unknown{});
    action("Sequence",
           Sequence{.objects = {view_},
                    .membership = Membership{.group = GroupId{1},
                                             .member = 2,
                                             .peers = {{.member = 3, .site = SiteId{4}}},
                                             .has_own_queue = true}});

    namespace step = vcl::instruction;
    const step::Part part{.object = 7, .box = box_};
    instruction("Run", step::Run{.values = {"v"},
                                 .objects = {{.index = 1, .object = 2}},
                                 .increments = {{.index = 3, .loop = 4, .amount = 5},
                                                {.amount = 6U},
                                                {.amount = 7L},
                                                {.amount = 8UL},
                                                {.amount = 9.F},
                                                {.amount = 1.}}});
    instruction("CopyPart", step::Copy{.source = part, .target = {}});
    instruction("FillPart", step::Fill{.target = part, .pattern = "p"});
    instruction("FillImagePart", step::FillImage{.object = 1, .fill = {}});
    instruction("Loop", step::Loop{.iterations = 1});
    instruction("EndLoop", step::EndLoop{.count = part});
    instruction("Swap", step::Swap{.first = 1, .second = 2});
    instruction("ExitIf",
                step::ExitIf{.number = part, .comparison = Comparison::greater_equal, .value = 1});
    instruction("SendPart", step::Send{.peer = 1, .source = part});
    instruction("ReceivePart", step::Receive{.peer = 1, .target = part});
  }

  void add_questions() {
    question("Build", Build{.program = ProgramId{1},
                            .device = DeviceId{2},
                            .input = Build::Input::objects,
                            .stage = Build::Stage::build,
                            .content = "c",
                            .objects = {ProgramId{5}},
                            .options = "o",
                            .headers = {{.name = "h", .text = "t"}},
                            .files = {{"f", "g"}},
                            .constants = {{.id = 6, .bytes = "b"}},
                            .complete = false});
    question("GetBinary", GetBinary{.program = ProgramId{1}});
    question("GetSubGroupInfo",
             GetSubGroupInfo{
                 .program = ProgramId{1}, .kernel = 2, .name = 3, .input = "i", .output_size = 4});
    question("Partition",
             Partition{.parent = DeviceId{1}, .properties = {2}, .first = DeviceId{3}});
    question("OpenDevice", OpenDevice{.device = DeviceId{1}});
    question("GetDeviceInfo", GetDeviceInfo{.device = DeviceId{1}, .name = 2});
    question("GetWorkGroupInfo", GetWorkGroupInfo{.program = ProgramId{1}, .kernel = 2, .name = 3});
    question("SuggestLocalSize", SuggestLocalSize{.launch = {}, .images = {image_}});
    question("ReserveArena",
             ReserveArena{.id = ArenaId{1}, .device = DeviceId{2}, .size = 3, .address = 4});
    question("UnknownQuestion", Unknown{});

    const ParameterFacts parameter{.kind = ParameterKind::local,
                                   .size = 1,
                                   .address = 2,
                                   .access = 3,
                                   .qualifiers = 4,
                                   .type = "t",
                                   .name = "n"};
    const KernelFacts kernel{.name = "k",
                             .attributes = "a",
                             .parameters = {parameter},
                             .work_group_size = 1,
                             .preferred_multiple = 2,
                             .local_memory = 3,
                             .private_memory = 4,
                             .required_size = {5},
                             .global_size = {6}};
    message("Answer", Answer{.id = RequestId{1}, .status = -2, .cause = "c"});
    message("Built", Answer{.content = Built{.status = -1,
                                             .log = "l",
                                             .binary_type = 2,
                                             .global_variables = 3,
                                             .kernels = {kernel},
                                             .alignments = {{.type = "t", .bytes = 4}}}});
    message("AnswerOfBytes", Answer{.content = "b"});
    message("AnswerOfDevices", Answer{.content = std::vector{device_}});
    message("AnswerOfAddress", Answer{.content = 1UL});
  }

  void add_messages() {
    message("CreateQueue", CreateQueue{.id = QueueId{1}, .device = DeviceId{2}, .profiling = true});
    message("CreateStorage",
            CreateStorage{.id = StorageId{1},
                          .device = DeviceId{2},
                          .size = 3,
                          .image = image_,
                          .placement = Placement{.arena = ArenaId{4}, .address = 5}});
    message("ReleaseQueue", Release{QueueId{1}});
    message("ReleaseStorage", Release{StorageId{1}});
    message("ReleaseProgram", Release{ProgramId{1}});
    message("ReleaseDevice", Release{DeviceId{1}});
    message("ReleaseOperation", Release{OpId{1}});
    message("ReleaseArena", Release{ArenaId{1}});
    message("MeetPeer", MeetPeer{.site = SiteId{1},
                                 .ticket = {.address = {"h", 2},
                                            .local_socket = "s",
                                            .transport = TransportChoice::tls,
                                            .session = {4},
                                            .key = {{5}}}});
    message("LosePeer", LosePeer{.site = SiteId{1}});
    message("Farewell", Farewell{});
    message("Progress", Progress{.ended = {{.first = OpId{1}, .count = 2}},
                                 .failures = {{.op = OpId{3}, .status = -4, .cause = "c"}},
                                 .times = {{.op = OpId{5}, .start = 6, .end = 7}},
                                 .clock = 8,
                                 .echo = 9});
    message("Output", Output{.text = "t"});
    message("Relaying", Relaying{.site = SiteId{1}, .cause = "c"});
    message("ClientFacts", client_);
    message("Lease", Lease{.device = DeviceId{1}, .ticket = 2, .patience = 3});
    message("NodeState",
            NodeState{.drained = true,
                      .cpu_load = 1,
                      .own_load = 2,
                      .load_limit = 3,
                      .temperature = 4,
                      .memory_total = 5,
                      .memory_available = 6,
                      .clients = 7,
                      .users = 8,
                      .devices = {{.leased = true, .answered_lease = 9, .lease_ending = "e"},
                                  {.shared = true},
                                  {.held_up = true},
                                  {.refused_lease = true}},
                      .move_orders = 10,
                      .move_to = DaemonId{11}});
    message("NodeStateHot", NodeState{.overheated = true, .closed = true});
    message("Stalled", Stalled{.op = OpId{1}});
    message("SubflowSignal",
            SubflowSignal{.kind = SubflowSignal::Kind::closed, .id = SubflowId{3}, .received = 4});
    message("CancelGroup", CancelGroup{.group = GroupId{1}});
    message("UnknownMessage", Unknown{});
  }

  void add_greeting() {
    add("Welcome", Welcome{.refusal = "r",
                           .devices = {device_},
                           .numbering = {DeviceIdentity{1}},
                           .status = "s",
                           .machine = "m",
                           .rotation = 2,
                           .local_socket = "l",
                           .peer_address = Endpoint{"p", 3},
                           .limits = {.objects = 4,
                                      .device_memory = 5,
                                      .memory_rule = "u",
                                      .max_weight = 6,
                                      .must_reserve = true},
                           .features = {"f"},
                           .withheld = "w",
                           .is_dismissal = true});
    const DeviceUse use{.lease = DeviceUse::Leasing::holds,
                        .waiting = true,
                        .busy = 1,
                        .busy_time = 3,
                        .kernels = 4,
                        .memory = 5};
    add("NodeStatus", NodeStatus{.version = "v",
                                 .age = 1,
                                 .sessions = 2,
                                 .temperature_limit = 3,
                                 .devices = {{.name = "n",
                                              .vendor = "v",
                                              .driver = "d",
                                              .type = "t",
                                              .memory_total = 4,
                                              .memory_used = 5,
                                              .busy = 6,
                                              .busy_time = 7,
                                              .kernels = 8,
                                              .pci_address = "p",
                                              .temperature = 9,
                                              .memory_free = 10}},
                                 .clients = {{.number = 11,
                                              .facts = client_,
                                              .key_name = "k",
                                              .age = 12,
                                              .devices = {use},
                                              .weight = 13}},
                                 .driver_problems = {"p"}});
  }

  void add_orders() {
    order("Drain", order::Drain{.drained = false, .closed = true});
    order("Move", order::Move{.client = 1, .to = DaemonId{2}});
    order("Kill", order::Kill{.client = 1, .reason = "r"});
    order("BreakLease", order::BreakLease{.client = 1, .reason = "r"});
    order("ReadUsage", order::ReadUsage{.since = 1, .page = 2});
    const SessionRecord session{
        .daemon = DaemonId{1},
        .client = 2,
        .key = "k",
        .key_id = "i",
        .user = "u",
        .host = "h",
        .program = "p",
        .pid = 3,
        .start = 4,
        .end = 5,
        .devices = {{.index = 6, .name = "n", .busy_time = 7, .kernels = 8, .peak_memory = 9}},
        .bytes_received = 10,
        .bytes_sent = 11,
        .ending = "e",
        .detail = "d"};
    add("Receipt", Receipt{.refusal = "r",
                           .clients = {1},
                           .usage = {.sessions = {session}, .next = 2, .problems = {"p"}}});
  }

  /// These are sent as they are in memory, and cannot grow.
  void add_fixed_parts() {
    const Challenge challenge{.preamble = Preamble::ours(), .nonce = {1}};
    const Proof proof{.preamble = Preamble::ours(),
                      .role = Role::peer,
                      .transport = TransportChoice::tls,
                      .subflow = SubflowId{1},
                      .from = SiteId{2},
                      .to = SiteId{4},
                      .session = {5},
                      .nonce = {7},
                      .mac = {8}};
    const Transcript transcript(Key{{9}}, challenge, proof);
    add_bytes("Challenge", bytes_of(challenge));
    add_bytes("Proof", bytes_of(proof));
    add_bytes("Verdict", bytes_of(Verdict{.kind = Verdict::Kind::late, .size = 1, .mac = {2}}));
    add_bytes("Reply", transcript.reply("w"));
    add_bytes("Sealed",
              transcript.seal(Sealed::order, "o") + transcript.seal(Sealed::receipt, "r"));
    add_bytes("Keys",
              bytes_of(std::array{transcript.link_key(), peer_key(transcript.session_key())}));
    add_bytes("FrameHeader", bytes_of(FrameHeader{.kind = FrameKind::probe,
                                                  .compressed = 1,
                                                  .bulk = 2,
                                                  .ends_message = 3,
                                                  .size = 4,
                                                  .received = 5,
                                                  .from = SiteId{6},
                                                  .to = SiteId{7},
                                                  .stream = OpId{8},
                                                  .position = 9}));
  }
};

std::multimap<std::string, std::string> recorded() {
  std::ifstream file(RECORDED_BYTES);
  std::multimap<std::string, std::string> lines;
  for (std::string name, hex; file >> name >> hex;) lines.emplace(name, hex);
  return lines;
}

TEST(Layout, EveryKindHasASample) {
  auto kinds = Samples().kinds;
  EXPECT_EQ(kinds["Message"].size(), std::variant_size_v<Message>);
  EXPECT_EQ(kinds["Action"].size(), std::variant_size_v<Action>);
  EXPECT_EQ(kinds["Instruction"].size(), std::variant_size_v<Instruction>);
  EXPECT_EQ(kinds["Question"].size(), std::variant_size_v<decltype(Question::subject)>);
  EXPECT_EQ(kinds["Order"].size(), std::variant_size_v<Order>);
}

TEST(Layout, WhatIsSentTodayHasBeenRecorded) {
  const auto lines = recorded();
  std::string missing;
  for (const auto& [name, sample] : Samples().all) {
    const std::pair<const std::string, std::string> line{name, in_hex(sample.bytes)};
    if (std::ranges::count(lines, line) == 0) missing += line.first + ' ' + line.second + '\n';
  }
  EXPECT_TRUE(missing.empty()) << "If the change is meant, add to " RECORDED_BYTES ":\n" << missing;
}

TEST(Layout, WhatHasEverBeenRecordedMeansTheSameToday) {
  const Samples samples;
  ASSERT_FALSE(recorded().empty());
  for (const auto& [name, hex] : recorded()) {
    const Samples::Sample& today = samples.all.at(name);
    EXPECT_EQ(in_hex(today.recode(from_hex(hex))), in_hex(today.bytes)) << name;
  }
}

}  // namespace
}  // namespace vcl::layout
