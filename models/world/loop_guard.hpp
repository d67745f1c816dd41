#pragma once

#include <cstdint>
#include <vector>

#include "models/contract/description.hpp"
#include "models/protocol/ending.hpp"
#include "models/protocol/records.hpp"

namespace acksim {

/// Tells a message that goes round without end from one that merely takes long. It counts as a lap each
/// further execution that no setting will put an end to, and allows for the counters that could.
class LoopGuard {
 public:
  enum class Advice : std::uint8_t {
    GoOn,
    StopIfAlone,  // Unless something other than a loop has been pending since the last such advice.
    Stop,
  };

  explicit LoopGuard(const Description& description);

  void reset();

  /// An execution other than the message's first has begun, or a redelivery was given up unstarted.
  /// `progress` moves whenever a message settles.
  Advice on_repeat(const Delivery& delivery, const workload::Failure* failure, Time now,
                   std::uint64_t progress);

  /// The loops found, of messages that have not come to an end after all.
  void list_loops(std::vector<Loop>& loops) const;

 private:
  [[nodiscard]] bool is_lap(const Delivery& delivery, const workload::Failure* failure, Time now) const;

  const Description& description_;
  std::int64_t allowance_ = 0;  // The laps that limits and restarts could account for.
  bool has_random_faults_ = false;
  std::uint64_t wasted_laps_ = 0;
  std::uint64_t laps_without_progress_ = 0;
  std::uint64_t progress_ = 0;
  std::vector<std::pair<std::uint32_t, const Job*>> looping_;  // By number, as a record is reused.
};

}  // namespace acksim
