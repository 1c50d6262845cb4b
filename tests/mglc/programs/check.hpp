// What the test programs share. Each prints "ok" if all its checks have held.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

inline void check(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
  std::_Exit(1);
}

/// Whether the `count` elements from `first` all equal `value`.
template <class T>
bool all(const T* first, long count, double value) {
  for (long i = 0; i < count; ++i) {
    if (static_cast<double>(first[i]) != value) return false;
  }
  return count > 0;
}

template <class Range>
bool all(const Range& range, double value) {
  return all(std::data(range), static_cast<long>(std::size(range)), value);
}

/// Whether `action` throws an error that has `text` in it.
template <class Action>
bool throws(const std::string& text, Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    if (std::string(error.what()).find(text) != std::string::npos) return true;
    std::fprintf(stderr, "the error was: %s\n", error.what());
  }
  return false;
}

inline int ok() {
  std::puts("ok");
  return 0;
}
