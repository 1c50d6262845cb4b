// The C API with less typing. Helpers throw, naming the error and the caller's line.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

/// Compares two OpenCL error codes, and names them if they differ.
#define EXPECT_CL(actual, expected) \
  EXPECT_EQ(::vcl::test::error_name(actual), ::vcl::test::error_name(expected))

namespace vcl::test {

using Where = std::source_location;

std::string error_name(cl_int error);

/// Throws unless `error` is CL_SUCCESS.
void ok(cl_int error, Where where = Where::current());

/// Holds one reference, and stands for the raw handle in calls.
template <class Raw, cl_int (*Release)(Raw)>
class Handle {
 public:
  Handle() = default;
  explicit Handle(Raw raw) : raw_(raw) {}
  Handle(Handle&& other) noexcept : raw_(other.release()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() {
    if (raw_ != nullptr) Release(raw_);
  }

  operator Raw() const { return raw_; }
  Raw get() const { return raw_; }
  Raw release() { return std::exchange(raw_, nullptr); }

  /// As a list of one, such as a wait list.
  const Raw* list() const { return &raw_; }

  /// For a call to fill in, such as an enqueue's event. Drops what it held.
  Raw* out() {
    *this = Handle();
    return &raw_;
  }

 private:
  Raw raw_ = nullptr;
};

using Context = Handle<cl_context, clReleaseContext>;
using Queue = Handle<cl_command_queue, clReleaseCommandQueue>;
using Memory = Handle<cl_mem, clReleaseMemObject>;
using Sampler = Handle<cl_sampler, clReleaseSampler>;
using Program = Handle<cl_program, clReleaseProgram>;
using Kernel = Handle<cl_kernel, clReleaseKernel>;
using Event = Handle<cl_event, clReleaseEvent>;

inline Context own(cl_context raw) { return Context(raw); }
inline Queue own(cl_command_queue raw) { return Queue(raw); }
inline Memory own(cl_mem raw) { return Memory(raw); }
inline Sampler own(cl_sampler raw) { return Sampler(raw); }
inline Program own(cl_program raw) { return Program(raw); }
inline Kernel own(cl_kernel raw) { return Kernel(raw); }
inline Event own(cl_event raw) { return Event(raw); }

/// Stands for `errcode_ret`, and throws at the end of the statement if the call failed:
/// `auto event = own(clCreateUserEvent(context, Checked()));`
class Checked {
 public:
  explicit Checked(Where where = Where::current()) : where_(where) {}
  Checked(const Checked&) = delete;
  Checked& operator=(const Checked&) = delete;
  ~Checked() noexcept(false);
  operator cl_int*() { return &error_; }

 private:
  cl_int error_ = 1;  // no call's answer
  Where where_;
};

/// The `errcode_ret` of a call that should make nothing: `error_of(clCreateBuffer, context, ...)`.
template <class Create, class... Args>
cl_int error_of(Create create, const Args&... args) {
  cl_int error = 1;
  const auto* made = create(args..., &error);
  return made != nullptr && error != CL_SUCCESS ? 1 : error;
}

/// A clGet*Info answer that is a list: `info_list<cl_device_id>(clGetContextInfo, context, name)`.
template <class T, class Query, class... Args>
std::vector<T> info_list(Query query, const Args&... args) {
  std::size_t size = 0;
  ok(query(args..., 0, nullptr, &size));
  std::vector<T> values(size / sizeof(T));
  if (size != 0) ok(query(args..., values.size() * sizeof(T), values.data(), nullptr));
  return values;
}

/// An answer that is a std::string, or one value of exactly the size of `T`.
template <class T, class Query, class... Args>
T info(Query query, const Args&... args) {
  if constexpr (std::is_same_v<T, std::string>) {
    const std::vector<char> text = info_list<char>(query, args...);
    return text.empty() ? "" : std::string(text.begin(), text.end() - 1);
  } else {
    T value{};
    std::size_t size = 0;
    ok(query(args..., sizeof(T), &value, &size));
    ok(size == sizeof(T) ? CL_SUCCESS : CL_INVALID_VALUE);
    return value;
  }
}

/// The first platform, and its devices.
cl_platform_id platform(Where where = Where::current());
std::vector<cl_device_id> devices(Where where = Where::current());

Context make_context(const std::vector<cl_device_id>& members, Where where = Where::current());
Queue make_queue(cl_context context, cl_device_id device,
                 cl_command_queue_properties properties = 0, Where where = Where::current());
Memory make_buffer(cl_context context, std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE,
                   void* host = nullptr, Where where = Where::current());
Memory make_sub_buffer(cl_mem parent, std::size_t offset, std::size_t bytes, cl_mem_flags flags = 0,
                       Where where = Where::current());
Event make_user_event(cl_context context, Where where = Where::current());

/// A buffer that starts as a copy of `values`.
template <class T>
Memory make_buffer(cl_context context, std::vector<T> values,
                   cl_mem_flags flags = CL_MEM_READ_WRITE, Where where = Where::current()) {
  return make_buffer(context, values.size() * sizeof(T), flags | CL_MEM_COPY_HOST_PTR,
                     values.data(), where);
}

Program make_program(cl_context context, const std::string& source, Where where = Where::current());
/// For all the context's devices. A failure quotes the log.
Program build_program(cl_context context, const std::string& source,
                      const std::string& options = "", Where where = Where::current());
std::string build_log(cl_program program, cl_device_id device);
Kernel make_kernel(cl_program program, const std::string& name, Where where = Where::current());

/// An argument that is so many bytes of local memory.
struct Local {
  std::size_t bytes;
};

/// Sets arguments 0, 1 and so on, from handles, plain values and `Local`s.
template <class... Args>
void set_args(cl_kernel kernel, const Args&... args) {
  cl_uint index = 0;
  const auto set = [&]<class Arg>(const Arg& arg) {
    if constexpr (std::is_same_v<Arg, Local>) {
      ok(clSetKernelArg(kernel, index++, arg.bytes, nullptr));
    } else {
      ok(clSetKernelArg(kernel, index++, sizeof(Arg), &arg));  // a Handle is just its raw handle
    }
  };
  (set(args), ...);
}

/// Over `global`, in as many dimensions as that has.
Event launch(cl_command_queue queue, cl_kernel kernel, const std::vector<std::size_t>& global,
             const std::vector<cl_event>& after = {}, Where where = Where::current());

cl_int status_of(cl_event event);

/// Blocking, of the whole buffer.
template <class T>
std::vector<T> read(cl_command_queue queue, cl_mem buffer, Where where = Where::current()) {
  std::vector<T> values(info<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE) / sizeof(T));
  ok(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, values.size() * sizeof(T), values.data(), 0,
                         nullptr, nullptr),
     where);
  return values;
}

/// Blocking, at an offset in bytes.
template <class T>
void write(cl_command_queue queue, cl_mem buffer, const std::vector<T>& values,
           std::size_t offset = 0, Where where = Where::current()) {
  ok(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, values.size() * sizeof(T), values.data(),
                          0, nullptr, nullptr),
     where);
}

/// Bytes that do not compress, the same for the same seed.
std::vector<std::uint8_t> random_bytes(std::size_t count, std::uint64_t seed = 1);

}  // namespace vcl::test
