#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "dataflow/address_hazards.hpp"
#include "dataflow/planner.hpp"
#include "vcl-icd/session/bulk_threads.hpp"
#include "vcl-icd/session/link.hpp"
#include "vcl-icd/session/waits.hpp"
#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/outbox.hpp"

namespace vcl::icd {

/// The platform's one lock, its links and its threads: one reads the control channels while no
/// caller does, one runs the program's callbacks, and others move bulk bytes. Nothing starts before
/// the first link. It is never destroyed, so that static destructors can use it, and a forked child
/// gets a fresh one.
///
/// Unless a comment says otherwise, everything in this library is used under the lock. It is never
/// held while bytes move or the program's code runs.
class Runtime final : public FrameSink {
 public:
  /// On release, it runs what was put off with `later` and `flush_soon`.
  class Lock {
   public:
    Lock();
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

   private:
    Runtime& runtime_;
  };

  /// Runs `work` with the lock released.
  void unlocked(const Job& work);

  /// Blocks, with the lock released, until `done()` holds under it. Meanwhile the caller reads the
  /// sockets itself, if nobody else does: a hand-off costs as much as a round trip.
  void wait_until(const std::function<bool()>& done);

  /// Runs the library's own `job` on this thread, once the lock is released.
  void later(Job job) { later_.push_back(std::move(job)); }

  /// Runs the program's code on the callback thread, or, if it is the doing of a call that runs
  /// under `calling_back_here`, before that call returns.
  void call_back(Job job);
  void calling_back_here() { callbacks_here_ = true; }

  void flush_soon() { flush_due_ = true; }
  void flush_when_idle();

  /// Runs `job` under the lock when the program next blocks, or has sent nothing for a millisecond.
  void when_program_pauses(Job job) { pause_jobs_.push_back(std::move(job)); }

  /// For the program's own flushes. While they come in a burst and no node has been heard from,
  /// they share their writes to the sockets, and each leaves within a fifth of a millisecond.
  void flush_as_asked();
  void note_answer() { flushes_in_burst_ = 0; }

  SiteId new_site() { return take_next(last_site_); }
  Link& add_link(Node& node, const Call& opening, Dialed& dialed);
  Link& link(SiteId site);
  void lose(SiteId site);

  /// Tells the workers that the process is ending. Needs no lock.
  void say_farewell();

  /// How often this process has been forked away from the one that loaded the library.
  [[nodiscard]] unsigned generation() const { return generation_; }

  // These may be used with no lock, once there is a link.
  Poller& poller() { return io_->poller; }
  BulkThreads& bulk_threads() { return io_->bulk_threads; }
  Inbox& inbox() { return inbox_; }
  Outbox& outbox() { return outbox_; }
  void send(Frame frame) override;
  void flush() override;
  unsigned use_subflows(SiteId to, unsigned count) override;

  Waits waits;

  /// Drops the records of commands that have ended.
  void trim() {
    residency.trim();
    host_memory.trim();
  }

  // Chunks are whole pixels, and the larger are long enough to be sent in place.
  dataflow::Residency residency{{.direct = {1152U << 10, 48},
                                 .relayed = {192U << 10, 48},
                                 .eviction_lookahead = 32,
                                 .fallbacks = 2}};
  dataflow::AddressHazards host_memory;  ///< Orders the steps that use this process's memory.
  /// Counts up, to order the moments at which commands are enqueued and planned.
  std::uint64_t moment = 0;
  /// When the program's memory may last have changed behind a command that was already enqueued.
  std::uint64_t host_changed_at = 0;
  OpId last_download{};
  std::vector<StepRef> ended_steps;  ///< Step's own
  std::uint64_t searches = 0;        ///< Step's own
  std::mutex opening_sessions;       ///< taken before the lock
  bool told_of_relay = false;

 private:
  friend Runtime& runtime();

  struct Io {
    explicit Io(Runtime& runtime);

    Poller poller;
    Bell wake_caller;
    Timer idle;
    Timer heartbeat;
    Poller thread_poller;  // the thread sleeps here, so that a caller can take its place
    Watch thread_watch;
    BulkThreads bulk_threads;
  };

  struct LinkEntry {
    Link link;
    LinkEntry* older;
  };

  explicit Runtime(unsigned generation) : generation_(generation) {}

  Bond* bond_to(SiteId site);
  void unlock();
  void on_pause();
  void on_idle_timer();
  void poll_for_thread();
  void run_callbacks();
  void on_heartbeat();
  static void after_fork_in_child();

  const unsigned generation_;
  std::mutex mutex_;
  std::vector<Job> later_;
  std::vector<Job> immediate_callbacks_;
  bool callbacks_here_ = false;
  bool flush_due_ = false;
  bool idle_timer_running_ = false;
  bool has_posted_ = false;  // since that timer last fired
  std::vector<Job> pause_jobs_;
  bool flush_put_off_ = false;
  unsigned flushes_in_burst_ = 0;
  std::uint64_t flush_asked_at_ = 0;

  std::unique_ptr<Io> io_;
  bool polling_ = false;
  const std::function<bool()>* poller_awaits_ = nullptr;  // while a caller is asleep in the poller
  std::condition_variable changed_;
  unsigned sleepers_ = 0;

  std::deque<Job> callbacks_;
  std::condition_variable callback_queued_;

  SiteId last_site_{};
  std::map<SiteId, Link*> links_;
  std::atomic<LinkEntry*> newest_link_ = nullptr;  // the same, as a list to walk with no lock

  Inbox inbox_{SiteId::client, *this};
  Outbox outbox_{SiteId::client, *this};
};

Runtime& runtime();

}  // namespace vcl::icd
