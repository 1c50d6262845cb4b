#include "vcl-wire/protocol/sequence.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>
#include <tuple>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

void expect(bool holds, const char* otherwise) {
  if (!holds) throw ProtocolError(std::string("a sequence ") + otherwise);
}

/// Checks instructions in order, and notes where each loop ends.
class SequenceCheck {
 public:
  explicit SequenceCheck(const Sequence& sequence)
      : objects_(sequence.objects), ends_(sequence.instructions.size()) {
    if (sequence.membership) check(*sequence.membership);
    expect(ends_.size() <= Sequence::max_instructions, "has too many instructions");
    for (; place_ < ends_.size(); ++place_) {
      std::visit([this](const auto& next) { check(next); }, sequence.instructions[place_]);
    }
    expect(open_.empty(), "has a loop with no end");
  }

  std::vector<std::size_t> ends() && { return std::move(ends_); }

 private:
  [[nodiscard]] const View& object(std::uint32_t index) const {
    expect(index < objects_.size(), "names an object that it does not have");
    return objects_[index];
  }

  void check(const instruction::Part& part) const {
    expect(part.box.fits(object(part.object).size), "has a box that leaves its object");
  }

  void check_number(const instruction::Part& part, std::size_t size) const {
    check(part);
    expect(part.box == Box::linear(part.box.offset, size), "has a number of the wrong size");
  }

  void check(const instruction::Run& run) const {
    const auto is_view = [](const auto& value) { return std::holds_alternative<View>(value); };
    expect(std::ranges::none_of(run.values, is_view), "names a storage directly");
    for (const auto& [index, name] : run.objects) {
      std::ignore = object(name);
      expect(index < run.values.size() && run.values[index].index() == 0, "misplaces an argument");
    }
    for (const auto& [index, loop, amount] : run.increments) {
      const auto* bytes =
          index < run.values.size() ? std::get_if<std::string>(&run.values[index]) : nullptr;
      expect(bytes != nullptr && bytes->size() == size_of(amount),
             "increments an argument of another size");
      expect(loop < open_.size(), "increments in a loop that is not open");
    }
  }

  void check(const instruction::Copy& copy) const {
    check(copy.source);
    check(copy.target);
    expect(copy.source.box.packed() == copy.target.box.packed(), "has a copy that changes shape");
  }

  void check(const instruction::Fill& fill) const { check(fill.target); }
  void check(const instruction::FillImage& fill) const { std::ignore = object(fill.object); }

  void check(const instruction::Loop& /*loop*/) {
    expect(open_.size() < Sequence::max_depth, "nests too deeply");
    open_.push_back(place_);
  }

  void check(const instruction::EndLoop& end) {
    expect(!open_.empty(), "ends a loop that is not open");
    if (end.count) check_number(*end.count, sizeof(cl_ulong));
    ends_[open_.back()] = place_;
    open_.pop_back();
  }

  void check(const instruction::Swap& swap) const {
    expect(object(swap.first).size == object(swap.second).size, "swaps objects of two sizes");
  }

  void check(const instruction::ExitIf& exit) const {
    check_number(exit.number, size_of(exit.value));
    expect(exit.comparison <= Comparison::greater_equal, "compares in no known way");
  }

  void check(const instruction::Send& send) const { check_message(send.peer, send.source); }
  void check(const instruction::Receive& receive) const {
    check_message(receive.peer, receive.target);
  }

  void check_message(std::uint32_t peer, const instruction::Part& part) const {
    check(part);
    expect(peers_.contains(peer), "names a peer that it does not have");
  }

  void check(const Membership& membership) {
    expect(membership.member < Membership::max_members, "is of too large a group");
    for (const auto& [member, site] : membership.peers) {
      expect(member < Membership::max_members && site != SiteId::client, "has no such peer");
      peers_.insert(member);
    }
  }

  const std::vector<View>& objects_;
  std::set<std::uint32_t> peers_;
  std::vector<std::size_t> ends_;
  std::vector<std::size_t> open_;
  std::size_t place_ = 0;
};

/// What sums of a type are worked out in: integers wrap, and floats are rounded once.
template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;

}  // namespace

std::size_t size_of(const Number& number) {
  return std::visit([](auto value) { return sizeof value; }, number);
}

Number read_number(Number like, const void* bytes) {
  std::visit([&](auto& value) { std::memcpy(&value, bytes, sizeof value); }, like);
  return like;
}

bool instruction::ExitIf::is_met_by(const void* bytes) const {
  const std::partial_ordering order = read_number(value, bytes) <=> value;
  const std::array answers{std::is_eq(order),   std::is_neq(order), std::is_lt(order),
                           std::is_lteq(order), std::is_gt(order),  std::is_gteq(order)};
  return answers.at(raw(comparison));
}

SequenceCursor::SequenceCursor(const Sequence& sequence)
    : sequence_(sequence), ends_(SequenceCheck(sequence).ends()), names_(sequence.objects.size()) {
  std::iota(names_.begin(), names_.end(), 0);
}

std::optional<std::size_t> SequenceCursor::advance() {
  const std::size_t place = next_++;
  const Instruction& taken = sequence_.instructions[place];
  if (const auto* swap = std::get_if<instruction::Swap>(&taken)) {
    std::swap(names_[swap->first], names_[swap->second]);
    return std::nullopt;
  }
  if (const auto* loop = std::get_if<instruction::Loop>(&taken)) {
    loops_.push_back({next_, loop->iterations, 0});
    next_ = ends_[place];  // which decides whether an iteration begins
    return std::nullopt;
  }
  if (const auto* end = std::get_if<instruction::EndLoop>(&taken)) {
    OpenLoop& loop = loops_.back();
    if (loop.begun < loop.iterations) {
      ++loop.begun;
      next_ = loop.start;
      return std::nullopt;
    }
    iterations_begun_ = loop.begun;
    loops_.pop_back();
    if (!end->count) return std::nullopt;
  }
  return place;
}

void SequenceCursor::leave() {
  if (loops_.empty()) {
    next_ = sequence_.instructions.size();
    return;
  }
  loops_.back().iterations = 0;
  next_ = ends_[loops_.back().start - 1];
}

std::string SequenceCursor::incremented(const instruction::Run& run, std::uint32_t index) const {
  std::string bytes = std::get<std::string>(run.values[index]);
  const auto first = std::ranges::find(run.increments, index, &instruction::Increment::index);
  const auto add_increments = [&]<class T>(T value) {
    auto sum = static_cast<Wide<T>>(value);
    for (const instruction::Increment& increment : run.increments) {
      const T* amount = increment.index == index ? std::get_if<T>(&increment.amount) : nullptr;
      const std::uint64_t iteration = loops_[loops_.size() - 1 - increment.loop].begun - 1;
      if (amount != nullptr) sum += static_cast<Wide<T>>(iteration) * static_cast<Wide<T>>(*amount);
    }
    value = static_cast<T>(sum);
    std::memcpy(bytes.data(), &value, sizeof value);
  };
  if (first != run.increments.end())
    std::visit(add_increments, read_number(first->amount, bytes.data()));
  return bytes;
}

}  // namespace vcl
