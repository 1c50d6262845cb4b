// A worker's one session: its parts, and the client's messages that drive them.
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>

#include <csignal>

#include "vcl-daemon/driver/discovery.hpp"
#include "vcl-daemon/driver/node_memory.hpp"
#include "vcl-daemon/listener/worker_process.hpp"
#include "vcl-daemon/worker/actions.hpp"
#include "vcl-daemon/worker/allowance.hpp"
#include "vcl-daemon/worker/main.hpp"
#include "vcl-daemon/worker/peers.hpp"
#include "vcl-daemon/worker/questions.hpp"
#include "vcl-daemon/worker/sharing.hpp"
#include "vcl-daemon/worker/watchdog.hpp"
#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/protocol/overloaded.hpp"
#include "vcl-wire/protocol/quota.hpp"

namespace vcl::daemon {
namespace {

constexpr std::chrono::milliseconds no_deadline{-1};
constexpr std::chrono::seconds trim_interval{10};         // for giving the heaps' free pages back
constexpr std::chrono::milliseconds probe_interval{100};  // for deadlocks among sequences

/// Ends at once: a kernel may never end, and the system frees all that the drivers hold.
[[noreturn]] void end_worker(int status) { std::_Exit(status); }

/// The threads that drivers start inherit the batch policy, under which a woken thread does not
/// preempt the one that woke it. PoCL wakes its threads while it holds the lock that they need.
Discovery load_drivers() {
  const sched_param none{};
  const bool changed =
      ::sched_getscheduler(0) == SCHED_OTHER && ::sched_setscheduler(0, SCHED_BATCH, &none) == 0;
  Discovery found;
  if (changed) ::sched_setscheduler(0, SCHED_OTHER, &none);
  return found;
}

std::chrono::milliseconds shortest_grace() {
  return std::min(settings().node_timeout, hang_up_grace);
}

struct Arrival {
  Admission admission;
  Descriptor socket;
};

Arrival next_arrival() {
  std::optional<Packet> packet = receive_packet(WorkerProcess::control, no_deadline);
  if (!packet || packet->bytes.empty()) end_worker(0);  // the listener has gone
  return {decode<Admission>(packet->bytes), std::move(packet->descriptor)};
}

class Session final : Channel::Handler {
 public:
  Session(const Admission& opening, Discovery& found, Descriptor captured_stdout,
          const WorkerFolders& place)
      : key_(opening.session_key),
        own_devices_(opening.numbering.size()),
        clears_storage_(place.has_other_users),
        quota_(opening.limits),
        sharing_(pool_.poller(), Descriptor(WorkerProcess::sharing), client_.control(),
                 own_devices_, [this] { return traffic(); }),
        allowance_(Descriptor(opening.limits.must_reserve ? WorkerProcess::reservations : -1),
                   sharing_),
        reporter_(pool_.poller(), client_.control(), std::move(captured_stdout)),
        peers_(opening.claim.to, pool_.poller(), client_),
        questions_(objects_, client_.control(), place) {
    for (std::uint32_t id = 0; const DeviceIdentity identity : opening.numbering) {
      objects_.devices.add(DeviceId{id++}, found.take(identity));
    }
  }

  [[noreturn]] void run(Arrival first) {
    reconnect_deadline_.start(hang_up_grace);
    admit(std::move(first));
    arrivals_.arm();
    trim_.start(trim_interval);
    pool_.run();
  }

 private:
  void admit(Arrival arrival) {
    const Claim& claim = arrival.admission.claim;
    if (!arrival.socket) return;
    if (claim.role != Role::peer && claim.subflow == SubflowId::control) {
      watchdog_.watch(arrival.socket);
      local_ = claim.transport == TransportChoice::shm;
    }
    const Outcome outcome = attempt([&] {
      claim.role == Role::peer ? peers_.admit(arrival.admission, std::move(arrival.socket))
                               : client_.admit(arrival.admission, std::move(arrival.socket));
    });
    if (outcome.failed()) log::info("a connection failed as it began: {}", outcome.cause);
  }

  [[nodiscard]] Sharing::Traffic traffic() const {
    return {peers_.sum_of(&Bond::bytes_received), peers_.sum_of(&Bond::bytes_sent)};
  }

  void send_pending() {
    reporter_.report_if_due();
    peers_.flush();
  }

  void on_message(Message&& message) override {
    quota_.admit(message);
    std::visit(Overloaded{
                   [this](Operation& operation) { add(operation); },
                   [this](CreateQueue& queue) {
                     objects_.queues.add(
                         queue.id, std::make_shared<NativeQueue>(objects_.devices.at(queue.device),
                                                                 quota_.root_of(queue.device),
                                                                 queue.profiling, sharing_));
                   },
                   [this](CreateStorage& order) {
                     const std::shared_ptr<Storage> storage = make_storage(order);
                     storage->check_before_use(allowance_.add(order.id, quota_.held_by(order.id)));
                     objects_.storages.add(order.id, storage);
                   },
                   [this](Release& released) { release(released); },
                   [this](MeetPeer& peer) {
                     peer.ticket.key = masked(peer.ticket.key, key_, peer.site);
                     peers_.meet(peer.site, std::move(peer.ticket));
                   },
                   [this](LosePeer& peer) { peers_.lose(peer.site); },
                   [this](CancelGroup& order) { peers_.mailboxes().cancel(order.group); },
                   [this](ClientFacts& facts) { sharing_.introduce(std::move(facts)); },
                   [this](Lease& lease) { sharing_.lease(lease); },
                   [this](Farewell&) {
                     leaving_ = true;
                     sharing_.note_leaving();
                   },
                   [this](Question& question) {
                     const auto* arena = std::get_if<ReserveArena>(&question.subject);
                     Job check = arena != nullptr
                                     ? allowance_.add(arena->id, quota_.held_by(arena->id))
                                     : Job();
                     questions_.ask(std::move(question), std::move(check));
                   },
                   [](auto&) { throw ProtocolError("the client sent a worker's message"); },
               },
               message);
  }

  std::shared_ptr<Storage> make_storage(const CreateStorage& order) const {
    const auto& [id, device_id, size, image, placement] = order;
    const std::shared_ptr<Device> device = objects_.devices.at(device_id);
    if (!placement) return std::make_shared<Storage>(device, size, image, clears_storage_);
    const std::shared_ptr<Arena> arena = objects_.arenas.at(placement->arena);
    return std::make_shared<Storage>(device, size, arena->place(*device, placement->address, size),
                                     arena->lead_of(placement->address));
  }

  void add(Operation& operation) {
    auto queue = operation.queue != QueueId::none ? objects_.queues.at(operation.queue) : nullptr;
    const auto* sequence = std::get_if<Sequence>(&operation.action);
    if (queue && sequence != nullptr && sequence->membership) {
      probes_.start(probe_interval);
      if (sequence->membership->has_own_queue) {
        queue =
            std::make_shared<NativeQueue>(queue->device, queue->root, queue->profiling, sharing_);
      }
    }
    Work work = actions_.prepare(operation);
    if (!queue && std::holds_alternative<DriverCommand>(work)) {
      throw ProtocolError("a driver command names no queue");
    }
    graph_.add(operation, std::move(work), std::move(queue));
  }

  void release(const Release& released) {
    std::visit(Overloaded{
                   [this](QueueId id) { objects_.queues.remove(id); },
                   [this](StorageId id) {
                     objects_.storages.remove(id);
                     allowance_.remove(id);
                   },
                   [this](ArenaId id) {
                     objects_.arenas.remove(id);
                     allowance_.remove(id);
                   },
                   [this](DeviceId id) {
                     if (raw(id) >= own_devices_) return objects_.devices.remove(id);
                     objects_.devices.replace(id, objects_.devices.at(id)->closed());
                   },
                   [this](OpId id) { graph_.forget_failure(id); },
                   [this](ProgramId id) {
                     objects_.programs.remove(id);
                     actions_.forget(id);
                   },
               },
               released.id);
  }

  Payload receive_buffer(const FrameHeader& header) override {
    return peers_.buffer_for_client_frame(header);
  }

  void on_stream_frame(Frame&& frame) override { peers_.accept(std::move(frame)); }

  void on_drop(Drop kind, const std::string& cause) override {
    sharing_.report();
    if (kind == Drop::violation) {
      log::error("a worker gave up on its client: {}", cause);
      end_worker(1);
    }
    // Shared memory has no network to fail, so a drop means that the client has gone.
    if (leaving_ || local_) end_worker(0);
    reconnect_deadline_.start(kind == Drop::hung_up ? shortest_grace() : settings().node_timeout);
  }

  /// A deadline is not withdrawn when the client returns, so it may pass just as a later connection
  /// drops or is replaced.
  void end_if_abandoned() const {
    if (client_.control().time_detached() >= shortest_grace()) end_worker(0);
  }

  const Key key_;
  const std::size_t own_devices_;
  const bool clears_storage_;
  Quota quota_;
  ThreadPool pool_{[this] { send_pending(); }};
  Bond client_{pool_.poller(), *this};
  Sharing sharing_;
  Allowance allowance_;
  Objects objects_;
  Reporter reporter_;
  Peers peers_;
  Graph graph_{reporter_};
  Actions actions_{objects_,        client_.control(),  peers_.inbox(),
                   peers_.outbox(), peers_.mailboxes(), reporter_};
  Questions questions_;
  Watchdog watchdog_{pool_.poller()};

  Watch arrivals_{pool_.poller(), WorkerProcess::control, [this] {
                    admit(next_arrival());
                    arrivals_.arm();
                  }};
  Timer reconnect_deadline_{pool_.poller(), [this] { end_if_abandoned(); }};
  Timer probes_{pool_.poller(), [this] {
                  if (peers_.mailboxes().probe()) probes_.start(probe_interval);
                }};
  Timer trim_{pool_.poller(), [this] {
                sharing_.report();  // a session that only moves bytes has no other cause
                trim_node_memory();
                ::malloc_trim(0);
                trim_.start(trim_interval);
              }};
  std::atomic<bool> leaving_ = false;
  std::atomic<bool> local_ = false;
};

}  // namespace

void print_devices() {
  ::setenv("VCL_WORKER", "1", 1);
  const Discovery found;
  for (const std::string& problem : found.problems()) log::warn("{}", problem);
  fmt::print("{}", found.listing());
}

void run_primer() {
  load_drivers();
  WorkerProcess::send_report({});
  end_worker(0);
}

void run_worker(const WorkerFolders& place, std::span<const DeviceIdentity> described) {
  ::prctl(PR_SET_NAME, "vcld");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int socket :
       {WorkerProcess::control, WorkerProcess::sharing, WorkerProcess::reservations}) {
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  }
  RunningKernels::attach(Descriptor(WorkerProcess::kernels));
  // Chunks come and go at the network's pace, and must not cost page faults each time.
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);

  std::thread tls([] { std::ignore = attempt(prepare_tls); });
  Discovery found = load_drivers();
  tls.join();
  const DriverReport report = found.report(described);
  Descriptor captured_stdout = capture_stdout();
  WorkerProcess::send_report(report);

  Arrival first = next_arrival();
  Session session(first.admission, found, std::move(captured_stdout), place);
  session.run(std::move(first));
}

}  // namespace vcl::daemon
