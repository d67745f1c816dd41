#pragma once

#include <span>
#include <string>
#include <utility>

#include "validation/import/traces/draft.hpp"

// The last steps from a draft to a run.
namespace acksim::validation {

/// In a draft's attempt whose row states none. NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
inline constexpr auto kUnstatedFate = static_cast<Fate>(UINT8_MAX);

struct DraftIds {
  std::span<std::string> names;
  std::span<const std::pair<MessageKey, std::uint32_t>> of_numbers;
  bool can_take = false;  // No other run needs the names.
};

/// Puts the rows in order, and turns their keys into numbers: the file's own, or else those of arrival. False
/// if the order of arrival is not known for certain.
bool number_messages(MeasuredRun& run, const DraftIds& ids);

void count_from_first_record(MeasuredRun& run);

}  // namespace acksim::validation
