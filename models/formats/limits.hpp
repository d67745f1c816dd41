#pragma once

#include <cstddef>

// What the reader refuses to go beyond; docs/limits.md gives the reasons. The limits of a run are in
// models/protocol/ending.hpp and sim/time.hpp.
namespace acksim::limits {

inline constexpr std::size_t kFileBytes = 32 << 20;
inline constexpr std::size_t kValues = 2'000'000;  // In one file.
inline constexpr std::size_t kKeys = 500'000;
inline constexpr std::size_t kTables = 100'000;  // Headers and dots in keys, in one file.
inline constexpr std::size_t kNesting = 32;
inline constexpr std::size_t kNameBytes = 255;
inline constexpr std::size_t kEntries = 10'000;  // Of each of queues, tasks, groups, faults, cases and so on.

inline constexpr std::size_t kWorkers = 100'000;
inline constexpr std::size_t kSlots = 1'000'000;      // Workers times their concurrency.
inline constexpr std::size_t kConsumers = 1'000'000;  // Workers times their queues.
inline constexpr std::size_t kDrainingFleets = 16;    // How many times over a group can be draining at once.

inline constexpr std::size_t kScheduledMessages = 30'000'000;

inline constexpr std::size_t kOverrides = 200;     // Of one case, and the axes of a sweep.
inline constexpr std::size_t kExpectations = 200;  // In one table.
inline constexpr std::size_t kAxisValues = 1'000'000;
inline constexpr std::size_t kCells = 100'000'000;

inline constexpr std::size_t kProfileSteps = 2'000'000;  // Of all tasks and workflows, up to `until`.
inline constexpr std::size_t kSampleFileBytes = 256 << 20;
inline constexpr std::size_t kSampleRows = 30'000'000;  // Of all the columns that a scenario reads.

}  // namespace acksim::limits
