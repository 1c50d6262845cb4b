#pragma once

#include <utility>
#include <vector>

namespace vcl {

/// Appends to a list whose entries die unannounced. It drops the dead ones when the list is full,
/// and so in amortised constant time.
template <class Entry, class Value>
void append_pruning(std::vector<Entry>& list, Value&& value, const auto& is_dead) {
  if (list.size() == list.capacity()) {
    std::erase_if(list, is_dead);
    list.reserve(2 * list.size());
  }
  list.emplace_back(std::forward<Value>(value));
}

}  // namespace vcl
