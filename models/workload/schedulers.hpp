#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/contract/description.hpp"
#include "models/workload/families.hpp"

namespace acksim::workload {

/// Lists the times of every schedule as if no scheduler ever stopped, up to its count or one past `until`.
/// The analyses read those lists, and so does a run with just one scheduler, apart from the workers. False if
/// they come to more than `most`.
bool list_scheduled_times(Scenario& scenario, std::size_t most);

/// Runs the schedulers of a scenario that has several, or has them in its workers. Each keeps its own times,
/// and knows nothing of the others.
class Schedulers {
 public:
  struct Due {
    std::uint32_t timer;
    std::uint32_t life;  // Of its scheduler.
  };

  explicit Schedulers(const Description& description);

  void start(auto port) {
    for (Source& source : sources_) source.messages = source.jobs = 0;
    for (Entry& entry : entries_) entry.record.reset();
    std::ranges::fill(timers_, Timer{});
    unfinished_ = sources_.size();
    for (std::size_t timer = 0; timer < apart_ * entries_.size(); ++timer)
      set(port, timer, entry_of(timer).rule->first_after(scenario_.beat.start, scenario_.beat));
  }

  /// One that is late publishes once, however many times it has missed.
  [[gnu::noinline]] void on_worker_ready(auto port, WorkerId worker, bool is_first_start) {
    if (entries_.empty() || !port.spec(worker).rules->runs_scheduler) return;
    const bool starts_at_zero = is_first_start && !scenario_.groups[port.spec(worker).group].start;
    const std::size_t first = (apart_ + worker) * entries_.size();
    if (timers_.size() < first + entries_.size()) timers_.resize(first + entries_.size());
    for (std::size_t index = first; index < first + entries_.size(); ++index) {
      Timer& timer = timers_[index];
      if (timer.life++ == 0 || !scenario_.beat.keeps_schedule_file)
        timer.last_run = starts_at_zero ? 0s : port.now();
      set(port, index,
          std::max(entry_of(index).rule->first_after(timer.last_run, scenario_.beat), port.now()));
    }
  }

  /// Adds what is to be published now.
  void on_due(auto port, Due due, const Families& families, Outbox& outbox) {
    const std::size_t scheduler = due.timer / entries_.size();
    if (due.life != timers_[due.timer].life ||
        (scheduler >= apart_ && !port.is_up(static_cast<WorkerId>(scheduler - apart_))))
      return;
    Entry& entry = entry_of(due.timer);
    if (!add_job(entry, port.now(), families, outbox)) return;
    timers_[due.timer].last_run = port.now();
    set(port, due.timer, entry.rule->next_after(port.now(), scenario_.beat));
  }

  [[nodiscard]] bool is_done() const { return unfinished_ == 0; }

 private:
  /// A task or a workflow.
  struct Source {
    TaskId task = kNone;
    WorkflowId workflow = kNone;
    std::int64_t count = 0;
    std::int64_t messages = 0;
    std::uint32_t jobs = 0;
  };

  /// With the job of its latest period.
  struct Entry {
    const BeatEntry* rule = nullptr;
    std::size_t source = 0;
    Time period{};
    std::uint32_t index = 0;
    std::shared_ptr<JobRecord> record;
  };

  struct Timer {
    Time last_run{};
    std::uint32_t life = 0;
  };

  Entry& entry_of(std::size_t timer) { return entries_[timer % entries_.size()]; }

  void set(auto port, std::size_t timer, Time due) {
    if (due < scenario_.until) port.at(due, Due{static_cast<std::uint32_t>(timer), timers_[timer].life});
  }

  /// False if its count is used up.
  bool add_job(Entry& entry, Time now, const Families& families, Outbox& outbox);

  const Scenario& scenario_;
  std::size_t apart_ = 0;  // The schedulers outside workers.
  std::vector<Source> sources_;
  std::vector<Entry> entries_;
  std::vector<Timer> timers_;  // By scheduler, and then by entry. The workers' schedulers come last.
  std::size_t unfinished_ = 0;
};

}  // namespace acksim::workload
