#include "dataflow/hazards.hpp"

namespace dataflow {
namespace {

void append(Dependencies::List& list, const CompletionRef& other) {
  if (list.empty() || list.back() != other) list.push_back(other);
}

}  // namespace

void Dependencies::need(const CompletionRef& other) {
  if (other && other->status != 0) append(needs, other);
}

void Dependencies::follow(const CompletionRef& other) {
  if (other && other->pending()) append(after, other);
}

void Dependencies::add(const Dependencies& more) {
  for (const CompletionRef& other : more.needs) need(other);
  for (const CompletionRef& other : more.after) follow(other);
}

// A tall box of another pitch would cost a cell for each row. Its hull stands in for it where that
// is cheaper and takes in no poison.
Box Hazards::tracked(const Box& box) {
  constexpr std::uint64_t few_rows = 64;
  std::uint64_t rows = box.rows * box.slices;
  if (rows <= few_rows || cells_.align(box)) return box;
  const Box hull = Box::of(box.hull());
  const bool cheaper = cells_.all_of(hull, [&](const Box&, const Users& users) {
    return --rows > 0 && !(users.writer && users.writer->failed());
  });
  return cheaper ? hull : box;
}

void Hazards::read(const Box& box, const CompletionRef& reader, Dependencies& dependencies) {
  const Box bytes = tracked(box);
  for_each_writer(bytes, [&](const CompletionRef& writer) {
    if (writer != reader) dependencies.need(writer);
  });
  add_reader(bytes, reader);
  note(reader);
}

void Hazards::write(const Box& box, const CompletionRef& writer, Dependencies& dependencies) {
  const Box bytes = tracked(box);
  // It then answers for the bytes between its rows too, so their poison must pass to it.
  if (bytes != box && writer) read(bytes, writer, dependencies);
  for_each_user(bytes, [&](const CompletionRef& user) {
    if (user != writer) dependencies.follow(user);
  });
  add_writer(bytes, writer);
  if (writer) note(writer);
}

Dependencies Hazards::writers(const Box& box) const {
  Dependencies found;
  for_each_writer(box, [&](const CompletionRef& writer) { found.need(writer); });
  return found;
}

Dependencies Hazards::users(const Box& box) const {
  Dependencies found;
  for_each_user(box, [&](const CompletionRef& user) { found.follow(user); });
  return found;
}

bool Hazards::has_one_writer(const Box& box) const {
  std::optional<const Completion*> first;
  return cells_.all_of(box, [&](const Box&, const Users& users) {
    const bool matters = users.writer && !users.writer->is_forgettable_writer();
    const Completion* writer = matters ? users.writer.get() : nullptr;
    if (!first) first = writer;
    return writer == *first;
  });
}

std::vector<Box> Hazards::poisoned(const Box& box) const {
  std::vector<Box> found;
  cells_.for_each(box, [&](const Box& cell, const Users& users) {
    if (users.writer && users.writer->failed()) found.push_back(cell);
  });
  return found;
}

void Hazards::clear_poison(const Box& box) {
  const auto is_sound = [](const Box&, const Users& users) {
    return !users.writer || !users.writer->failed();
  };
  if (cells_.all_of(box, is_sound)) return;
  cells_.update(box, [&](Users& users) {
    if (!is_sound(box, users)) users.writer = nullptr;
  });
}

void Hazards::note(const CompletionRef& operation) {
  constexpr std::size_t few_readers = 8;
  const Users* uniform = cells_.uniform();
  if (uniform != nullptr && uniform->readers.size() <= few_readers) {
    latest_ = nullptr;
  } else if (trim_postponed_ > 0) {
    --trim_postponed_;
  } else {
    latest_ = operation;
  }
}

// What a trim cannot drop must not be walked again at every access.
bool Hazards::trim() {
  constexpr std::size_t cells_per_access = 8;
  if (!latest_) return true;
  if (latest_->pending()) return false;
  latest_ = nullptr;
  compact();
  const Users* uniform = cells_.uniform();
  trim_postponed_ = (uniform != nullptr ? uniform->readers.size() : cells()) / cells_per_access;
  return true;
}

}  // namespace dataflow
