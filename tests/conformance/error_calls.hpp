// The objects that the error tests call on, and a function for each family of entry points.
#pragma once

#include <array>

#include "tests/conformance/call.hpp"

namespace vcl::test {

class ErrorCalls {
 public:
  /// Needs a platform with two devices. The context has only the first.
  explicit ErrorCalls(bool isolate);

  void call_devices_and_contexts();
  void call_queues_and_events();
  void call_buffers();
  void call_buffer_commands();
  void call_images_and_samplers();
  void call_image_commands();
  void call_programs();
  void call_kernels();
  void call_pointers();
  void call_absent_features();

  const Ledger& ledger() const { return ledger_; }

 private:
  using Triple = std::array<std::size_t, 3>;

  static constexpr const char* source = R"(
      kernel void k(global int* a, int b, local int* c, read_only image2d_t d, sampler_t e) {}
      kernel __attribute__((reqd_work_group_size(2, 1, 1))) void pairs() {})";
  static constexpr cl_image_format format{CL_RGBA, CL_UNORM_INT8};
  static constexpr Triple zeros{0, 0, 0};

  Call call(Entry entry, Arguments arguments, cl_int outcome = CL_SUCCESS) {
    return {ledger_, std::move(entry), arguments, outcome};
  }

  void call_retain_and_release(Entry retain, Entry release, const Argument& object) {
    call(std::move(retain), {object});
    call(std::move(release), {object});
  }

  /// 8 by 8.
  static Memory make_image(cl_context owner, cl_mem_flags flags = 0,
                           const cl_image_format& kind = format) {
    return own(clCreateImage2D(owner, flags, &kind, 8, 8, 0, nullptr, Checked()));
  }

  std::vector<char> host_ = std::vector<char>(4096);
  cl_device_id device_ = devices().at(0);
  cl_device_id other_device_ = devices().at(1);
  Context context_ = make_context({device_});
  Queue queue_ = make_queue(context_, device_, CL_QUEUE_PROFILING_ENABLE);
  Memory buffer_ = make_buffer(context_, 1024);
  Memory image_ = make_image(context_);
  Sampler sampler_ =
      own(clCreateSampler(context_, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, Checked()));
  Program program_ = build_program(context_, source, "-cl-kernel-arg-info");
  Kernel kernel_ = make_kernel(program_, "k");
  Event event_ = make_user_event(context_);
  Event failed_event_ = make_user_event(context_);

  Context foreign_context_ = make_context({device_});
  Memory foreign_buffer_ = make_buffer(foreign_context_, 1024);
  Memory foreign_image_ = make_image(foreign_context_);
  Event foreign_event_ = make_user_event(foreign_context_);

  Ledger ledger_;
};

}  // namespace vcl::test
