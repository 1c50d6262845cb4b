// Which commands some bytes come from.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "dataflow/buffer.hpp"

namespace dataflow {

/// What a command does to some bytes, as far as running it again is concerned.
enum class Effect : std::uint8_t {
  reads,
  amends,    ///< It is given the old bytes, and writes some.
  covers,    ///< It writes some, whatever they were.
  replaces,  ///< It writes all, whatever they were.
};

/// Some parts of a command, in rising order. None stands for all.
using PartList = std::span<const std::size_t>;

/// A command as a Journal keeps it: stages that run one after another, each in the same parts.
/// Whoever can run it again derives from this.
class Record {
 public:
  using Visit = std::function<void(Buffer& buffer, Range bytes, Effect effect)>;
  using Replace = std::function<std::shared_ptr<Buffer>(Buffer& buffer)>;

  virtual ~Record() = default;

  [[nodiscard]] virtual std::size_t stages() const = 0;
  [[nodiscard]] virtual std::size_t parts() const = 0;
  virtual void for_each_effect(std::size_t stage, PartList parts, const Visit& visit) const = 0;
  virtual void replace_buffers(const Replace& replace) = 0;
  /// About how much memory it takes.
  [[nodiscard]] virtual std::uint64_t weight() const = 0;
};

/// A set of bytes of any buffers.
class ByteSet {
 public:
  void add(Buffer& buffer, Range bytes);
  void remove(const Buffer& buffer, Range bytes);

  [[nodiscard]] bool overlaps(const Buffer& buffer, Range bytes) const;
  /// The longest runs that it has of `bytes`.
  [[nodiscard]] std::vector<Range> within(const Buffer& buffer, Range bytes) const;
  /// All of it, in the longest runs.
  [[nodiscard]] std::vector<Extent> extents() const;

 private:
  struct Members {
    std::shared_ptr<Buffer> buffer;
    RangeMap<bool> bytes;
  };

  std::unordered_map<const Buffer*, Members> buffers_;
};

// Lineage is followed backwards in time. `needed` is the bytes whose values are wanted as they were
// at the point that has been reached.

/// Whether those parts of `record` may have written any of `needed`.
bool contributes(const Record& record, PartList parts, const ByteSet& needed);

/// Moves `needed` from after those parts to before them, given that they are to run.
void go_back(const Record& record, PartList parts, ByteSet& needed);

}  // namespace dataflow
