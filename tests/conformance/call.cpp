#include "tests/conformance/call.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace vcl::test {
namespace {

constexpr cl_int no_code = 1;
constexpr cl_int made_nothing = 2;
constexpr cl_int made_despite_error = 3;
constexpr cl_int crashed = 4;

std::string outcome_name(cl_int code) {
  if (code == no_code) return "no code";
  if (code == made_nothing) return "success and no object";
  if (code == made_despite_error) return "an error and an object";
  return code == crashed ? "a crash or a hang" : error_name(code);
}

}  // namespace

Call::Call(Ledger& ledger, Entry entry, Arguments arguments, cl_int outcome)
    : ledger_(ledger), entry_(std::move(entry)), arguments_(arguments) {
  const std::size_t missing =
      entry_.handle_errors.size() - arguments.size() - (entry_.has_errcode ? 1 : 0);
  if (missing == 3 && entry_.name.starts_with("clEnqueue")) {
    arguments_.insert(arguments_.end(), {{"waits", 0}, {"wait_list", nullptr}, {"event", nullptr}});
  } else if (missing == 3) {
    arguments_.insert(arguments_.end(),
                      {{"room", answer_.size()}, {"answer", answer_.data()}, {"needed", nullptr}});
  } else if (missing != 0) {
    throw std::logic_error(entry_.name + " takes another number of arguments");
  }

  expect(outcome, {});
  if (outcome != CL_SUCCESS) return;  // the order of checks is not prescribed
  try_bad_handles();
  if (has("wait_list")) try_bad_wait_lists();
  if (has("answer")) try_bad_queries();
}

Call& Call::gives(cl_int code, Arguments changes) {
  expect(code, changes);
  return *this;
}

bool Call::has(std::string_view name) const {
  return std::ranges::count(arguments_, name, &Argument::name) != 0;
}

void Call::try_bad_handles() {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const cl_int code = entry_.handle_errors[i];
    if (code == 0) continue;
    const char* name = arguments_[i].name;
    // A null platform means the default one, and some queries take a null device.
    if (code != CL_INVALID_PLATFORM && (code != CL_INVALID_DEVICE || i == 0))
      expect(code, {{name, nullptr}});
    expect(code, {code == CL_INVALID_EVENT ? Argument(name, ledger_.buffer)
                                           : Argument(name, ledger_.event)});
  }
}

void Call::try_bad_wait_lists() {
  expect(CL_INVALID_EVENT_WAIT_LIST, {{"waits", 1}});
  expect(CL_INVALID_EVENT_WAIT_LIST, {{"wait_list", &ledger_.event}});
  expect(CL_INVALID_EVENT_WAIT_LIST, {{"waits", 1}, {"wait_list", &ledger_.buffer}});
  expect(CL_INVALID_CONTEXT, {{"waits", 1}, {"wait_list", &ledger_.foreign_event}});
  if (has("blocking")) {
    // On a queue of its own, since what follows a failure is the implementation's choice.
    auto* queue = reinterpret_cast<cl_command_queue>(arguments_[0].bits);
    const Queue spare =
        make_queue(info<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT),
                   info<cl_device_id>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
    expect(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
           {{"queue", spare}, {"waits", 1}, {"wait_list", &ledger_.failed_event}});
  }
}

void Call::try_bad_queries() {
  expect(CL_INVALID_VALUE, {{"name", 0x7777}});
  expect(CL_INVALID_VALUE, {{"room", 1}});
}

void Call::expect(cl_int code, const std::vector<Argument>& changes) {
  std::vector<Argument> arguments = arguments_;
  std::string description;
  for (const Argument& change : changes) {
    if (!has(change.name)) throw std::logic_error(entry_.name + " has no " + change.name);
    *std::ranges::find(arguments, std::string_view(change.name), &Argument::name) = change;
    description += fmt::format(" {}={:#x}", change.name, change.bits);
  }
  const bool unimplemented_in_pocl =
      entry_.name == "clEnqueueWaitForEvents" || entry_.name == "clSetCommandQueueProperty";
  const bool risky = ledger_.isolate && (code != CL_SUCCESS || unimplemented_in_pocl);
  const cl_int outcome = risky ? attempt_in_child(arguments) : attempt(arguments);
  if (code != CL_SUCCESS) ledger_.provoked[entry_.name].insert(error_name(code));
  if (outcome != code) {
    ledger_.deviations.push_back(fmt::format("{}{} gave {}, not {}", entry_.name, description,
                                             outcome_name(outcome), error_name(code)));
  }
}

cl_int Call::attempt(std::vector<Argument> arguments) const {
  cl_int code = no_code;
  if (entry_.has_errcode) arguments.emplace_back("errcode", &code);
  std::vector<std::uintptr_t> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), &Argument::bits);
  const cl_int result = entry_.invoke(words.data());
  if (!entry_.has_errcode) return result;
  if (code == CL_SUCCESS) return result != 0 ? CL_SUCCESS : made_nothing;
  // A link that fails may give a program, for its log.
  return result != 0 && code != CL_LINK_PROGRAM_FAILURE ? made_despite_error : code;
}

cl_int Call::attempt_in_child(const std::vector<Argument>& arguments) const {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(1);
    ::_exit(attempt(arguments));
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  const int low_byte = WEXITSTATUS(status);
  return WIFEXITED(status) ? low_byte - (low_byte > 127 ? 256 : 0) : crashed;
}

}  // namespace vcl::test
