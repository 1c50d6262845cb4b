#include "vcl-icd/survival/backlog.hpp"

#include "vcl-wire/io/thread.hpp"

namespace vcl::survival {

Backlog::Ticket Backlog::add(Unfinished entry) {
  entries_.push_back(std::move(entry));
  ++count_;
  return first_ + entries_.size() - 1;
}

Unfinished Backlog::remove(Ticket ticket) {
  Unfinished entry = std::move(at(ticket));
  --count_;
  for (; !entries_.empty() && !entries_.front().command; ++first_) entries_.pop_front();
  return entry;
}

std::vector<Unfinished*> Backlog::all() {
  std::vector<Unfinished*> unfinished;
  for (Unfinished& entry : entries_) {
    if (entry.command) unfinished.push_back(&entry);
  }
  return unfinished;
}

std::set<Position> Backlog::positions() const {
  std::set<Position> unfinished;
  for (const Unfinished& entry : entries_) {
    if (entry.command) unfinished.insert(unfinished.end(), entry.position);
  }
  return unfinished;
}

StepRef Backlog::obstacle() {
  constexpr std::size_t least = 4;
  constexpr std::size_t most = std::size_t{1} << 15;  // beyond which the links hold the program up
  constexpr double most_growth = 8;
  if (middle_ && !middle_->pending()) {
    const std::chrono::nanoseconds wanted = settings().checkpoint_interval / 20;
    const auto taken = static_cast<double>(clock_now() - full_since_ + 1);
    const double factor = std::min(most_growth, static_cast<double>(wanted.count()) / taken);
    limit_ =
        std::clamp(static_cast<std::size_t>(static_cast<double>(limit_) * factor), least, most);
    middle_ = nullptr;
  }
  if (count_ < limit_) return nullptr;
  if (!middle_) {
    middle_ = all()[count_ - 1 - (limit_ / 2)]->command;
    full_since_ = clock_now();
  }
  return middle_;
}

}  // namespace vcl::survival
