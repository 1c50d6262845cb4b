#include "vcl-icd/survival/backlog.hpp"

namespace vcl::survival {

Backlog::Ticket Backlog::add(Unfinished entry) {
  entries_.push_back(std::move(entry));

  return first_ + entries_.size() - 1;
}

Unfinished Backlog::remove(Ticket ticket) {
  Unfinished entry = std::move(at(ticket));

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

}  // namespace vcl::survival
