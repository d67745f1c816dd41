#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/causes/diagnosis.hpp"
#include "validation/compare/causes/likeness.hpp"
#include "validation/compare/runs/dispatch.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

std::string ending_of(const Attempt& row) {
  switch (row.outcome) {
    case Outcome::Pending: return "never ran";
    case Outcome::Running: return "was still running at the end";
    case Outcome::Ok: return "succeeded";
    case Outcome::Retry: return "asked for a retry";
    case Outcome::Failed: return "failed";
    case Outcome::Timeout: return "timed out";
    case Outcome::Killed: return "was killed";
  }
  return {};
}

using Numbers = std::span<const std::uint32_t>;

Numbers strangers_of(const Comparison& comparison, std::string_view name, std::size_t run) {
  const Aspect* aspect = comparison.find(name);
  if (aspect == nullptr) return {};
  const auto entry = std::ranges::find(aspect->entries, run, &Aspect::Entry::run);
  return entry == aspect->entries.end() ? Numbers{} : Numbers{entry->strangers};
}

/// A replay has the run's own workload, so it cannot show a difference in that.
bool differs_in_workload(const Comparison& comparison) {
  return comparison.differs_in(Topic::Durations) || comparison.differs_in(Topic::Arrivals) ||
         comparison.judgement_of("published") == Judgement::Differs;
}

/// Walks a real run beside the simulation that is most like it. The two part at their first near tie, so a
/// start counts only if it is like that of no simulation.
class Walk {
 public:
  Walk(const Evidence& evidence, std::size_t run, const ObservedRun& simulated, const Comparison& comparison)
      : evidence_(evidence),
        run_(evidence.runs[run]),
        real_(run_.summary),
        simulated_(simulated),
        time_(comparison.gauges.time),
        histories_(comparison.first_difference() != nullptr &&
                   is_exact(comparison.first_difference()->topic)),
        durations_(comparison.differs_in(Topic::Durations)),
        arrivals_(comparison.differs_in(Topic::Arrivals)),
        // Where a history differs too, two messages that changed places count as noise.
        out_of_turn_(histories_ ? Numbers{} : strangers_of(comparison, "order", run)),
        out_of_time_(histories_ || durations_ ? Numbers{} : strangers_of(comparison, "starts", run)) {}

  std::optional<Divergence> first() {
    for (std::size_t task = 0; task < real_.by_task.size(); ++task) {
      const Numbers real = real_.by_task[task];
      const Numbers simulated = simulated_.by_task[task];
      for (std::size_t place = 0; place < std::min(real.size(), simulated.size()); ++place)
        compare_message(real[place], simulated[place]);
      if (!histories_ || real.size() == simulated.size()) continue;
      const bool has_more = real.size() > simulated.size();
      const std::uint32_t odd = has_more ? real[simulated.size()] : simulated[real.size()];
      if (const std::span rows = (has_more ? real_ : simulated_).rows_of(odd); !rows.empty()) {
        offer(odd, rows.front().published, [&] {
          return has_more ? "was published, but the scenario has no such message"
                          : "of the prediction was never published";
        });
      }
    }
    return first_;
  }

 private:
  void offer(std::uint32_t message, Time time, const auto& clause) {
    if (first_ && first_->time <= time) return;
    first_ = Divergence{run_.source->name, message, time, fmt::format("message {} {}", message, clause())};
  }

  [[nodiscard]] std::string where(const Attempt& row) const {
    if (!run_.view.coverage.worker || row.worker == kNone) return {};
    return " on " + evidence_.measurements->workers[row.worker];
  }

  [[nodiscard]] bool apart(Time real, Time simulated, double share, double slack) const {
    return real != kNever && simulated != kNever &&
           std::abs(seconds(real - simulated)) > share * std::abs(seconds(simulated)) + slack;
  }

  void compare_message(std::uint32_t number, std::uint32_t match) {
    const std::span real = real_.rows_of(number);
    const std::span simulated = simulated_.rows_of(match);
    if (real.empty() || simulated.empty()) return;
    if (arrivals_ && apart(real.front().published, simulated.front().published, 0.05, 0.05)) {
      offer(number, std::min(real.front().published, simulated.front().published), [&] {
        return fmt::format("was published at {}, not at {}", text::instant(real.front().published),
                           text::instant(simulated.front().published));
      });
    }

    const auto executions = [](std::span<const Attempt> rows) { return ran(rows.front()) ? rows.size() : 0; };
    const std::size_t common = std::min(executions(real), executions(simulated));
    for (std::size_t index = 0; index < common; ++index) compare_execution(real[index], simulated[index]);
    if (!histories_) return;
    const std::string_view again = common > 0 ? " again" : "";
    if (executions(real) > common) {
      offer(number, began(real[common]), [&] {
        return fmt::format("ran{}{}, which the prediction does not have it do", again, where(real[common]));
      });
    } else if (executions(simulated) > common) {
      offer(number, began(simulated[common]),
            [&] { return fmt::format("should have run{}, and has no record of it", again); });
    }
    const ObservedMessage& one = real_.messages[number - 1];
    const ObservedMessage& other = simulated_.messages[match - 1];
    const Time end = from_seconds(std::max(real_.last_finish, simulated_.last_finish));
    if (one.state && other.state && one.state != other.state) {
      offer(number, end, [&] {
        return fmt::format("ended in state {}, not {}", name_of(*one.state), name_of(*other.state));
      });
    } else if (one.fate && other.fate && one.fate != other.fate) {
      offer(number, end,
            [&] { return fmt::format("had the fate {}, not {}", name_of(*one.fate), name_of(*other.fate)); });
    }
  }

  void compare_history(const Attempt& real, const Attempt& simulated, Time start) {
    const auto tell = [&](const auto& clause) { offer(real.message, start, clause); };
    if (real.outcome != simulated.outcome) {
      tell([&] {
        return fmt::format("{}{}; in the prediction it {}", ending_of(real), where(real),
                           ending_of(simulated));
      });
    } else if (real.retries != simulated.retries) {
      tell([&] { return fmt::format("ran with retries = {}, not {}", real.retries, simulated.retries); });
    } else if (real.redelivered != simulated.redelivered) {
      tell([&] {
        return real.redelivered ? "came marked as redelivered, unlike in the prediction"
                                : "should have come marked as redelivered";
      });
    } else if ((real.committed == kNever) != (simulated.committed == kNever)) {
      tell([&] {
        return real.committed != kNever ? "committed its effect, unlike in the prediction"
                                        : "did not commit its effect, as it should have";
      });
    }
  }

  void compare_execution(const Attempt& real, const Attempt& simulated) {
    const Time start = std::min(began(real), began(simulated));
    if (start == kNever) return;
    if (histories_) compare_history(real, simulated, start);

    const auto length = [](const Attempt& row) {
      return row.started == kNever || row.finished == kNever ? kNever : row.finished - row.started;
    };
    if (durations_ && apart(length(real), length(simulated), 0.06, 0)) {
      offer(real.message, start, [&] {
        return fmt::format("took {}{}, not {}", text::duration(length(real)), where(real),
                           text::duration(length(simulated)));
      });
    }
    if (std::ranges::binary_search(out_of_time_, real.message) &&
        apart(began(real), began(simulated), time_.share, time_.slack)) {
      offer(real.message, start, [&] {
        return fmt::format("started{} at {}, not at {}", where(real), text::instant(began(real)),
                           text::instant(began(simulated)));
      });
    }
    if (!std::ranges::binary_search(out_of_turn_, real.message)) return;
    const auto before = [](const ObservedRun& run, std::span<const std::uint32_t> links, const Attempt& row) {
      const std::uint32_t link = links[static_cast<std::size_t>(&row - run.attempts.data())];
      return link == kNone ? std::string{"first"}
                           : fmt::format("after message {}", run.attempts[link].message);
    };
    const std::string real_turn = before(real_, real_links_, real);
    const std::string simulated_turn = before(simulated_, simulated_links_, simulated);
    if (real_turn == simulated_turn) return;
    offer(real.message, start, [&] {
      return fmt::format("ran{} {}; in the prediction its worker runs it {}", where(real), real_turn,
                         simulated_turn);
    });
  }

  const Evidence& evidence_;
  const RealRun& run_;
  const ObservedRun& real_;
  const ObservedRun& simulated_;
  Tolerance time_;
  bool histories_;
  bool durations_;
  bool arrivals_;
  Numbers out_of_turn_;
  Numbers out_of_time_;
  std::vector<std::uint32_t> real_links_ = predecessors(real_.attempts);
  std::vector<std::uint32_t> simulated_links_ = predecessors(simulated_.attempts);
  std::optional<Divergence> first_;
};

}  // namespace

Nearest find_nearest(const Evidence& evidence, const Comparison& comparison) {
  const Aspect* difference = comparison.first_difference();
  const std::size_t index = difference == nullptr ? 0 : difference->first_differing()->run;
  const bool in_workload = differs_in_workload(comparison);
  const bool replays = !in_workload && index < comparison.replays.size() && comparison.replays[index];
  const Ensemble& ensemble = *(replays ? comparison.replays : comparison.stated)[index];
  const RealRun& run = evidence.runs[index];
  const std::span members = std::span{ensemble.members()}.first(
      in_workload ? 1 : std::min(ensemble.members().size(), Ensemble::kKeptWhole));
  const auto nearest = std::ranges::min_element(members, {}, [&](const ObservedRun& member) {
    return unlikeness(run.summary, member, run.view.coverage);
  });
  const auto place = nearest - members.begin();
  return {index, ensemble.scenario_of(static_cast<std::size_t>(place)), place + 1, replays, &*nearest};
}

std::optional<Divergence> find_divergence(const Nearest& nearest, const Evidence& evidence,
                                          const Comparison& comparison) {
  // Drawn jobs have nothing in common with the run's, one by one.
  if (!evidence.runs[nearest.run].view.coverage.numbered || has_random_arrivals(nearest.scenario) ||
      (has_random_durations(nearest.scenario) && differs_in_workload(comparison)))
    return std::nullopt;
  return Walk{evidence, nearest.run, *nearest.simulated, comparison}.first();
}

}  // namespace acksim::validation
