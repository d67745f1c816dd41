#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"
#include "study/metrics/findings.hpp"

namespace acksim {

/// For how long each cause has kept a queue's ready messages there, had there been any. Two readings give
/// the causes of a stay between them, so nothing is done for a message while it waits.
class QueueClocks {
 public:
  [[nodiscard]] WaitCause cause() const { return cause_; }
  [[nodiscard]] Time changed() const { return changed_; }

  [[nodiscard]] ByCause<Time, kQueueCauses> read(Time now) const {
    // Adding to one place of a copy would stall whoever reads it whole.
    ByCause<Time, kQueueCauses> reading;
    for (std::size_t cause = 0; cause < kQueueCauses; ++cause)
      reading.values[cause] =
          spent_.values[cause] + (static_cast<WaitCause>(cause) == cause_ ? now - changed_ : 0s);
    return reading;
  }

  /// For how long some worker has had a free slot.
  [[nodiscard]] Time free_time(Time now) const { return free_base_ + Time{now.count() & free_mask_}; }

  void set(WaitCause cause, Time now) {
    const Time free = free_time(now);
    spent_[cause_] += now - changed_;
    changed_ = now;
    cause_ = cause;
    free_mask_ = cause >= WaitCause::Window ? -1 : 0;
    free_base_ = free - Time{now.count() & free_mask_};
  }

 private:
  Time free_base_{};
  Time::rep free_mask_ = 0;  // All ones while that clock runs, so that reading it takes no branch.
  Time changed_{};
  WaitCause cause_ = WaitCause::NoWorker;
  ByCause<Time, kQueueCauses> spent_;
};

/// Which workers are consuming, which have a free slot, and what fills their windows.
class Capacity {
 public:
  /// While a worker was not consuming, with the readings of one queue's `free_time`.
  struct Outage {
    QueueId queue = 0;
    Time from{};
    Time to = kNever;
    Time free_from{};
    Time free_to{};
  };

  struct Worker {
    std::int32_t room = 0;  // Its slots, less what it runs and holds in line. Negative while some wait.
    std::uint32_t group = 0;
    std::int32_t* free_peers = nullptr;  // The count in its group that it adds to while it has room.
    Time back_at = -kNever;              // The end of its last outage; kNever during one.
    std::int32_t countdowns = 0;
    std::int32_t rate_limited = 0;
    std::int32_t dead_slots = 0;
    std::uint32_t window = 0;
    bool has_connected = false;
    bool is_connected = false;
    bool is_leaving = false;
    bool is_stopped = false;
    bool is_consuming = false;
  };

  explicit Capacity(const Scenario& scenario);

  void reset();

  [[nodiscard]] const Worker& worker(WorkerId id) const { return workers_[id]; }
  [[nodiscard]] const std::vector<Outage>& outages(WorkerId id) const { return outages_[id]; }
  [[nodiscard]] const HeldCountdowns& most_countdowns() const { return most_countdowns_; }

  // These return true if what the worker's group offers may have changed. They do not branch on the worker's
  // own room, which is chance.

  [[gnu::always_inline]] bool take_slot(WorkerId id) {
    Worker& worker = workers_[id];
    const std::int32_t is_full = --worker.room == 0 ? 1 : 0;
    return ((*worker.free_peers -= is_full) | worker.room) == 0;
  }

  [[gnu::always_inline]] bool free_slot(WorkerId id) {
    Worker& worker = workers_[id];
    const std::int32_t had = worker.room++;
    return (had | std::exchange(*worker.free_peers, *worker.free_peers + (had == 0 ? 1 : 0))) == 0;
  }

  /// A delivery in this worker has come to take up something else.
  void move(WorkerId id, DeliveryNotes from, DeliveryNotes to, Time now);

  /// A fact about a worker. `clocks_of` gives a queue's clocks.
  void note(const Fact& fact, const auto& clocks_of) {
    update(fact);
    std::vector<Outage>& outages = outages_[fact.worker];
    Worker& worker = workers_[fact.worker];
    if (!worker.is_consuming) {
      // Before its first connection it can have no messages.
      if (worker.back_at == kNever || !worker.has_connected) return;
      worker.back_at = kNever;
      for (const QueueId queue : groups_[worker.group].queues)
        outages.push_back(
            {.queue = queue, .from = fact.time, .free_from = clocks_of(queue).free_time(fact.time)});
      return;
    }
    if (worker.back_at == kNever) worker.back_at = fact.time;
    for (auto outage = outages.rbegin(); outage != outages.rend() && outage->to == kNever; ++outage) {
      outage->to = fact.time;
      outage->free_to = clocks_of(outage->queue).free_time(fact.time);
    }
  }

  /// Calls `on_queue` with each queue of the group and what now holds its messages back, if that may be new.
  void refresh(std::uint32_t id, const auto& on_queue) {
    Group& group = groups_[id];
    const WaitCause was = std::exchange(group.cause, last_counted(group.workers));
    if (was == group.cause) return;
    for (const QueueId queue : group.queues) {
      Counts& groups = groups_of_queue_[queue];
      --groups[was];
      ++groups[group.cause];
      on_queue(queue, last_counted(groups));
    }
  }

 private:
  using Counts = ByCause<std::int32_t, kQueueCauses>;

  struct Group {
    Counts workers;  // All that consume count under NoFreeSlot, and those with room under a later cause too.
    WaitCause cause = WaitCause::NoWorker;
    std::int32_t slots = 0;       // Of each worker.
    std::vector<QueueId> queues;  // Each only once.
  };

  static WaitCause last_counted(const Counts& counts) {
    std::size_t cause = kQueueCauses - 1;
    while (cause > 0 && counts.values[cause] <= 0) --cause;
    return static_cast<WaitCause>(cause);
  }

  void update(const Fact& fact);
  void withdraw(Worker& worker);
  void enrol(Worker& worker);

  std::vector<Worker> workers_;
  std::vector<Group> groups_;
  std::vector<Counts> groups_of_queue_;  // By their `cause`. The count under NoWorker is never read.
  std::vector<std::vector<Outage>> outages_;
  HeldCountdowns most_countdowns_;
};

}  // namespace acksim
