#pragma once

#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "dataflow/command.hpp"
#include "kernel-analysis/split/boxes.hpp"
#include "mgl/core/loop.hpp"
#include "mgl/plan/script.hpp"

namespace MGL::detail {

/// Plans a loop whose parts exchange data. All the parts on one device are one member.
///
/// Before the loop each member gets all the bytes that it will ever read, its *holdings*. After
/// each stage, what has been written of those is copied to it. So they are always current, and
/// every iteration is like the first.
class LinkedLoop {
 public:
  /// Part `i` runs on `devices[i]`. With `shares_windows`, it may use windows that are there.
  LinkedLoop(const Work& work, std::span<dataflow::Device* const> devices, bool shares_windows);

  /// One for each member. It takes memory and fetches the holdings, and stands for the whole loop.
  [[nodiscard]] const std::vector<dataflow::Compute>& commands() const { return commands_; }
  [[nodiscard]] bool fits() const;

  /// `launches` are those that were planned for the commands.
  [[nodiscard]] Script script(std::span<const dataflow::Launch> launches) const;
  /// Calls `claim(member, use, piece)` for what is current where after the loop. Later calls win.
  void for_each_result(
      const std::function<void(std::size_t, std::size_t, const dataflow::Piece&)>& claim) const;

 private:
  /// One allocation.
  struct Memory {
    std::size_t member = 0;
    std::size_t use = 0;  ///< In the member's command.
    const Use* argument = nullptr;
    Range window;
    const Layout* layout = nullptr;  ///< Unless it is a window.
    std::vector<dataflow::Piece> holdings;
    std::optional<std::size_t> partner;  ///< With which it is swapped.
    bool is_first = false;               ///< Of that pair.
  };
  struct Write {
    std::size_t memory;
    std::size_t part;
    std::size_t operand;
    dataflow::Piece piece;
  };
  using Slice = std::tuple<const Storage*, std::uint64_t, std::uint64_t>;

  void choose_windows(bool shares_windows);
  void add_stage(std::size_t stage);
  std::size_t memory_for(const Use& use, std::size_t part);
  std::size_t find_or_add(Memory memory);
  void pair_up();
  static std::vector<dataflow::Piece> all_of(const Memory& memory);
  void add_exits();
  void add_fetches();
  void note_first_use(const Use& use, const Box& box, bool is_live);
  /// What `to` holds of a write, unless it is the written copy itself.
  [[nodiscard]] std::vector<dataflow::Piece> wanted_of(const Write& write, const Memory& to) const;
  void add_phase(std::size_t stage, std::span<const dataflow::Launch> launches,
                 Script& script) const;
  /// `sent` is by operand, and counts as the kernel does.
  void add_runs(const Script::Run& all, std::span<const vcl::analysis::Boxes> sent,
                Script::Phase& phase) const;
  [[nodiscard]] dataflow::Launch launch_of(std::size_t stage, std::size_t part,
                                           std::span<const dataflow::Launch> launches) const;

  const Work& work_;
  std::vector<std::size_t> members_;  // by part
  std::vector<dataflow::Compute> commands_;
  std::map<Slice, std::vector<Range>> windows_;  // by member
  std::vector<Memory> memories_;
  std::vector<std::vector<std::vector<std::size_t>>>
      arguments_;                           // memories, by stage, part and use
  std::vector<std::vector<Write>> writes_;  // by stage
  std::vector<std::size_t> exits_;          // by member
  /// By buffer, for each byte: whether the first iteration reads it before it writes it.
  std::map<const Storage*, dataflow::RegionMap<std::optional<bool>>> is_live_;
};

}  // namespace MGL::detail
