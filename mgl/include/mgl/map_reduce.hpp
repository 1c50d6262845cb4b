// Mapping records to keys and values, and reducing the values of each key, on all devices.
// docs/mapreduce.md has examples.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/buffer.hpp>
#include <mgl/export.hpp>
#include <mgl/task.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace MGL {

/// What can be said of a MapReduce beside its source.
struct MapReduceOptions {
  /// The types in OpenCL C, such as "float4" or "struct { char text[16]; }". Each may be left
  /// empty if it is a number.
  std::string key{};
  std::string value{};
  std::string build_options{};
  /// Records in each task. Zero gives tasks of falling size, the last of 4,096 records or more.
  std::size_t chunk = 0;
  /// Records that one work-item maps in turn. Zero chooses from 1 to 128, by their number.
  std::size_t records_per_item = 0;
  /// How many keys a work-item combines in its private memory, as far as 16 KiB allow. More are
  /// combined later, at more cost.
  std::size_t private_keys = 16;
  /// For all of its tasks: the name, what they need of a device, their priority.
  TaskOptions task{};
};

/// What the last run of a MapReduce did.
struct MapReduceReport {
  std::vector<std::size_t> records{};  ///< How many each device of Context::GetDevices() mapped.
  std::size_t chunks = 0;
  std::size_t repeated = 0;  ///< Chunks that emitted more than they had room for, and ran again.
  std::size_t mapped_pairs = 0;    ///< That left the work-items.
  std::size_t combined_pairs = 0;  ///< That left the devices.
  std::size_t reducers = 0;        ///< Tasks that merged those; none if one device had them all.
};

/// An argument of `map` that is divided among the records. PerRecord() makes one.
struct Records {
  Buffer buffer;
  Access access = INPUT;
  detail::Type element{};
};

/// Gives each call of `map` a pointer to its record's equal share of `buffer`. `access` may be
/// INPUT, OUTPUT or OVERWRITE, but not INOUT, since a record may be mapped twice.
template <std::derived_from<Buffer> B>
Records PerRecord(const B& buffer, Access access = INPUT) {
  return {buffer, access, detail::Type::Of<detail::ElementOfBuffer<B>>()};
}

namespace detail {

template <class T>
constexpr bool is_input = false;
template <class T>
constexpr bool is_input<TypedArgument<std::span<const T>>> = true;

/// What `map` can be given: all records share the others, so nothing may write those.
template <class T>
concept MapArgument = std::same_as<T, Records> || is_input<T> || PlainValue<T>;

/// MapReduce, on bytes.
class MGL_API UntypedMapReduce {
 public:
  using Arguments = std::vector<std::variant<Records, Argument>>;

  struct Pairs {
    std::vector<std::byte> keys;
    std::vector<std::byte> values;
  };

  UntypedMapReduce(std::string source, MapReduceOptions options, Type key, Type value);
  UntypedMapReduce(UntypedMapReduce&&) noexcept;
  UntypedMapReduce& operator=(UntypedMapReduce&&) noexcept;
  ~UntypedMapReduce();

  Pairs Run(std::size_t records, const Arguments& arguments);
  [[nodiscard]] const MapReduceReport& GetReport() const;

 private:
  class Mapper;

  std::unique_ptr<Mapper> mapper_;
};

}  // namespace detail

/// Maps records to pairs and reduces the values of equal keys, which need not be known beforehand.
/// The source, in OpenCL C, defines two functions:
///
///   void map(Emitter* out, ulong index, PARAMETERS...) { ... emit(out, key, value); ... }
///   Value reduce(Value a, Value b) { ... }
///
/// `map` is called for each record, and may emit any number of pairs. `reduce` must be associative
/// and commutative. An object is for one thread at a time.
template <class Key, class Value>
class MapReduce {
  static_assert(std::has_unique_object_representations_v<Key>,
                "keys are compared by their bytes, so they cannot have padding or floating point");
  static_assert(std::is_trivially_copyable_v<Value>, "devices can hold only plain data");

 public:
  /// Throws ERROR_ARGUMENT if the source lacks a function, or the options a type.
  explicit MapReduce(std::string source, MapReduceOptions options = {})
      : untyped_(std::move(source), std::move(options), detail::Type::Of<Key>(),
                 detail::Type::Of<Value>()) {}

  /// Maps `records` records, waits, and returns a pair for each key, in the order of the keys if
  /// they have one. The arguments are those of `map` after its first two: PerRecord() arrays, in()
  /// arrays and values. They stay on the devices for the next run. Throws what its tasks would.
  template <detail::MapArgument... Arguments>
  std::vector<std::pair<Key, Value>> Run(std::size_t records, const Arguments&... arguments) {
    const auto [keys, values] = untyped_.Run(records, {Listed(arguments)...});
    std::vector<std::pair<Key, Value>> pairs(keys.size() / sizeof(Key));
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      std::memcpy(static_cast<void*>(&pairs[at].first), &keys[at * sizeof(Key)], sizeof(Key));
      std::memcpy(static_cast<void*>(&pairs[at].second), &values[at * sizeof(Value)],
                  sizeof(Value));
    }
    std::sort(pairs.begin(), pairs.end(), [](const auto& a, const auto& b) {
      if constexpr (std::totally_ordered<Key>) {
        return a.first < b.first;
      } else {
        return std::memcmp(&a.first, &b.first, sizeof(Key)) < 0;
      }
    });
    return pairs;
  }

  /// Where the last run's work went, and how much data.
  [[nodiscard]] const MapReduceReport& GetReport() const { return untyped_.GetReport(); }

 private:
  static std::variant<Records, Argument> Listed(const Records& records) { return records; }
  static std::variant<Records, Argument> Listed(const Argument& shared) { return shared; }

  detail::UntypedMapReduce untyped_;
};

}  // namespace MGL
