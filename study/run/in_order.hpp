#pragma once

#include <cstddef>
#include <functional>

namespace acksim {

/// Hands over the results of one batch. False ends the work: no later batch is delivered.
using BatchDelivery = std::function<bool()>;

/// Does the items [first, last). `thread` is below `jobs`, and indexes whatever a thread keeps for itself.
using BatchWork = std::function<BatchDelivery(std::size_t thread, std::size_t first, std::size_t last)>;

/// Does `count` items on `jobs` threads, and makes the deliveries on the calling thread, in the items' order.
/// Batches grow up to `largest_batch` while they are quick, so no result may depend on where they begin.
/// Only a few are held at a time. An exception is thrown here, in its turn. One job starts no thread.
void run_in_order(std::size_t count, std::size_t jobs, std::size_t largest_batch, const BatchWork& work);

/// The most threads that a user may ask for.
inline constexpr int kMostJobs = 1024;

/// The cores that this process may use.
std::size_t available_cores();

}  // namespace acksim
