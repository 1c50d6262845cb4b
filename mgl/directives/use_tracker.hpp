#pragma once

#include <mgl/directives.hpp>
#include <mgl/task.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "mgl/directives/mirror.hpp"
#include "mgl/directives/scope.hpp"
#include "mgl/directives/watch.hpp"

namespace MGL::directives {

/// What one task does to some of the program's memory.
struct Use {
  Bytes bytes;
  Memory source;  ///< What the bytes are a section of.
  Access access = INPUT;
  bool may_write = false;  ///< It is an input that the kernel could write.
  /// It may count as a use of a section that contains it, so that loops over ever smaller ranges do
  /// not pile up claims.
  bool may_widen = false;
};

/// Tracks which scope has tasks on which memory, until it has waited for them. Thread-safe, and no
/// thread waits for a task while it holds the lock.
class UseTracker {
 public:
  /// The process's one instance. It is never destroyed, so directives work in static destructors.
  static UseTracker& instance();

  [[nodiscard]] Buffer slice(Bytes bytes) const { return mirror_.slice(bytes); }

  /// Runs `task`, which makes these uses, for the caller's scope.
  void run(const MGL::Task& task, std::span<const Use> uses);

  // Each wait brings results to the host, and then throws the error of a task that failed.

  void wait_for_scope();
  /// Results that lie wholly in `bytes` are dropped, unless they are wanted.
  void wait_for(Bytes bytes, bool are_results_wanted);
  /// Waits for the tasks on one number, or only for those that write it. Other data stays in use.
  void wait_for_number(Bytes bytes, bool is_only_read);

  /// Calls `action`. If that throws, first waits for the caller's scope.
  bool finishing_on_error(const std::function<bool()>& action);

  void open(const Guard& guard, std::initializer_list<Variable> variables);
  /// Waits as Guard describes.
  void close(const Guard& guard);

 private:
  struct Key {
    auto operator<=>(const Key&) const = default;
    [[nodiscard]] Bytes bytes() const { return {begin, end}; }

    std::size_t begin = 0;
    std::size_t end = 0;
    Scope scope;
  };

  /// One scope's tasks on one section.
  struct Claim {
    void add(const MGL::Task& task);
    /// Whether it has nothing left to wait for, to fetch or to report.
    [[nodiscard]] bool is_done() const;

    Memory source;
    std::uint64_t last_use = 0;  ///< Its key in `by_use_`.
    bool is_written = false;
    bool may_be_written = false;
    int launching = 0;  ///< Tasks that are on their way into `tasks`.
    std::vector<MGL::Task> tasks;
    std::size_t prune_at = 16;
  };
  using Claims = std::map<Key, Claim>;

  UseTracker() = default;

  Claims::iterator claim(const Use& use, const Scope& scope);
  [[nodiscard]] bool outlives_guard(const Claims::value_type& claim, const Watch& closing) const;
  void wait_for_those(const std::function<bool(const Key&)>& is_chosen, Bytes unwanted = {});
  /// Releases the lock while it waits. Returns the error to throw, if any.
  std::exception_ptr wait_and_fetch(std::unique_lock<std::mutex>& lock, const Claims& chosen,
                                    Bytes unwanted = {});
  void release(Claims::iterator claim, bool is_fetched);

  std::mutex mutex_;
  Mirror mirror_;
  Claims claims_;
  std::map<std::uint64_t, Claims::iterator> by_use_;
  std::uint64_t uses_ = 0;
  std::list<Watch> watches_;  // the oldest first
};

}  // namespace MGL::directives
