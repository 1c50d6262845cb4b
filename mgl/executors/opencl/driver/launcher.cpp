#include "mgl/executors/opencl/driver/launcher.hpp"

#include <fmt/core.h>
#include <mgl/views.hpp>

#include <algorithm>
#include <cstring>
#include <functional>

#include "mgl/core/loop.hpp"
#include "mgl/core/numbers.hpp"
#include "mgl/executors/input_check.hpp"
#include "mgl/executors/opencl/driver/programs.hpp"

namespace MGL::detail {
namespace {

using analysis::BoundsTable;

Triple to_sizes(const std::array<std::int64_t, 3>& numbers) {
  return {static_cast<std::size_t>(numbers[0]), static_cast<std::size_t>(numbers[1]),
          static_cast<std::size_t>(numbers[2])};
}

Triple region_of(const ImageFormat& format) {
  Triple region = format.size;
  std::ranges::replace(region, 0U, 1U);
  return region;
}

/// What a rewritten kernel is told of the grid that `own` is a part of.
analysis::PartGrid part_grid_of(const Grid& whole, const Grid& own) {
  analysis::PartGrid grid{.global_size = {1, 1, 1}, .group_count = {1, 1, 1}};
  for (std::size_t axis = 0; std::cmp_less(axis, whole.dimensions); ++axis) {
    grid.global_size.at(axis) = whole.global.at(axis);
    grid.global_offset.at(axis) = whole.offset.at(axis);
    if (whole.local_dimensions == 0) continue;
    grid.group_count.at(axis) = whole.global.at(axis) / whole.local.at(axis);
    grid.first_group.at(axis) =
        (own.offset.at(axis) - whole.offset.at(axis)) / whole.local.at(axis);
  }
  return grid;
}

std::size_t size_of(cl_mem buffer) {
  return buffer != nullptr ? vcl::query<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE) : 0;
}

}  // namespace

Launcher::Launcher(DeviceMemory& memory, Mutex& mutex, const Platform& platform, cl_context context,
                   bool check)
    : memory_(memory), mutex_(mutex), context_(context), check_(check) {
  // A check must read what the kernel has really written.
  if (!check && platform.has_extension("cl_vcl_arg_access"))
    platform.find("clSetKernelArgAccessVCL", set_access_);
}

Launcher::Buffers Launcher::buffers_of(const Call& call) const {
  memory_.begin_command();
  Buffers buffers;
  for (auto allocation = call.launch.allocations.begin();
       const Operand& operand : call.stage.operands) {
    AllocationId id = std::holds_alternative<Use>(operand) ? *allocation++ : AllocationId::host;
    if (call.swapped != nullptr && call.swapped->contains(id)) id = call.swapped->at(id);
    buffers.push_back(id != AllocationId::host ? memory_.get(id) : nullptr);
  }
  return buffers;
}

cl_int Launcher::set_value(cl_kernel kernel, cl_uint index, const ValueArgument& value,
                           const Call& call) {
  if (!value.is_sampler) {
    const std::string stepped = value.stepped ? value_in_iteration(value, call.iteration) : "";
    const std::string_view bytes = value.stepped ? stepped : value_for(value, call.launch.part);
    return clSetKernelArg(kernel, index, bytes.size(), bytes.data());
  }
  const auto [addressing, linear, normalized] = number_at<Sampling>(value.bytes.data());
  cl::Sampler& sampler = samplers_[{addressing, linear, normalized}];
  cl_int status = CL_SUCCESS;
  if (!sampler) {
    sampler.reset(clCreateSampler(context_, normalized ? CL_TRUE : CL_FALSE,
                                  CL_ADDRESS_NONE + addressing,
                                  linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &status));
  }
  cl_sampler handle = sampler.get();
  return status != CL_SUCCESS ? status : clSetKernelArg(kernel, index, sizeof(cl_sampler), &handle);
}

// Otherwise VCL assumes that all of it is written, and delays copies until the kernel is done.
cl_int Launcher::promise_access(cl_kernel kernel, cl_uint index, const Use& use, std::size_t part,
                                std::uint64_t shift) const {
  boost::container::small_vector<cl_access_range_vcl, 4> ranges;
  if (use.is_windowed()) {
    for (const auto& [box, reads, writes] : use.partition->share(part).touches) {
      const cl_access_vcl access =
          CL_ACCESS_READ_VCL | (writes && use.writes() ? CL_ACCESS_WRITE_VCL : 0);
      ranges.push_back({access, box.offset - shift, box.hull().size()});
    }
  } else if (!use.writes()) {
    ranges.push_back({CL_ACCESS_READ_VCL, 0,
                      use.partition ? use.partition->share(part).layout.size : use.bytes.size()});
  }
  return ranges.empty()
             ? CL_SUCCESS
             : set_access_(kernel, index, static_cast<cl_uint>(ranges.size()), ranges.data());
}

cl::Memory Launcher::make_image(const ImageFormat& format) const {
  constexpr std::array<cl_mem_object_type, 3> types{CL_MEM_OBJECT_IMAGE3D, CL_MEM_OBJECT_IMAGE2D,
                                                    CL_MEM_OBJECT_IMAGE1D};
  const cl_image_format pixels{format.channel_order, format.channel_type};
  const auto [width, height, depth] = format.size;
  cl_image_desc shape{};
  shape.image_type = types.at(std::ranges::count(format.size, 0U));
  shape.image_width = width;
  shape.image_height = height;
  shape.image_depth = depth;
  cl_int status = CL_SUCCESS;
  cl::Memory image(clCreateImage(context_, CL_MEM_READ_WRITE, &pixels, &shape, nullptr, &status));
  cl::check(status, "making an image");
  return image;
}

std::optional<KernelCall> Launcher::prepare(const Call& call, DeviceIndex device, cl_mem bounds) {
  const Stage& stage = call.stage;
  const Grid of_part = stage.grid_of(call.launch.part);
  Grid grid = of_part;
  if (const auto& items = call.items) {
    grid.offset.at(items->dimension) += static_cast<std::int64_t>(items->range.begin);
    grid.global.at(items->dimension) = static_cast<std::int64_t>(items->range.size());
  }
  const auto dimensions = static_cast<cl_uint>(grid.dimensions);
  if (std::ranges::count(std::span(grid.global).first(dimensions), 0) != 0) return std::nullopt;

  KernelCall result{stage.built->devices[device].kernel, dimensions, to_sizes(grid.global),
                    to_sizes(grid.offset),
                    grid.local_dimensions != 0 ? to_sizes(grid.local) : Triple{}};
  cl_kernel kernel = result.kernel;
  auto added = static_cast<cl_uint>(stage.operands.size());
  const auto add_argument = [&](const auto& value, std::size_t size) {
    cl::check(clSetKernelArg(kernel, added++, size, &value),
              "setting an argument of a rewritten kernel");
  };
  const Buffers buffers = buffers_of(call);
  auto allocation = call.launch.allocations.begin();
  for (cl_uint index = 0; index < stage.operands.size(); ++index) {
    const Operand& operand = stage.operands[index];
    cl_int status = CL_SUCCESS;
    if (const auto* value = std::get_if<ValueArgument>(&operand)) {
      status = set_value(kernel, index, *value, call);
    } else if (const auto* local = std::get_if<LocalArgument>(&operand)) {
      status = clSetKernelArg(kernel, index, std::max<std::size_t>(local->bytes, 1), nullptr);
    } else {
      const Use& use = std::get<Use>(operand);
      const AllocationId id = *allocation++;
      cl_mem memory = buffers[index];
      if (use.image)
        memory = result.images.emplace_back(make_image(*use.image), memory, &use).image.get();
      status = clSetKernelArg(kernel, index, sizeof(cl_mem), &memory);
      const std::uint64_t shift =
          use.is_windowed() && memory != nullptr ? memory_.origin_of(id) - use.bytes.begin : 0;
      if (stage.rewritten != nullptr && !use.image) add_argument(shift, sizeof shift);
      if (status == CL_SUCCESS && set_access_ != nullptr && memory != nullptr && !use.image &&
          !(call.is_repeated && use.writes())) {
        status = promise_access(kernel, index, use, call.launch.part, shift);
      }
    }
    if (status != CL_SUCCESS) cl::check(status, fmt::format("setting argument {}", index));
  }
  if (stage.rewritten != nullptr) {
    add_argument(part_grid_of(stage.split_dimension ? stage.grid : of_part, grid),
                 sizeof(analysis::PartGrid));
  }
  if (stage.checks_bounds) add_argument(bounds, sizeof(cl_mem));
  return result;
}

Launched Launcher::launch(const Call& call, const Target& target) {
  if (call.stage.library) return call_library(call, target);
  return check_ ? launch_checked(call, target) : launch_kernel(call, target);
}

Launched Launcher::launch_kernel(const Call& call, const Target& target, cl_mem bounds) {
  const auto kernel = prepare(call, target.device, bounds);
  if (!kernel) return {Commands::marker(target)};
  for (const KernelCall::Image& each : kernel->images) {
    submit(target, "filling an image", clEnqueueCopyBufferToImage, each.buffer, each.image.get(),
           0U, Triple{}.data(), region_of(*each.use->image).data());
  }
  Launched launched{submit(target, "launching the kernel", clEnqueueNDRangeKernel, kernel->kernel,
                           kernel->dimensions, kernel->offset(), kernel->global.data(),
                           kernel->local())};
  for (const KernelCall::Image& each : kernel->images) {
    if (!each.use->writes()) continue;
    cl_event before = launched.last.get();
    cl::Event copied = submit({target.queue, target.device, {&before, 1}}, "reading an image",
                              clEnqueueCopyImageToBuffer, each.image.get(), each.buffer,
                              Triple{}.data(), region_of(*each.use->image).data(), 0U);
    std::swap(copied, launched.last);
    if (!launched.first) launched.first = std::move(copied);
  }
  return launched;
}

// It undoes any change to an input.
Launched Launcher::launch_checked(const Call& call, const Target& target) {
  constexpr std::size_t spare_bytes = std::size_t{64} << 10;
  const Stage& stage = call.stage;
  const Buffers buffers = buffers_of(call);
  const auto copy = [&](auto enqueue, cl_mem buffer, auto& bytes) {
    const auto name = "copying a buffer to check it";
    const cl::Event copied =
        submit(target, name, enqueue, buffer, CL_FALSE, 0U, bytes.size(), bytes.data());
    cl::check(cl::wait(copied.get(), mutex_), name);
  };
  const auto read = [&](cl_mem buffer, std::size_t size) {
    Bytes bytes(size);
    if (size != 0) copy(clEnqueueReadBuffer, buffer, bytes);
    return bytes;
  };

  cl::Memory bounds;
  if (stage.checks_bounds) {
    const BoundsTable header{.parameters = buffers.size()};
    std::string table = BytesOf<BoundsTable>({&header, 1});
    for (cl_mem buffer : buffers) {
      const BoundsTable::Entry entry{.size = size_of(buffer)};
      table += BytesOf<BoundsTable::Entry>({&entry, 1});
    }
    cl_int status = CL_SUCCESS;
    bounds.reset(
        clCreateBuffer(context_, CL_MEM_READ_WRITE, table.size() + spare_bytes, nullptr, &status));
    cl::check(status, "making a table of bounds");
    copy(clEnqueueWriteBuffer, bounds.get(), table);
  }
  Launched launched;
  const auto run = [&] {
    launched = launch_kernel(call, target, bounds.get());
    cl::check(cl::wait(launched.last.get(), mutex_), "running the kernel");
  };
  run_checked(
      stage, run, [&](std::size_t index) { return read(buffers[index], size_of(buffers[index])); },
      [&](std::size_t index, const Bytes& old) {
        copy(clEnqueueWriteBuffer, buffers[index], old);
      });
  if (!bounds) return launched;

  const auto found = number_at<BoundsTable>(read(bounds.get(), sizeof(BoundsTable)).data());
  if (found.overrun == 0) return launched;
  const std::size_t index = std::min<std::size_t>(found.overrun, buffers.size()) - 1;
  const auto* use = std::get_if<Use>(&stage.operands[index]);
  const bool is_tile = use != nullptr && use->is_divided() && !use->is_windowed();
  throw Error(
      is_tile ? ERROR_SCATTER : ERROR_RANGE,
      fmt::format("{}: line {} uses byte {} of the {} that {}", stage.analysis->describe(index),
                  found.line, found.offset, size_of(buffers[index]),
                  is_tile ? "a sub-task holds; widen its halo, or do not scatter it"
                          : "it has; pass more data, or test the index in the kernel"));
}

Launched Launcher::call_library(const Call& call, const Target& target) const {
  const Buffers buffers = buffers_of(call);
  cl::Event first = submit(target, "enqueueing a barrier", clEnqueueBarrierWithWaitList);
  try {
    const Unlocked unlocked(mutex_);
    (*call.stage.library)(target.queue, {buffers.data(), buffers.size()});
  } catch (const std::exception& error) {
    throw Error(ERROR_HOST, fmt::format("its function threw: {}", error.what()));
  } catch (...) {
    throw Error(ERROR_HOST, "its function threw something that is no std::exception");
  }
  return {submit({target.queue, target.device}, "enqueueing a marker", clEnqueueMarkerWithWaitList),
          std::move(first)};
}

}  // namespace MGL::detail
