#pragma once

#include <cstddef>
#include <memory>

namespace acksim {

/// Memory that is not cleared. A large block asks for huge pages, since a fault for each small page costs
/// more than filling it does.
class RawBlock {
 public:
  explicit RawBlock(std::size_t bytes);

  template <class Value>
  [[nodiscard]] Value* as() const {
    return static_cast<Value*>(memory_.get());
  }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_;
};

}  // namespace acksim
