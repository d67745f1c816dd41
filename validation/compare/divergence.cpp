#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/diagnosis.hpp"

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

/// Walks a real run beside the simulation that is most like it.
class Walk {
 public:
  Walk(const Evidence& evidence, const RealRun& run, const ObservedRun& simulated,
       const Comparison& comparison)
      : evidence_(evidence),
        run_(run),
        real_(run.summary),
        simulated_(simulated),
        time_(comparison.gauges.time),
        histories_(comparison.first_difference()->topic <= Topic::States),
        durations_(comparison.differs_in(Topic::Durations)),
        arrivals_(comparison.differs_in(Topic::Arrivals)),
        // Where a history differs too, two messages that changed places count as noise.
        orders_(!histories_ && (comparison.differs_in(Topic::Order) || comparison.differs_in(Topic::Split))),
        starts_(comparison.differs_in(Topic::Timing)) {}

  std::optional<Divergence> first() {
    const auto messages =
        static_cast<std::uint32_t>(std::max(real_.messages.size(), simulated_.messages.size()));
    for (std::uint32_t number = 1; number <= messages; ++number) {
      if (run_.view.shows(number)) compare_message(number);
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

  void compare_message(std::uint32_t number) {
    const std::span real = real_.rows_of(number);
    const std::span simulated = simulated_.rows_of(number);
    if (real.empty() && simulated.empty()) return;
    if (real.empty() || simulated.empty()) {
      offer(number, (real.empty() ? simulated : real).front().published, [&] {
        return real.empty() ? "was never published" : "was published, but the scenario has no such message";
      });
      return;
    }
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
    const ObservedMessage& other = simulated_.messages[number - 1];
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
    if (starts_ && !durations_ && apart(began(real), began(simulated), time_.share, time_.slack)) {
      offer(real.message, start, [&] {
        return fmt::format("started{} at {}, not at {}", where(real), text::instant(began(real)),
                           text::instant(began(simulated)));
      });
    }
    if (!orders_) return;
    const auto before = [](const ObservedRun& run, std::span<const std::uint32_t> links, const Attempt& row) {
      const std::uint32_t link = links[static_cast<std::size_t>(&row - run.attempts.data())];
      return link == kNone ? std::string{"first"}
                           : fmt::format("after message {}", run.attempts[link].message);
    };
    const Token order = real_.messages[real.message - 1].order;
    if (order == 0 || order == simulated_.messages[real.message - 1].order) return;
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
  bool orders_;
  bool starts_;
  std::vector<std::uint32_t> real_links_ = predecessors(real_.attempts);
  std::vector<std::uint32_t> simulated_links_ = predecessors(simulated_.attempts);
  std::optional<Divergence> first_;
};

}  // namespace

std::optional<Divergence> find_divergence(const Scenario& scenario, const Evidence& evidence,
                                          const Comparison& comparison) {
  const Aspect* difference = comparison.first_difference();
  if (difference == nullptr || !evidence.view.coverage.numbered) return std::nullopt;
  const std::size_t index = difference->differing.front();
  const RealRun& run = evidence.runs[index];
  // A replay has the run's own workload, so it cannot show a difference in that.
  const bool in_workload = comparison.differs_in(Topic::Durations) ||
                           comparison.differs_in(Topic::Arrivals) || difference->name == "published";
  const std::optional<ObservedRun>& nearest = comparison.nearest[index];
  if (!nearest || (has_random_workload(scenario) && (in_workload || !evidence.view.coverage.published)))
    return std::nullopt;
  return Walk{evidence, run, in_workload ? comparison.stated.front() : *nearest, comparison}.first();
}

}  // namespace acksim::validation
