#pragma once

#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {

/// Work on the client's own memory. It runs with no lock held, in order with other such work on the
/// same addresses.
class HostStep final : public Step {
 public:
  /// If `doomed`, it only passes the failure on.
  using Work = std::function<void(bool doomed, Ended)>;

  HostStep() : Step(SiteId::client) {}

  enum class Use : std::uint8_t { read, write };

  void use(Use how, const std::byte* base, const Box& box) {
    const Box addresses = box.moved(reinterpret_cast<std::uintptr_t>(base));
    dataflow::AddressHazards& memory = runtime().host_memory;
    wait_for(how == Use::read ? memory.read(addresses, shared_from_this())
                              : memory.write(addresses, shared_from_this()));
  }

  /// Seals it.
  void run(Work work) {
    work_ = std::move(work);
    seal();
  }

  /// Seals it, to feed a stream.
  void upload(std::shared_ptr<Region> source, SiteId to, OpId stream) {
    run([source = std::move(source), to, stream](bool doomed, Ended ended) {
      if (!doomed) {
        return runtime().outbox().send(to, stream, source, std::move(ended),
                                       settings().compression);
      }
      runtime().outbox().abort(to, stream);
      ended({});
    });
  }

 private:
  void start(cl_int failure) override {
    runtime().later([self = shared_from_this(), work = std::move(work_), failure] {
      work(failure != CL_SUCCESS, [self, failure](const Outcome& outcome) {
        const Runtime::Lock lock;
        self->end_time = clock_now();
        self->end(failure != CL_SUCCESS ? prerequisite_failed : outcome.status);
      });
      const Runtime::Lock lock;
      runtime().flush_when_idle();  // for the frames that it has queued
    });
  }

  Work work_;
};

}  // namespace vcl::icd
