#include "vcl-wire/protocol/sequence.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

const instruction::Part first_word{0, Box::linear(0, 4)};

Sequence sequence_of(std::vector<Instruction> instructions) {
  return {{{.size = 16}, {.size = 16}, {.size = 8}}, std::move(instructions)};
}

TEST(SequenceCursor, LeavesOnlyTheInnermostLoop) {
  using namespace instruction;
  const Sequence sequence =
      sequence_of({Loop{2}, Loop{9}, ExitIf{first_word}, instruction::Run{},
                   EndLoop{Part{0, Box::linear(0, 8)}}, Loop{0}, instruction::Run{}, EndLoop{},
                   Swap{0, 1}, EndLoop{}, ExitIf{first_word}, instruction::Run{}});
  SequenceCursor cursor(sequence);
  std::vector<std::size_t> places;
  while (!cursor.done()) {
    const auto place = cursor.advance();
    if (!place) continue;
    places.push_back(*place);
    if (std::holds_alternative<ExitIf>(sequence.instructions[*place]) && places.size() > 1) {
      cursor.leave();
    }
  }
  EXPECT_EQ(places, (std::vector<std::size_t>{2, 3, 2, 4, 2, 4, 10}));
  EXPECT_EQ(cursor.resolve(0), 0U);
}

TEST(SequenceCursor, RefusesAMalformedSequence) {
  using namespace instruction;
  const std::vector<std::vector<Instruction>> malformed{
      {Loop{1}},
      {EndLoop{}},
      {Swap{0, 2}},
      {Swap{0, 3}},
      {instruction::Fill{{2, Box::linear(4, 8)}, "x"}},
      {instruction::Copy{first_word, {1, Box::linear(0, 8)}}},
      {ExitIf{first_word, Comparison::less, 1.0}},
      {ExitIf{first_word, Comparison{6}, 1}},
      {instruction::Run{.values = {View{}}}},
      {instruction::Run{.objects = {{0, 0}}}},
      {instruction::Run{.values = {std::string("four")}, .increments = {{0, 0, 1}}}},
      {Loop{1}, instruction::Run{.values = {std::string("four")}, .increments = {{0, 0, 1.0}}},
       EndLoop{}},
      {instruction::Send{0, first_word}},
      {instruction::Receive{0, first_word}},
  };
  for (const auto& instructions : malformed) {
    const Sequence sequence = sequence_of(instructions);
    EXPECT_THROW(SequenceCursor{sequence}, ProtocolError) << &instructions - malformed.data();
  }
}

TEST(ExitIf, ComparesAsTheDeviceWould) {
  const auto meets = [](auto found, Comparison comparison, Number value) {
    return instruction::ExitIf{first_word, comparison, value}.is_met_by(&found);
  };
  EXPECT_TRUE(meets(-1, Comparison::less, 0));
  EXPECT_TRUE(meets(-1, Comparison::greater, 0U));
  EXPECT_TRUE(meets(-0.0, Comparison::greater_equal, 0.0));
  EXPECT_TRUE(meets(NAN, Comparison::not_equal, 0.0F));
  EXPECT_FALSE(meets(NAN, Comparison::less_equal, 0.0F));
}

}  // namespace
}  // namespace vcl
