// A kernel sequence, from its bytes through its check to a walk through its instructions.
#include <algorithm>

#include "tests/fuzz/fuzz.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/overloaded.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::fuzz {
namespace {

namespace in = instruction;

constexpr int most_steps = 300;

/// Relies on all that the check promises, as the worker does.
class Walk {
 public:
  explicit Walk(const Sequence& sequence) : sequence_(sequence), cursor_(sequence) {}

  void run() {
    for (int increment = 0; increment < most_steps && !cursor_.done(); ++increment) {
      const auto place = cursor_.advance();
      if (!place) continue;
      std::visit(
          Overloaded{
              [this](const in::Run& run) { bind(run); },
              [this](const in::Copy& copy) { touch(copy.source), touch(copy.target); },
              [this](const in::Fill& fill) { touch(fill.target); },
              [this](const in::FillImage& fill) { std::ignore = object(fill.object); },
              [this](const in::EndLoop& end) { touch(end.count.value()); },
              [this, increment](const in::ExitIf& exit) { decide(exit, increment); },
              [this](const in::Send& send) { touch(send.source), find(send.peer); },
              [this](const in::Receive& receive) { touch(receive.target), find(receive.peer); },
              [](const auto&) { expect(false, "the cursor keeps loops and swaps"); },
          },
          sequence_.instructions.at(*place));
    }
  }

 private:
  [[nodiscard]] const View& object(std::uint32_t name) const {
    return sequence_.objects.at(cursor_.resolve(name));
  }

  /// In floating point, which cannot wrap as the check's own sums could.
  void touch(const in::Part& part) const {
    const Box& box = part.box;
    const auto span = [](std::uint64_t count, std::uint64_t pitch) {
      return static_cast<long double>(count - 1) * pitch;
    };
    expect(span(box.slices, box.slice_pitch) + span(box.rows, box.row_pitch) + box.offset +
                   box.width <=
               object(part.object).size,
           "a box stays in its object, whatever was swapped");
  }

  void find(std::uint32_t peer) const {
    expect(
        std::ranges::count(sequence_.membership.value().peers, peer, &Membership::Peer::member) > 0,
        "a message is for a peer");
  }

  void bind(const in::Run& run) const {
    for (const in::Increment& increment : run.increments) {
      expect(cursor_.incremented(run, increment.index).size() == size_of(increment.amount),
             "an increment keeps its argument's size");
    }
    for (const auto& [index, name] : run.objects) {
      std::ignore = run.values.at(index);
      std::ignore = object(name);
    }
  }

  void decide(const in::ExitIf& exit, int increment) {
    touch(exit.number);
    const std::vector<char> number(exit.number.box.size(), static_cast<char>(increment / 8));
    if (exit.is_met_by(number.data())) cursor_.leave();
  }

  const Sequence& sequence_;
  SequenceCursor cursor_;
};

std::string bytes_for(std::vector<Instruction> instructions) {
  const View buffer{StorageId{1}, 0, 64};
  std::string bytes;
  append_message(Operation{.action = Sequence{{buffer, buffer},
                                              std::move(instructions),
                                              Membership{GroupId{1}, 0, {{1, SiteId{2}}}}}},
                 bytes);
  return bytes;
}

}  // namespace

std::vector<std::string> seeds() {
  const in::Run run{{},
                    {std::monostate{}, std::string(4, '\1'), std::string(8, '\0'), LocalBytes{8}},
                    {{0, 1}},
                    {{1, 0, cl_int{-3}}, {2, 0, 0.5}}};
  const in::Part rows{0, {1, 4, 2, 2, 8, 24}};
  const in::ExitIf exit{{1, Box::linear(4, 4)}, Comparison::greater, cl_float{0}};
  return {
      bytes_for({in::Loop{9}, run, in::Swap{0, 1}, in::EndLoop{}}),
      bytes_for({in::Loop{3}, in::Loop{~0ULL}, exit, in::EndLoop{in::Part{0, Box::linear(8, 8)}},
                 in::EndLoop{}, exit}),
      bytes_for({in::Copy{rows, {1, rows.box.packed()}}, in::Fill{rows, "ab"}, in::FillImage{}}),
      bytes_for({in::Send{1, rows}, in::Swap{0, 1}, in::Receive{1, rows}})};
}

void test(std::string_view input) {
  try {
    const Message message = take_message(input);
    const auto* operation = std::get_if<Operation>(&message);
    const auto* sequence = operation ? std::get_if<Sequence>(&operation->action) : nullptr;
    if (sequence != nullptr) Walk(*sequence).run();
  } catch (const ProtocolError& error) {
    expect_cause(error);
  }
}

}  // namespace vcl::fuzz
