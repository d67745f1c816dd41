#include "study/trace/spotlight.hpp"

#include <algorithm>

namespace acksim {

Spotlight::Spotlight(std::span<const std::uint32_t> messages, std::uint32_t lead)
    : awaited_(messages.begin(), messages.end()), lead_(lead) {
  forget(0);
}

void Spotlight::forget(std::uint32_t message) {
  awaited_.erase(message);
  wakes_at_ = awaited_.empty() ? UINT32_MAX : *awaited_.begin() - std::min(*awaited_.begin(), lead_);
}

bool Spotlight::go_out() {
  if (!is_on_ || newest_ >= wakes_at_) return false;
  is_on_ = false;
  return true;
}

}  // namespace acksim
