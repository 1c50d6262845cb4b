#include <fmt/core.h>
#include <mgl/directives.hpp>
#include <mgl/error.hpp>

#include <cstdio>
#include <exception>

#include "mgl/directives/use_tracker.hpp"

namespace MGL::directives {
namespace {

/// A bare pointer stands for the data that it points into.
Bytes awaited_bytes(const Section& data, const char* file, int line) {
  try {
    return bytes_of(data, data.memory.data != nullptr ? 1 : 0);
  } catch (const Error& error) {
    throw Error(error.GetCode(),
                fmt::format("taskwait at {}:{}: its data {}", file, line, error.what()));
  }
}

}  // namespace

void taskwait() { UseTracker::instance().wait_for_scope(); }

void taskwait_on(const Section& data, const char* file, int line) {
  UseTracker::instance().wait_for(awaited_bytes(data, file, line), true);
}

void discard(const Section& data, const char* file, int line) {
  UseTracker::instance().wait_for(awaited_bytes(data, file, line), false);
}

void detail::await_number(void* number, std::size_t size) {
  UseTracker& tracker = UseTracker::instance();
  tracker.finishing_on_error([&] {
    tracker.wait_for_number({address_of(number), address_of(number) + size}, false);
    return true;
  });
}

Guard::Guard(std::initializer_list<Variable> variables) : exceptions_(std::uncaught_exceptions()) {
  UseTracker::instance().open(*this, variables);
}

Guard::~Guard() noexcept(false) {
  try {
    UseTracker::instance().close(*this);
  } catch (const Error& error) {
    if (std::uncaught_exceptions() == exceptions_) throw;
    fmt::print(stderr, "mgl: {}\n", error.what());
  }
}

}  // namespace MGL::directives
