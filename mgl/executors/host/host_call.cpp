#include "mgl/executors/host/host_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <exception>

#include "mgl/executors/input_check.hpp"
#include "mgl/executors/trace.hpp"

namespace MGL::detail {
namespace {

using Views = boost::container::small_vector<std::span<std::byte>, 8>;

void copy_rows(const std::byte* from, const Box& source, std::byte* to, const Box& target) {
  for (std::size_t row = 0; row < source.rows && source.width != 0; ++row) {
    std::memcpy(to + target.offset + (row * target.row_pitch),
                from + source.offset + (row * source.row_pitch), source.width);
  }
}

const Use* scattered_use(const Operand& operand) {
  const auto* use = std::get_if<Use>(&operand);
  return use != nullptr && use->partition ? use : nullptr;
}

std::unique_ptr<Storage> copy_share(const Use& use, std::size_t part) {
  const Layout& layout = use.partition->share(part).layout;
  auto copy = std::make_unique<Storage>(nullptr, layout.size);
  layout.for_each_segment([&](const dataflow::Segment& segment) {
    copy_rows(use.storage->host_memory(), segment.global(), copy->host_memory(), segment.local());
  });
  return copy;
}

Views views_of(const Work& work, std::size_t part, Shares* shares) {
  Views views;
  for (const Operand& operand : work.stages.front().operands) {
    if (scattered_use(operand) != nullptr) {
      views.push_back(shares->get(work, part, views.size()));
    } else if (const auto* use = std::get_if<Use>(&operand)) {
      views.emplace_back(use->storage->host_memory() + use->bytes.begin, use->bytes.size());
    } else {
      const auto value =
          std::as_bytes(std::span(value_for(std::get<ValueArgument>(operand), part)));
      views.emplace_back(const_cast<std::byte*>(value.data()), value.size());  // the job's own copy
    }
  }
  return views;
}

std::shared_ptr<Failure> failure_from_exception(const Job& job) {
  std::string cause;
  try {
    throw;
  } catch (const InputWritten& error) {
    return Failure::of(job.name, error);
  } catch (const std::exception& error) {
    cause = fmt::format("its function threw: {}", error.what());
  } catch (...) {
    cause = "its function threw something that is no std::exception";
  }
  auto failure = Failure::of(job.name, Error(ERROR_HOST, cause));
  failure->nested = std::current_exception();
  return failure;
}

}  // namespace

std::span<std::byte> Shares::get(const Work& work, std::size_t part, std::size_t operand) {
  auto state = state_.synchronize();
  while (state->copies.size() < work.parts) {
    std::vector<std::unique_ptr<Storage>> copies;
    for (const Operand& each : work.stages.front().operands) {
      const Use* use = scattered_use(each);
      copies.push_back(use != nullptr ? copy_share(*use, state->copies.size()) : nullptr);
    }
    state->copies.push_back(std::move(copies));
  }
  Storage& copy = *state->copies[part][operand];
  return {copy.host_memory(), copy.size()};
}

void Shares::put_back(const Work& work) {
  auto state = state_.synchronize();
  if (++state->parts_run < work.parts) return;
  const std::vector<Operand>& operands = work.stages.front().operands;
  for (std::size_t part = 0; part < work.parts; ++part) {
    for (std::size_t index = 0; index < operands.size(); ++index) {
      const Use* use = scattered_use(operands[index]);
      if (use == nullptr || !use->writes()) continue;
      const dataflow::Segment& written = use->partition->share(part).layout.write;
      copy_rows(state->copies[part][index]->host_memory(), written.local(),
                use->storage->host_memory(), written.global());
    }
  }
}

Outcome call_on_host(const Job& job, std::size_t part, Shares* shares, bool check,
                     Clock::time_point epoch) {
  Outcome outcome{{.part = static_cast<int>(part), .start = seconds_since(epoch)}};
  const Traced traced(job);
  try {
    const Views views = views_of(job.work, part, shares);
    const auto call = [&] { (*job.function)({views.data(), views.size()}); };
    const auto read = [&](std::size_t at) { return Bytes(views[at].begin(), views[at].end()); };
    const auto write = [&](std::size_t at, auto& old) {
      std::ranges::copy(old, views[at].begin());
    };
    check ? run_checked(job.work.stages.front(), call, read, write) : call();
    if (shares != nullptr) shares->put_back(job.work);
  } catch (...) {
    outcome.failure = failure_from_exception(job);
  }
  outcome.execution.end = seconds_since(epoch);
  return outcome;
}

}  // namespace MGL::detail
