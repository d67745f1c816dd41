#include "models/workload/task_draws.hpp"

#include <array>

#include "sim/wide_vectors.hpp"

namespace acksim::workload {

std::uint32_t TaskDraws::struck_from(std::uint32_t first) const {
  return with_wide_vectors([this, first] {
    constexpr std::uint32_t kCount = std::tuple_size_v<TimeBlock>;
    std::array<Random, kCount> chances;
    for (std::uint32_t place = 0; place < kCount; ++place)
      chances[place] = for_execution(Draw::Failure, first + place, 1);
    std::uint64_t struck = 0;
    for (std::uint32_t failure = 0; failure < task_->failures.size(); ++failure) {
      for (std::uint64_t place = 0; place < kCount; ++place)
        struck |= static_cast<std::uint64_t>(strikes(failure, chances[place])) << place;
    }
    return static_cast<std::uint32_t>(struck);
  });
}

}  // namespace acksim::workload
