#include "vcl-wire/io/poller.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

namespace vcl {
namespace {

/// Takes one count from a timer or a bell, listens for the next, and runs `handler`.
Job counting(const Descriptor& counter, Watch& watch, Job handler) {
  return [&counter, &watch, handler = std::move(handler)] {
    eventfd_t count = 0;
    const bool fired = ::eventfd_read(counter.get(), &count) == 0;
    watch.arm();
    if (fired) handler();
  };
}

}  // namespace

Poller::Poller() : epoll_(checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

std::shared_ptr<const Job> Poller::next(bool block) {
  epoll_event event{};
  if (::epoll_wait(epoll_.get(), &event, 1, block ? -1 : 0) != 1) return nullptr;
  const std::uint64_t key = event.data.u64;
  const auto handlers = handlers_.lock();
  const auto found = handlers->find(key);
  return found == handlers->end() ? nullptr : found->second;
}

Watch::Watch(Poller& poller, int descriptor, Job handler)
    : poller_(poller), descriptor_(descriptor) {
  const auto handlers = poller_.handlers_.lock();
  control(EPOLL_CTL_ADD, 0);
  handlers->emplace(key_, std::make_shared<const Job>(std::move(handler)));
}

Watch::~Watch() {
  ::epoll_ctl(poller_.descriptor(), EPOLL_CTL_DEL, descriptor_, nullptr);
  poller_.handlers_.lock()->erase(key_);
}

void Watch::arm(When when) {
  control(EPOLL_CTL_MOD,
          (when != When::writable ? EPOLLIN : 0U) | (when != When::readable ? EPOLLOUT : 0U));
}

void Watch::disarm() { control(EPOLL_CTL_MOD, 0); }

void Watch::control(int operation, std::uint32_t events) {
  epoll_event event{events | EPOLLONESHOT, {.u64 = key_}};
  checked(::epoll_ctl(poller_.descriptor(), operation, descriptor_, &event), "epoll_ctl");
}

Timer::Timer(Poller& poller, Job handler)
    : descriptor_(
          checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd")),
      watch_(poller, descriptor_.get(), counting(descriptor_, watch_, std::move(handler))) {
  watch_.arm();
}

void Timer::start(std::chrono::nanoseconds delay) {
  const auto seconds = duration_cast<std::chrono::seconds>(delay);
  const itimerspec once{{}, {seconds.count(), (delay - seconds).count()}};
  checked(::timerfd_settime(descriptor_.get(), 0, &once, nullptr), "timerfd_settime");
}

Bell::Bell(Poller& poller, Job handler)
    : descriptor_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE), "eventfd")),
      watch_(poller, descriptor_.get(), counting(descriptor_, watch_, std::move(handler))) {
  watch_.arm();
}

void Bell::ring() { checked(::eventfd_write(descriptor_.get(), 1), "eventfd_write"); }

}  // namespace vcl
