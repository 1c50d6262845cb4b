// What an operation does. vcl-daemon/worker/actions.cpp has a handler for each action.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dataflow/box.hpp"
#include "vcl-wire/config/compression.hpp"
#include "vcl-wire/protocol/facts.hpp"
#include "vcl-wire/protocol/ids.hpp"
#include "vcl-wire/protocol/unknown.hpp"

namespace vcl {

using dataflow::Box;

/// How an image's pixels map to linear offsets, so that boxes can name them. The images of a 1D
/// array count as rows, and those of a 2D array as slices.
struct ImageLayout {
  cl_mem_object_type type = 0;
  cl_mem_flags access = 0;
  ImageFormat format;
  std::uint64_t pixel_size = 0;
  Box pixels;  ///< all of them, from offset 0
  void serialize(auto& archive) { archive(type, access, format, pixel_size, pixels); }
};

/// Some bytes on a device.
struct Extent {
  StorageId storage{};
  Box box;
  void serialize(auto& archive) { archive(storage, box); }
};

/// An image that lies over a buffer, or over another image.
struct ImageView {
  cl_mem_flags access = 0;
  ImageFormat format;
  std::uint32_t width = 0;
  std::uint32_t height = 0;  ///< 0 for an image of one dimension
  std::uint64_t row_pitch = 0;
  friend bool operator==(const ImageView&, const ImageView&) = default;
  void serialize(auto& archive) { archive(access, format, width, height, row_pitch); }
};

/// A memory object as a kernel sees it: a storage, a sub-buffer of one, or an image over either.
/// Where the storage has a Placement, a kernel gets the address of `offset` in place of a buffer.
struct View {
  StorageId storage{};
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::optional<ImageView> image;
  friend bool operator==(const View&, const View&) = default;
  void serialize(auto& archive) { archive(storage, offset, size, image); }
};

struct SamplerState {
  cl_bool normalized = CL_TRUE;
  cl_addressing_mode addressing = CL_ADDRESS_CLAMP;
  cl_filter_mode filter = CL_FILTER_NEAREST;
  friend auto operator<=>(const SamplerState&, const SamplerState&) = default;
  void serialize(auto& archive) { archive(normalized, addressing, filter); }
};

struct LocalBytes {
  std::uint64_t size = 0;
  friend bool operator==(const LocalBytes&, const LocalBytes&) = default;
  void serialize(auto& archive) { archive(size); }
};

/// Not set, or a value's bytes (a null buffer is one), or one of the others.
using ArgumentValue = std::variant<std::monostate, std::string, View, SamplerState, LocalBytes>;

struct ChangedArgument {
  std::uint32_t index = 0;
  ArgumentValue value;
  void serialize(auto& archive) { archive(index, value); }
};

/// Does nothing but wait.
struct Marker {};

/// Does nothing but wait, and then has the worker send its Progress at once.
struct Report {
  std::uint64_t asked = 0;  ///< on the client's clock
  void serialize(auto& archive) { archive(asked); }
};

struct Launch {
  ProgramId program{};
  std::uint32_t kernel = 0;              ///< its place in the build's facts
  std::vector<ChangedArgument> changed;  ///< since the last Launch of this kernel that was sent
  std::uint8_t dimensions = 1;
  std::array<std::uint64_t, 3> offset{};
  std::array<std::uint64_t, 3> global{};
  std::array<std::uint64_t, 3> local{};  ///< zeros: the driver chooses
  std::vector<StorageId> indirect;       ///< that it may reach through pointers in memory

  void serialize(auto& archive) {
    archive(program, kernel, changed, dimensions, offset, global, local, indirect);
  }
};

struct Fill {
  Extent target;
  std::string pattern;
  void serialize(auto& archive) { archive(target, pattern); }
};

struct FillImage {
  View image;
  std::array<std::uint64_t, 3> origin{};
  std::array<std::uint64_t, 3> region{};
  std::array<std::uint32_t, 4> color{};
  void serialize(auto& archive) { archive(image, origin, region, color); }
};

/// Between two boxes of one shape, on one device or on two of the node's.
struct Copy {
  Extent source;
  Extent target;
  void serialize(auto& archive) { archive(source, target); }
};

/// Feeds the stream that operation `stream` of site `to` takes. With no source it is a signal,
/// which carries only success or failure.
struct Send {
  SiteId to{};
  OpId stream{};
  std::optional<Extent> source;
  Compression compression = Compression::off;
  bool digests = false;  ///< it sends the Digests of the source in place of its bytes

  void serialize(auto& archive) { archive(to, stream, source, compression, digests); }
};

/// Takes the stream that bears this operation's id.
struct Receive {
  SiteId from{};
  std::optional<Extent> target;
  bool has_spare = false;  ///< if its sender fails, it is reported as Stalled and does not end

  void serialize(auto& archive) { archive(from, target, has_spare); }
};

/// Takes the stream that bears this operation's id into the target of a Receive that has stalled,
/// which then ends with that stream or stalls again. If this is doomed, that one fails.
struct Refetch {
  OpId stalled{};
  SiteId from{};

  void serialize(auto& archive) { archive(stalled, from); }
};

/// From now on, all uses of the storage go through sub-buffers. It must follow all earlier ones.
struct Subdivide {
  StorageId storage{};

  void serialize(auto& archive) { archive(storage); }
};

/// Between some bytes and a variable of program scope, by cl_intel_global_variable_access.
struct CopyVariable {
  ProgramId program{};
  std::string name;
  std::uint64_t offset = 0;  ///< in the variable
  Extent bytes;
  bool writes_variable = false;

  void serialize(auto& archive) { archive(program, name, offset, bytes, writes_variable); }
};

struct Sequence;

/// An action's place in this list is its number on the wire.
using Action = std::variant<Marker, Report, Launch, Fill, FillImage, Copy, Send, Receive, Sequence,
                            Refetch, Subdivide, CopyVariable, Unknown>;

}  // namespace vcl
