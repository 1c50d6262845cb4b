#pragma once

#include <memory>
#include <vector>

#include "vcl-wire/io/guarded.hpp"

namespace vcl::daemon {

/// Remembers objects without keeping them alive. Thread-safe.
template <class T>
class WeakList {
 public:
  void add(std::weak_ptr<T> item) {
    const auto items = items_.lock();
    if (items->size() == items->capacity()) {
      std::erase_if(*items, [](const auto& known) { return known.expired(); });
      items->reserve(2 * items->size());  // so that pruning takes amortised constant time
    }
    items->push_back(std::move(item));
  }

  [[nodiscard]] std::vector<std::shared_ptr<T>> alive() const {
    std::vector<std::shared_ptr<T>> found;
    for (const auto items = items_.lock(); const auto& known : *items) {
      if (auto item = known.lock()) found.push_back(std::move(item));
    }
    return found;
  }

 private:
  Guarded<std::vector<std::weak_ptr<T>>> items_;
};

}  // namespace vcl::daemon
