#pragma once

#include <deque>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/descriptor.hpp"
#include "vcl-icd/trace/span.hpp"

namespace vcl::trace {

/// Writes a file in the Trace Event Format, which Perfetto opens even if it is cut short. Its
/// memory is bounded. Not thread-safe.
class Timeline {
 public:
  /// "%p" in `path` stands for the process id, which is also added if another process has the file.
  /// Throws std::system_error.
  Timeline(std::string path, std::uint64_t origin);

  void name_thread(int thread, std::string_view name);
  void declare_task(TaskId id, std::string_view name, std::span<const TaskId> after);

  /// What a thread of the client did. `name` must need no escaping.
  void add_call(int thread, const char* category, const char* name, std::uint64_t start,
                std::uint64_t end);
  void add_task(int thread, TaskId id, std::uint64_t start, std::uint64_t end);
  void add(const Span& span);

  /// Nothing is written after this.
  void close();

 private:
  /// Where an arrow can start or end.
  struct Anchor {
    int process = 0;
    int row = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  struct Task {
    std::string name;  // as JSON
    std::vector<TaskId> after;
    Anchor first;
    Anchor last;
  };

  struct Row {
    int id;
    std::uint64_t busy_until;
  };

  Anchor place(const Span& span);
  void describe(const char* what, int process, int row, std::string_view name);
  void begin_slice(const char* category, std::string_view json_name, const Anchor& at);
  void add_task_arguments(TaskId id, const Anchor& at, bool anchors);
  void draw_arrows(TaskId id);
  void put_time(const char* key, std::uint64_t nanoseconds);
  void write_if_full();
  void write();

  std::string path_;
  Descriptor file_;
  const std::uint64_t origin_;
  std::string text_;

  std::map<std::string, int> processes_;
  std::map<std::pair<int, std::string>, std::vector<Row>> tracks_;
  int rows_ = 0;

  std::unordered_map<TaskId, Task> tasks_;
  std::deque<TaskId> recent_;  // whose arrows are not yet drawn
  std::deque<TaskId> older_;   // kept for the arrows that start at them
  std::uint64_t arrows_ = 0;
};

}  // namespace vcl::trace
