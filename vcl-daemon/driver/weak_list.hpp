#pragma once

#include <memory>
#include <vector>

#include "common/pruning.hpp"
#include "vcl-wire/io/guarded.hpp"

namespace vcl::daemon {

/// Remembers objects without keeping them alive. Thread-safe.
template <class T>
class WeakList {
 public:
  void add(std::weak_ptr<T> item) {
    const auto items = items_.lock();
    append_pruning(*items, std::move(item), [](const auto& known) { return known.expired(); });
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
