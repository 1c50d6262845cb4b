#pragma once

#include <CL/cl_icd.h>

#include <functional>
#include <memory>
#include <vector>

#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {

const cl_icd_dispatch& dispatch_table();

/// Whatever has an OpenCL handle. It lives while the program retains it or another object holds it.
/// A handle points into a pool that is never freed, so that any pointer at all can be checked, and
/// the loader can still dispatch on one that has been released.
class Object : public std::enable_shared_from_this<Object> {
 public:
  virtual ~Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// Null unless `handle` is that of a living object whose error code is `kind`.
  static Object* find(const void* handle, cl_int kind);

  void retain();

  /// May destroy it.
  void release();

  [[nodiscard]] cl_uint references() const { return references_; }

  /// Whether it belongs to the process that this one was forked from.
  [[nodiscard]] virtual bool inherited() const;

 protected:
  explicit Object(cl_int kind);

  [[nodiscard]] void* slot() const { return slot_; }

  /// The program has released its last reference.
  virtual void on_released() {}

 private:
  struct Slot;
  class Pool;
  static Pool& pool();

  Slot* const slot_;
  const cl_int kind_;
  const unsigned generation_;
  cl_uint references_ = 0;
  std::shared_ptr<Object> retained_;  // itself, while the program has a reference
};

template <class Derived, class HandleType, cl_int Invalid>
class ApiObject : public Object {
 public:
  using Handle = HandleType;
  static constexpr cl_int invalid = Invalid;

  /// Null for a bad handle.
  static Derived* find(Handle handle) {
    return static_cast<Derived*>(Object::find(handle, Invalid));
  }

  /// Checking a handle is how one gets its object.
  static Derived& from(Handle handle) {
    Derived* object = find(handle);
    require(object != nullptr && !object->inherited(), Invalid);
    return *object;
  }

  /// Makes one, with a reference for the program.
  template <class... Arguments>
  static Derived& create(Arguments&&... arguments) {
    const auto object = std::make_shared<Derived>(std::forward<Arguments>(arguments)...);
    object->retain();
    return *object;
  }

  [[nodiscard]] Handle handle() const { return static_cast<Handle>(slot()); }
  std::shared_ptr<Derived> share() { return std::static_pointer_cast<Derived>(shared_from_this()); }

 private:
  friend Derived;
  ApiObject() : Object(Invalid) {}
};

template <class T>
std::vector<typename T::Handle> handles_of(const std::vector<std::shared_ptr<T>>& objects) {
  std::vector<typename T::Handle> handles;
  handles.reserve(objects.size());
  for (const auto& object : objects) handles.push_back(object->handle());
  return handles;
}

/// Runs the program's code through Runtime::call_back, and keeps `object` alive for it.
void call_back_with(std::shared_ptr<Object> object, std::function<void()> callback);

}  // namespace vcl::icd
