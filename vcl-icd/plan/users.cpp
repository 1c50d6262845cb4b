#include "vcl-icd/plan/users.hpp"

#include <algorithm>

namespace vcl::plan {
namespace {

void add_edge(std::vector<OpRef>& edges, const OpRef& op) {
  if (edges.empty() || edges.back() != op) edges.push_back(op);
}

}  // namespace

void Edges::need(const OpRef& op) {
  if (op && op->status != CL_COMPLETE) add_edge(needs, op);
}

void Edges::follow(const OpRef& op) {
  if (op && op->pending()) add_edge(after, op);
}

void Edges::add(const Edges& more) {
  for (const OpRef& op : more.needs) need(op);
  for (const OpRef& op : more.after) follow(op);
}

void Users::add_reader(const OpRef& op) {
  if (op == writer) return;
  // A later reader in a lane stands for the earlier ones. Lanes are few, and so is this look back.
  constexpr std::size_t recent = 8;
  const auto stop =
      readers.rbegin() + static_cast<std::ptrdiff_t>(std::min(recent, readers.size()));
  const auto replaced = std::find_if(readers.rbegin(), stop, [&](const OpRef& reader) {
    return reader == op || (op->lane != QueueId::none && reader->lane == op->lane);
  });
  if (replaced != stop) {
    *replaced = op;
    return;
  }
  if (readers.size() == readers.capacity()) {
    std::erase_if(readers, [](const OpRef& reader) { return !reader->pending(); });
  }
  readers.push_back(op);
}

void Users::overwrite(const OpRef& op, Edges& edges) {
  if (writer != op) edges.follow(writer);
  for (const OpRef& reader : readers) {
    if (reader != op) edges.follow(reader);
  }
  readers.clear();
  writer = op;
}

void Users::prune() {
  if (writer && writer->status == CL_COMPLETE) writer = nullptr;
  while (!readers.empty() && !readers.back()->pending()) readers.pop_back();
}

// A failure does not pass through host memory: the program may have put something else there.

void HostLedger::read(Range addresses, const OpRef& op, Edges& edges) {
  users_.update(addresses, [&](Users& users) {
    if (users.writer != op) edges.follow(users.writer);
    users.add_reader(op);
  });
}

void HostLedger::write(Range addresses, const OpRef& op, Edges& edges) {
  users_.update(addresses, [&](Users& users) { users.overwrite(op, edges); });
}

void HostLedger::tidy(Range addresses) {
  users_.update(addresses, [](Users& users) {
    if (users.writer && users.writer->failed()) users.writer = nullptr;
    users.prune();
  });
}

}  // namespace vcl::plan
