// What a SequenceRun does between two slices: it sends what the device has read, and waits.
#include "vcl-daemon/driver/sequence_run.hpp"

namespace vcl::daemon {

/// Runs again after each thing that it waits for, until the next slice may begin.
void SequenceRun::proceed() {
  if (!failure_.failed()) failure_ = attempt([&] { send_outgoing(); });
  if (!failure_.failed() && !outgoing_.empty()) {
    const auto others = std::ranges::find(outgoing_.begin() + 1, outgoing_.end(), false,
                                          &Outgoing::follows_another);
    return when_ended(std::prev(others)->after);
  }

  const bool overlaps = mailbox_ && !failure_.failed() && exit_ == nullptr && !cursor_.done();
  const std::uint64_t due = overlaps ? before_slice_ : enqueued();
  if (retired_ < due) return when_ended(due);

  if (overlaps) {
    const Job idle = pause_->idle;
    bool is_clear = true;
    Outcome outcome = attempt(
        [&] { is_clear = clear_way([this] { ThreadPool::defer([this] { proceed(); }); }); });
    if (!is_clear) return idle();  // another thread may have the run by now
    failure_ = std::move(outcome);
  }
  std::exchange(pause_, std::nullopt)->resume();
}

void SequenceRun::when_ended(std::uint64_t commands) {
  device_->when_ended(in_flight_[commands - retired_ - 1].event, pause_->spinner, [this, commands] {
    retire(commands);
    proceed();
  });
}

void SequenceRun::retire(std::uint64_t commands) {
  for (; retired_ < commands; ++retired_, in_flight_.pop_front()) {
    const cl_int status = device_->driver().await(in_flight_.front().event);
    if (status == CL_COMPLETE || failure_.failed()) continue;
    failure_ = {status, "a command of a sequence: " + status_name(status)};
  }
}

void SequenceRun::send_outgoing() {
  for (; !outgoing_.empty() && outgoing_.front().after <= retired_; outgoing_.pop_front()) {
    mailbox_->send(outgoing_.front().peer, outgoing_.front().bytes);
  }
}

/// Takes the messages of all the receives that come next, and the room for a send after them.
/// Returns false if one of those is missing.
bool SequenceRun::clear_way(const Mailboxes::Wake& wake) {
  while (const auto* receive = std::get_if<instruction::Receive>(cursor_.peek())) {
    auto pieces = mailbox_->take(receive->peer, receive->target.box.size(), wake);
    if (pieces.empty()) return false;
    incoming_.push_back({locate(receive->target), std::move(pieces)});
    cursor_.advance();
  }
  const auto* send = std::get_if<instruction::Send>(cursor_.peek());
  if (send == nullptr || has_room_) return true;
  if (!mailbox_->reserve(send->peer, send->source.box.size(), wake)) return false;
  has_room_ = true;
  return true;
}

}  // namespace vcl::daemon
