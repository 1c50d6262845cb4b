#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/map_reduce.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "mgl/patterns/chunks.hpp"
#include "mgl/patterns/map_program.hpp"
#include "mgl/patterns/shuffle.hpp"

namespace MGL::detail {
namespace {

/// The most bytes for one buffer. A kernel has two such, beside the data that should stay.
std::size_t buffer_budget(const std::vector<DeviceInfo>& devices) {
  std::uint64_t bytes = std::uint64_t{1} << 30U;
  for (const DeviceInfo& device : devices) {
    bytes = std::min({bytes, device.max_allocation, device.memory / 4});
  }
  return bytes;
}

}  // namespace

/// Maps the chunks, and remembers from run to run how they were cut and how much each emitted.
class UntypedMapReduce::Mapper {
 public:
  Mapper(std::string source, MapReduceOptions options, Type key, Type value)
      : options_(std::move(options)), source_(std::move(source), options_, key, value) {}

  Pairs run(std::size_t records, const Arguments& arguments) {
    const std::vector<std::size_t> strides = strides_of(records, arguments);
    const std::vector<DeviceInfo> devices = Context::GetDevices();
    if (devices.empty()) refuse("it needs an OpenCL device, and there is none", ERROR_NO_DEVICE);
    const std::size_t combined_before = report_.combined_pairs;
    report_ = {.records = std::vector<std::size_t>(devices.size())};
    if (records == 0) return {};

    const std::size_t budget = buffer_budget(devices);
    std::size_t record_bytes = 0;
    for (const std::size_t stride : strides) record_bytes += stride;
    const std::size_t largest = record_bytes == 0 ? records : budget / record_bytes;
    const bool fresh = cut({records, devices.size(), options_.chunk, std::max(largest, 1UL)});

    const patterns::Pipeline pipeline{{source_, strides},
                                      source_.size,
                                      options_.task,
                                      devices.size(),
                                      patterns::PairBuffer::most_in(budget, source_.size),
                                      fresh ? 0 : combined_before};
    Round round{pipeline, arguments, strides};
    std::vector<Chunk> chunks = chunks_;
    if (fresh) run_pilot(round, chunks);
    while (!chunks.empty()) chunks = map_all(round, chunks);

    std::ranges::sort(round.done, {}, &Chunk::first);
    chunks_ = round.done;
    report_.chunks = chunks_.size();
    return shuffle(pipeline, std::move(round.mapped), report_);
  }

  [[nodiscard]] const MapReduceReport& report() const { return report_; }

 private:
  struct Chunk {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t pairs = 0;  ///< That it emitted last time, or a guess.
  };

  /// The state of one run.
  struct Round {
    const patterns::Pipeline& pipeline;
    const Arguments& arguments;
    const std::vector<std::size_t>& strides;
    std::vector<Chunk> done{};
    std::vector<patterns::Mapped> mapped{};
  };

  [[noreturn]] void refuse(const std::string& why, ErrorCode code = ERROR_ARGUMENT) const {
    const std::string& name = options_.task.name;
    throw Error(code,
                name.empty() ? "MapReduce: " + why : fmt::format("MapReduce '{}': {}", name, why));
  }

  [[nodiscard]] std::vector<std::size_t> strides_of(std::size_t records,
                                                    const Arguments& arguments) const {
    if (arguments.size() != source_.parameters.size()) {
      refuse(fmt::format("map takes {} arguments after its first two, but got {}",
                         source_.parameters.size(), arguments.size()));
    }
    std::vector<std::size_t> strides(arguments.size());
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const auto* divided = std::get_if<Records>(&arguments[at]);
      if (divided == nullptr) continue;
      const patterns::Declaration& parameter = source_.parameters[at];
      const auto refuse_it = [&](const std::string& why) {
        refuse(fmt::format("argument {} ({}) {}", at, parameter.name, why));
      };
      if (!parameter.pointer) refuse_it("is given by record, so it must be a global pointer");
      if (divided->access == INOUT) {
        refuse_it("cannot be INOUT, since a record may be mapped twice; write to a second array");
      }
      const std::size_t elements = divided->buffer.GetSize() / divided->element.size;
      if (records == 0) continue;
      if (elements == 0 || elements % records != 0) {
        refuse_it(fmt::format("has {} elements, which {} records cannot share", elements, records));
      }
      strides[at] = elements / records * divided->element.size;
    }
    return strides;
  }

  [[nodiscard]] std::size_t records_per_item() const {
    if (options_.records_per_item != 0) return std::min(options_.records_per_item, rule_.records);
    return std::clamp<std::size_t>(rule_.records / 16384, 1, 128);
  }

  /// Returns whether the chunks are new.
  bool cut(const patterns::CutRule& rule) {
    if (std::exchange(rule_, rule) == rule) return false;
    chunks_ = chunks_before(rule.records, rule);
    return true;
  }

  [[nodiscard]] std::vector<Chunk> chunks_before(std::size_t end,
                                                 const patterns::CutRule& rule) const {
    std::vector<Chunk> chunks;
    std::size_t first = 0;
    for (const std::size_t size : patterns::chunk_sizes(rule)) {
      if (first == end) break;
      const std::size_t count = std::min(size, end - first);
      const std::size_t items = (count / records_per_item()) + 32;
      chunks.push_back({first, count, std::min(count, items * source_.private_keys)});
      first += count;
    }
    return chunks;
  }

  /// The total speed of the devices that have run the map, in units of the fastest, and at least 2.
  [[nodiscard]] std::size_t effective_devices(const Round& round) const {
    const std::size_t items = std::max<std::size_t>(chunks_.back().count / records_per_item(), 1);
    double sum = 0;
    double best = 0;
    for (const Speed& speed : Context::GetSpeeds(round.pipeline.program.map_kernel(), items)) {
      if (!speed.measured) continue;
      sum += speed.relative;
      best = std::max(best, speed.relative);
    }
    return best == 0 ? rule_.devices : std::max<std::size_t>(std::lround(sum / best), 2);
  }

  // The smallest chunks run first, as a pilot. They show how much a record emits and how fast each
  // device is, before a large chunk goes to a slow one. Every task has overhead, so the rest is cut
  // for the effective number of devices: slow ones need only the small chunks.
  void run_pilot(Round& round, std::vector<Chunk>& chunks) {
    const std::size_t count = 2 * round.pipeline.devices;
    if (chunks.size() <= count) return;
    std::vector<Chunk> pilot(chunks.end() - static_cast<std::ptrdiff_t>(count), chunks.end());
    const std::size_t rest = pilot.front().first;
    while (!pilot.empty()) pilot = map_all(round, pilot);
    patterns::CutRule rule = rule_;
    rule.devices = std::min(rule.devices, effective_devices(round));
    chunks = chunks_before(rest, rule);
    double pairs = 0;
    double records = 0;
    for (const Chunk& chunk : round.done) {
      pairs += static_cast<double>(chunk.pairs);
      records += static_cast<double>(chunk.count);
    }
    for (Chunk& chunk : chunks) {
      chunk.pairs = static_cast<std::size_t>(static_cast<double>(chunk.count) * pairs / records);
    }
  }

  [[nodiscard]] Task task_for(const Round& round, const Chunk& chunk,
                              const patterns::PairBuffer& log) const {
    std::vector<Argument> arguments;
    for (std::size_t at = 0; at < round.arguments.size(); ++at) {
      const std::size_t stride = round.strides[at];
      if (const auto* divided = std::get_if<Records>(&round.arguments[at])) {
        arguments.emplace_back(divided->buffer.Slice(chunk.first * stride, chunk.count * stride),
                               divided->access, nullptr, divided->element);
      } else {
        arguments.push_back(std::get<Argument>(round.arguments[at]));
      }
    }
    return round.pipeline.program
        .map(std::move(arguments), chunk.first, chunk.count, records_per_item(), log)
        .SetOptions(round.pipeline.options_for("map"));
  }

  /// Returns the chunks that must run again, with more room or in halves.
  std::vector<Chunk> map_all(Round& round, const std::vector<Chunk>& chunks) {
    const std::size_t most = round.pipeline.most_pairs;
    TaskBag bag;
    std::vector<std::pair<Task, patterns::PairBuffer>> runs;
    runs.reserve(chunks.size());
    for (const Chunk& chunk : chunks) {
      const patterns::PairBuffer log(patterns::PairBuffer::Kind::log, source_.size,
                                     std::min(most, chunk.pairs + (chunk.pairs / 4)));
      bag.Add(runs.emplace_back(task_for(round, chunk, log), log).first, {log.counts(1)});
    }
    patterns::finish_all(bag);

    std::vector<Chunk> again;
    for (std::size_t at = 0; at < chunks.size(); ++at) {
      const auto& [task, log] = runs[at];
      const Chunk chunk{chunks[at].first, chunks[at].count, log.read_counts(1).front()};
      if (chunk.pairs > log.capacity()) {
        ++report_.repeated;
        make_room(chunk, most, again);
        continue;
      }
      const auto device = static_cast<std::size_t>(task.GetProfile().executions.at(0).device);
      report_.records.resize(std::max(report_.records.size(), device + 1));  // it may have joined
      report_.records[device] += chunk.count;
      round.done.push_back(chunk);
      round.mapped.push_back({log, chunk.pairs, device});
    }
    return again;
  }

  void make_room(const Chunk& chunk, std::size_t most, std::vector<Chunk>& again) const {
    if (chunk.pairs <= most) {
      again.push_back(chunk);
      return;
    }
    if (chunk.count == 1) {
      refuse(fmt::format("record {} emits more than the {} pairs that a device has room for",
                         chunk.first, most),
             ERROR_NO_DEVICE);
    }
    const std::size_t half = chunk.count / 2;
    again.push_back({chunk.first, half, chunk.pairs / 2});
    again.push_back({chunk.first + half, chunk.count - half, chunk.pairs / 2});
  }

  MapReduceOptions options_;
  patterns::MapSource source_;
  patterns::CutRule rule_;
  std::vector<Chunk> chunks_;
  MapReduceReport report_;
};

UntypedMapReduce::UntypedMapReduce(std::string source, MapReduceOptions options, Type key,
                                   Type value)
    : mapper_(std::make_unique<Mapper>(std::move(source), std::move(options), key, value)) {}
UntypedMapReduce::UntypedMapReduce(UntypedMapReduce&&) noexcept = default;
UntypedMapReduce& UntypedMapReduce::operator=(UntypedMapReduce&&) noexcept = default;
UntypedMapReduce::~UntypedMapReduce() = default;

UntypedMapReduce::Pairs UntypedMapReduce::Run(std::size_t records, const Arguments& arguments) {
  return mapper_->run(records, arguments);
}

const MapReduceReport& UntypedMapReduce::GetReport() const { return mapper_->report(); }

}  // namespace MGL::detail
