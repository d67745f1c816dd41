#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace acksim {

/// A double-ended queue that keeps its memory, so that a run in steady state does not allocate.
template <class Item>
class Ring {
 public:
  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] std::size_t size() const { return tail_ - head_; }

  Item& operator[](std::size_t index) { return items_[(head_ + index) & mask_]; }
  const Item& operator[](std::size_t index) const { return items_[(head_ + index) & mask_]; }
  Item& front() { return items_[head_ & mask_]; }
  Item& back() { return items_[(tail_ - 1) & mask_]; }

  void push_back(Item item) {
    make_room();
    items_[tail_++ & mask_] = item;
  }

  void push_front(Item item) {
    make_room();
    items_[--head_ & mask_] = item;
  }

  Item pop_front() { return items_[head_++ & mask_]; }
  void clear() { head_ = tail_ = 0; }

 private:
  void make_room() {
    if (size() == capacity_) [[unlikely]] {
      grow();
    }
  }

  [[gnu::noinline, gnu::cold]] void grow() {
    std::vector<Item> larger(capacity_ == 0 ? 8 : 2 * capacity_);
    for (std::size_t index = 0; index < size(); ++index) larger[index] = (*this)[index];
    tail_ = size();
    head_ = 0;
    items_ = std::move(larger);
    capacity_ = items_.size();
    mask_ = capacity_ - 1;
  }

  std::vector<Item> items_;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  std::size_t capacity_ = 0;  // A power of two.
  std::size_t mask_ = 0;
};

}  // namespace acksim
