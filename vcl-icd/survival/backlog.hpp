#pragma once

#include <deque>

#include "vcl-icd/objects/command.hpp"
#include "vcl-icd/objects/guardian.hpp"
#include "vcl-icd/survival/command_journal.hpp"

namespace vcl::survival {

using icd::StepRef;

/// What a command has to do with the program's own memory.
struct HostSide {
  enum class Kind : std::uint8_t { input, read, map };

  Kind kind;
  icd::Portion bytes;  ///< Of a placeholder.
  const void* memory = nullptr;
  Box host_box;
  bool is_new = false;            ///< No snapshot has all those bytes.
  std::shared_ptr<Store> mapped;  ///< The program's own.
};

/// A command that is planned, and that the program has not seen end.
struct Unfinished {
  icd::CommandRef command;
  Position position = 0;
  std::unique_ptr<HostSide> host;
  bool prints = false;
  /// Set once a replay has done its work: what that printed.
  std::unique_ptr<std::string> output;
};

/// The unfinished commands, in the order in which they were planned.
class Backlog {
 public:
  using Ticket = icd::Guardian::Ticket;

  Ticket add(Unfinished entry);
  Unfinished& at(Ticket ticket) { return entries_[ticket - first_]; }
  Unfinished remove(Ticket ticket);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::vector<Unfinished*> all();
  [[nodiscard]] std::set<Position> positions() const;

 private:
  std::deque<Unfinished> entries_;  // with no command once that has ended
  Ticket first_ = 0;
};

}  // namespace vcl::survival
