// What the output of mglc calls. Programs use `#pragma mgl`, not this header; see docs/pragmas.md.
//
// Every translated file includes it, so it is C++17 and leaves out the heavy standard headers.
#pragma once

#if __cplusplus < 201703L
#error "a program with mgl directives needs -std=c++17 or later"
#endif

#include <mgl/export.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <typeinfo>

// GCC looks for shadowed names when it instantiates, among the program's own globals too.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

namespace MGL::directives {

/// A value of any arithmetic or enumeration type, or of a class that converts to one.
struct Number {
  // NOLINTBEGIN(*-explicit-*): it stands for a number
  template <class Type, std::enable_if_t<std::is_floating_point_v<Type>, int> = 0>
  Number(Type value) : real(static_cast<long double>(value)) {}
  template <class Type,
            std::enable_if_t<!std::is_floating_point_v<Type> && !std::is_class_v<Type>, int> = 0>
  Number(Type value)
      : integer(static_cast<long long>(value)), real(static_cast<long double>(value)) {}
  template <class Type, std::enable_if_t<std::is_class_v<Type>,
                                         decltype(+std::declval<const Type&>())>* = nullptr>
  Number(const Type& value) : Number(+value) {}
  // NOLINTEND(*-explicit-*)

  long long integer = 0;  ///< mglc lets no floating value stand for an integer.
  long double real;
};

/// The elements that an expression in a clause stands for.
struct Memory {
  static constexpr std::size_t unknown = ~std::size_t{0};

  const void* data = nullptr;
  std::size_t count = unknown;
  std::size_t element_size = 1;
  bool is_const = false;
  /// What each element is, or is an array of. The size is 0 if that is no number.
  struct {
    std::size_t size = 0;
    bool is_floating = false;
    bool is_signed = false;
  } number = {};
  /// The container that keeps them on the heap, if one is known, and how to ask it again.
  const void* holder = nullptr;
  Memory (*reread)(const void* holder) = nullptr;
};

namespace detail {

template <class Type>
using Data = decltype(std::declval<Type&>().size(), std::declval<Type&>().data());
template <class Type>
using Pointee = decltype(std::declval<Type&>().get());

template <template <class> class Accessor, class Type, class = void>
inline constexpr bool gives_pointer = false;
template <template <class> class Accessor, class Type>
inline constexpr bool gives_pointer<Accessor, Type, std::void_t<Accessor<Type>>> =
    std::is_pointer_v<std::decay_t<Accessor<Type>>>;

template <class Type>
inline constexpr bool has_elements = gives_pointer<Data, Type> || gives_pointer<Pointee, Type>;

/// One for a type that is incomplete.
template <class Type, class = void>
inline constexpr std::size_t size_of = 1;
template <class Type>
inline constexpr std::size_t
    size_of<Type, std::enable_if_t<std::is_object_v<Type> && (sizeof(Type) > 0)>> = sizeof(Type);

template <class Type>
Memory elements(Type* first, std::size_t count = Memory::unknown) {
  using Inner = std::remove_all_extents_t<Type>;
  return {const_cast<const std::remove_cv_t<Type>*>(first),
          count,
          size_of<Type>,
          std::is_const_v<Type>,
          {std::is_arithmetic_v<Inner> ? size_of<Inner> : 0, std::is_floating_point_v<Inner>,
           std::is_signed_v<Inner>}};
}

template <class Type>
Memory reread(const void* object);

MGL_API void await_number(void* number, std::size_t size);

}  // namespace detail

/// An array, a pointer, a contiguous container, a smart pointer or one plain object.
template <class Object>
Memory memory_of(Object&& object) {
  using Type = std::remove_reference_t<Object>;
  if constexpr (std::is_same_v<Type, Memory>) {
    return object;
  } else if constexpr (std::extent_v<Type> > 0) {
    return detail::elements(&object[0], std::extent_v<Type>);
  } else if constexpr (std::is_pointer_v<std::decay_t<Type>>) {
    return detail::elements(+object);
  } else if constexpr (detail::has_elements<Type>) {
    Memory memory;
    if constexpr (detail::gives_pointer<detail::Data, Type>) {
      memory = detail::elements(object.data(), static_cast<std::size_t>(object.size()));
    } else {
      memory = detail::elements(object.get());
    }
    if constexpr (std::is_lvalue_reference_v<Object> && !std::is_trivially_destructible_v<Type>) {
      memory.holder = __builtin_addressof(object);
      memory.reread = detail::reread<Type>;
    }
    return memory;
  } else {
    return detail::elements(__builtin_addressof(object), 1);
  }
}

template <class Type>
Memory detail::reread(const void* object) {
  return memory_of(*static_cast<Type*>(const_cast<void*>(object)));
}

/// An array of variable length, which no template can take by reference.
template <class Type>
Memory array_of(Type* first, std::size_t bytes) {
  return detail::elements(first, bytes / sizeof(Type));
}

/// `object`, `object[first:]` or `object[first:count]`.
struct Section {
  // NOLINTBEGIN(*-explicit-*): it stands for a clause's item
  template <class Type, std::enable_if_t<!std::is_same_v<std::decay_t<Type>, Section>, int> = 0>
  Section(Type&& object) : memory(memory_of(static_cast<Type&&>(object))) {}
  template <class Type>
  Section(Type&& object, Number from)
      : memory(memory_of(static_cast<Type&&>(object))), first(from.integer) {}
  template <class Type>
  Section(Type&& object, Number from, Number length)
      : memory(memory_of(static_cast<Type&&>(object))),
        first(from.integer),
        count(length.integer),
        has_count(true) {}
  // NOLINTEND(*-explicit-*)

  Memory memory;
  long long first = 0;
  long long count = 0;
  bool has_count = false;
};

struct Parameter {
  enum Kind : unsigned char {
    kInteger,
    kFloating,
    kRecord,
    kSampler,
    kLocal,
    kBuffer,
    kReadOnlyBuffer
  };

  const char* name;
  Kind kind;
  std::size_t size;  ///< Of the value or of one element; zero for `void`.
};

struct Kernel {
  const char* name;
  std::initializer_list<Parameter> parameters;
  bool needs_double;
  const char* options;
  const char* source;
  /// The kernel for one part of a scattered task, or null. After its parameters it takes, for each
  /// buffer, the number of elements that come before those which the part holds.
  const char* part_source = nullptr;
};

/// One run of a task directive: a call for each clause and argument, then run(). Names are those of
/// the kernel's parameters. What is wrong only now, such as a section that is out of bounds, throws
/// MGL::Error.
class MGL_API Task {
 public:
  using Names = std::initializer_list<const char*>;

  Task(const Kernel& kernel, const char* file, int line);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  Task& input(const char* name, const Section& data);
  Task& output(const char* name, const Section& data);
  Task& inout(const char* name, const Section& data);
  Task& overwrite(const char* name, const Section& data);
  /// Data that no clause names. The kernel's analysis gives its access.
  Task& infer(const char* name, const Section& data);
  /// `combiner` is an operator, or a function whose identity number() or record() then gives.
  /// `type` is an element's, in OpenCL C.
  Task& reduction(const char* name, const Section& data, const char* combiner, const char* type);
  /// Parameter `name` gets the data that `other` has been given.
  Task& same(const char* name, const char* other);

  /// The parameter is an image of these sizes, whose pixels the kernel may see as floats.
  Task& image(const char* name, bool has_real_pixels, std::initializer_list<Number> sizes);

  Task& global_size(std::initializer_list<Number> sizes);
  Task& local_size(std::initializer_list<Number> sizes);
  /// In parts that MGL works out.
  Task& scatter();
  /// The same if it can, and otherwise by the rows of these buffers.
  Task& scatter(Names names);
  Task& along(Number dimension);
  Task& halo(Names names, Number rows);
  Task& border(Number rows);
  Task& parts(Number count);
  /// "cpu", "gpu", "accelerator" or "any".
  Task& device(const char* type);

  /// Converted to the parameter's type, as in any call.
  Task& number(const char* name, Number value);
  template <class Type>
  Task& record(const char* name, const Type& value) {
    return bytes(name, __builtin_addressof(value), sizeof(value));
  }
  Task& local_memory(const char* name, Number count);

  void run();

 private:
  struct State;

  Task& bytes(const char* name, const void* value, std::size_t size);

  State* state_;  // owned
};

/// `Named` is the class that stands for a kernel directive.
template <class Named>
Task task(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {Named::describe(), file, line};
}

/// How one loop of a nest counts. Types have their names in OpenCL C.
struct Counting {
  const char* relation;  ///< Of the index to its bound, as in C++.
  bool subtracts;
  const char* index_type;
  const char* compared_type;
};

/// Something of the host's that a loop's body uses.
struct Operand {
  enum Kind : unsigned char { kValue, kCount, kInput, kOutput, kReduction };

  const char* name;
  Kind kind;
  const char* type;  ///< Of one element.
  std::size_t size;
  int pattern;  ///< If not 0, operands with this number are used only at one and the same index.
  bool is_plainly_indexed;  ///< No condition is there to keep its indices within bounds.
  const char* combiner;
};

struct LoopKernel {
  std::initializer_list<Counting> levels;
  std::initializer_list<Operand> operands;
  bool needs_double;
  const char* options;
  const char* source;
};

/// One run of a `parallel for`, in one expression. It throws as a Task does.
class MGL_API Loop {
 public:
  Loop(const char* file, int line);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// For each loop of the nest, the outermost first.
  Loop& range(Number first, Number bound, Number step);
  /// What the operands of this name stand for.
  Loop& use(const char* name, const Section& data);
  /// The same for `path(root)`, which other instantiations of a template may not have.
  template <class Root, class Path>
  Loop& use_if_valid(const char* name, Root& root, const Path& path) {
    if constexpr (std::is_invocable_v<Path, Root&>) use(name, path(root));
    return *this;
  }
  /// Of the function that reduces into what was last used.
  template <class Type>
  Loop& identity(const Type& value) {
    return identity_bytes(__builtin_addressof(value), sizeof(value));
  }
  Loop& parts(Number count);
  Loop& device(const char* type);

  /// Starts it. Returns false, with all earlier tasks finished, if the caller must run it itself.
  [[nodiscard]] bool run(const LoopKernel& kernel);

 private:
  struct State;

  Loop& identity_bytes(const void* value, std::size_t size);

  State* state_;  // owned
};

/// Whether the type has this mangled name.
inline bool is_named(const std::type_info& type, const char* name) {
  return __builtin_strcmp(type.name(), name) == 0;
}

/// The member at `offset`, which a loop's body reaches through an accessor but may not name.
template <class Type, class Object>
Type& member(const Object& object, std::size_t offset) {
  const void* start = __builtin_addressof(object);
  void* place = static_cast<char*>(const_cast<void*>(start)) + offset;
  return *static_cast<Type*>(place);
}

/// The number, once no task uses it. Nothing else is fetched.
template <class Type>
Type& awaited(Type& number) {
  detail::await_number(const_cast<std::remove_const_t<Type>*>(&number), sizeof(number));
  return number;
}

/// Waits for the tasks of the caller's OpenMP scope, and brings their outputs to the host. Then
/// throws the MGL::Error of one that failed.
MGL_API void taskwait();

/// The same for the tasks of any scope that use some of `data`.
MGL_API void taskwait_on(const Section& data, const char* file = __builtin_FILE(),
                         int line = __builtin_LINE());

/// As taskwait_on(), but results that lie wholly in `data` are dropped instead of fetched.
MGL_API void discard(const Section& data, const char* file = __builtin_FILE(),
                     int line = __builtin_LINE());

/// A variable that a Guard knows to be alive. It is asked for its elements only at a guard's end.
struct Variable {
  template <class Type, std::enable_if_t<!std::is_same_v<Type, Variable>, int> = 0>
  Variable(Type& variable) : Variable(variable, false) {}  // NOLINT(*-explicit-*): a list of names

  template <class Type>
  Variable(Type& variable, bool is_borrowed) {
    if constexpr (std::is_pointer_v<Type>) {
      if constexpr (!std::is_function_v<std::remove_pointer_t<Type>>) {
        pointer = memory_of(variable).data;
      }
    } else if constexpr (std::is_object_v<Type>) {
      object = detail::elements(__builtin_addressof(variable), 1);
      dies = !is_borrowed;
      if constexpr (detail::gives_pointer<detail::Data, Type> || is_smart_pointer<Type>(0)) {
        contents = detail::reread<Type>;
        owns_contents = !std::is_trivially_destructible_v<Type>;
      }
    }
  }

  const void* pointer = nullptr;  ///< If it is one, its value when the guard was made.
  Memory object = {nullptr, 0};
  Memory (*contents)(const void* object) = nullptr;
  bool owns_contents = false;
  bool dies = false;  ///< Right after the guard.

 private:
  /// The `get` of another class, such as a future, may do anything.
  template <class Type, class = typename Type::element_type>
  static constexpr bool is_smart_pointer(int /*preferred*/) {
    return detail::gives_pointer<detail::Pointee, Type>;
  }
  template <class Type>
  static constexpr bool is_smart_pointer(long /*otherwise*/) {
    return false;
  }
};

/// A variable that outlives the guard's block.
template <class Type>
Variable borrowed(Type& variable) {
  return {variable, true};
}

/// Keeps tasks from outliving their data. At its end it waits for the tasks on its own variables,
/// and for those started since its beginning whose data no earlier guard knows to be alive.
class MGL_API Guard {
 public:
  Guard() : Guard(std::initializer_list<Variable>()) {}
  Guard(std::initializer_list<Variable> variables);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  /// Throws as taskwait() does, or prints the error if an exception is already under way.
  ~Guard() noexcept(false);

 private:
  int exceptions_;
};

}  // namespace MGL::directives

#pragma GCC diagnostic pop
