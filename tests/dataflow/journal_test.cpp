// A recipe from the journal, run on nothing but its snapshots, must give the bytes that were lost.
#include "dataflow/journal.hpp"

#include "tests/dataflow/support.hpp"

namespace dataflow {
namespace {

constexpr std::uint64_t journalled_size = 64;

/// Adds a sum of its input to its output, or replaces that. Each of two parts writes one half.
struct Summing final : Record {
  [[nodiscard]] std::size_t stages() const override { return 1; }
  [[nodiscard]] std::size_t parts() const override { return 2; }
  [[nodiscard]] std::uint64_t weight() const override { return 1; }

  [[nodiscard]] Range written_by(PartList parts) const {
    const std::uint64_t middle = output.bytes.begin + (output.bytes.size() / 2);
    if (parts.size() != 1) return output.bytes;
    return parts[0] == 0 ? Range{output.bytes.begin, middle} : Range{middle, output.bytes.end};
  }
  void for_each_effect(std::size_t /*stage*/, PartList parts, const Visit& visit) const override {
    visit(*input.buffer, input.bytes, Effect::reads);
    visit(*output.buffer, written_by(parts), replaces ? Effect::replaces : Effect::amends);
  }
  void replace_buffers(const Replace& replace) override {
    for (Extent* each : {&input, &output}) each->buffer = replace(*each->buffer);
  }

  void run(PartList parts, const auto& memory_of) const {
    unsigned sum = 1;
    for (const auto at : offsets_of(Box::of(input.bytes))) {
      sum = (sum * 31) + static_cast<unsigned>(memory_of(*input.buffer)[at]);
    }
    for (const auto at : offsets_of(Box::of(written_by(parts)))) {
      std::byte& byte = memory_of(*output.buffer)[at];
      byte = static_cast<std::byte>(sum + at + (replaces ? 0 : static_cast<unsigned>(byte)));
    }
  }

  Extent input;
  Extent output;
  bool replaces = false;
};

using Memories = std::map<const Buffer*, std::array<std::byte, journalled_size>>;

/// Returns how many commands it has run.
int follow(const Recipe& recipe, Memories& memories) {
  int commands = 0;
  for (const auto& item : recipe) {
    if (const auto* redo = std::get_if<Redo>(&item)) {
      static_cast<const Summing*>(redo->record)->run(redo->parts, [&](Buffer& buffer) -> auto& {
        return memories[&buffer];
      });
      ++commands;
      continue;
    }
    const auto& [where, kind, source] = std::get<Value>(item);
    EXPECT_NE(kind, Value::Kind::missing);
    for (const auto at : offsets_of(Box::of(where.bytes))) {
      memories[where.buffer.get()].at(at) = source ? source->host_memory()[at] : std::byte{};
    }
  }
  return commands;
}

TEST(Journals, MakeAgainWhatRandomCommandsWrote) {
  int commands = 0;
  for (unsigned seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto make = [](auto&&...) { return std::make_shared<TestBuffer>(journalled_size); };
    const auto any_range = [&] {
      const std::uint64_t begin = dice.between(0, journalled_size - 2);
      return Range{begin, dice.between(begin + 2, journalled_size)};
    };
    Journal journal({Range::unbounded, make, make});
    const std::array<std::shared_ptr<Buffer>, 3> buffers{make(), make(), make()};
    Memories truth;
    for (int count = 0; count < 40; ++count) {
      const std::uint64_t first = dice.between(0, 2);
      auto command = std::make_unique<Summing>();
      command->input = {buffers.at(first), any_range()};
      command->output = {buffers.at((first + 1) % 3), any_range()};
      command->replaces = dice.one_in(2);
      if (dice.one_in(4)) {
        const auto& [buffer, bytes] = command->input;
        for (const auto at : offsets_of(Box::of(bytes))) {
          buffer->host_memory()[at] = truth[buffer.get()].at(at) = std::byte(dice.between(0, 255));
        }
        buffer->claim_for_host(Box::of(bytes));
        journal.add_host_write(*buffer, bytes, journal.next_position());
      }
      command->run({}, [&](Buffer& buffer) -> auto& { return truth[&buffer]; });
      journal.add(std::move(command));
      journal.copy_inputs();
      if (dice.one_in(5)) journal.prune({});
    }

    for (const auto& [buffer, bytes] : journal.unsaved()) {
      const auto placeholder = journal.placeholder_of(*buffer);
      ByteSet needed;
      needed.add(*placeholder, bytes);
      Memories made;
      commands +=
          follow(journal.trace(needed, {}, [](auto&) { return std::vector<Range>(); }), made);
      for (const auto at : offsets_of(Box::of(bytes))) {
        EXPECT_EQ(made[placeholder.get()].at(at), truth[buffer.get()].at(at));
      }
    }
  }
  EXPECT_GT(commands, 1000);
}

}  // namespace
}  // namespace dataflow
