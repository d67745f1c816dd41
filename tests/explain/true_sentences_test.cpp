#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <string>

#include <fmt/format.h>

#include "study/explain/remarks.hpp"
#include "study/explain/wait_remarks.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
#include "study/topology/hazards.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/explain/witness.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

/// Every eighth has a stream of messages long enough for a backlog.
Scenario scenario_for_sentences(Scenario scenario, std::uint64_t seed) {
  if (seed % 8 != 0) return scenario;
  Task& task = scenario.tasks.front();
  task.count = 200;
  task.arrivals = {{.kind = workload::ArrivalKind::Poisson, .gap = seed % 16 == 0 ? 2e7 : 3e8}};
  return scenario;
}

bool has(std::string_view text, std::string_view words) { return text.find(words) != std::string_view::npos; }

/// The whole number that ends just before these words.
int number_before(std::string text, std::string_view words) {
  text.resize(text.find(words));
  std::erase(text, ',');
  return std::stoi(text.substr(text.find_last_of(' ') + 1));
}

/// One run, with all that `run` would print of it and what a witness saw.
class WitnessedRun {
 public:
  explicit WitnessedRun(const Scenario& scenario)
      : scenario_(scenario), witness_(scenario), result_(Simulation{scenario}.run(1, witness_)) {
    if (is_complete()) remarks_ = remarks_on(scenario, 1, result_);
  }

  [[nodiscard]] bool is_complete() const { return result_.ending.stop != Stop::Interrupted; }
  [[nodiscard]] const std::vector<Remark>& remarks() const { return remarks_; }

  /// Returns how much of the wait was certain, by cause.
  [[nodiscard]] ByCause<double> check_waits(TaskId task) const {
    INFO("task " << task);
    const Waits waits = waits_of(task);
    if (waits.messages == 0) {
      CHECK(std::isnan(result_.of(task, Metric::TotalWaitMean)));
      return {};
    }
    const double mean = waits.total / waits.messages;
    CHECK(std::abs(result_.of(task, Metric::TotalWaitMean) - mean) <= 1e-9 * mean);
    CHECK(result_.of(task, Metric::TotalWaitMax) == Approx(waits.longest));
    if (waits.total == 0) return {};
    double shares = 0;
    for (std::size_t index = 0; index < kWaitCauses; ++index) {
      const auto cause = static_cast<WaitCause>(index);
      INFO(kWaitCauseNames.at(index));
      const double share = result_.of(task, share_of(cause));
      shares += share;
      CHECK(share >= waits.certain[cause] / waits.total - 1e-9);
      CHECK(share <= (waits.certain[cause] + waits.uncertain) / waits.total + 1e-9);
      if ((mean >= 10 || waits.longest >= 60) && std::max(share, waits.certain[cause] / waits.total) > 0.5)
        CHECK(says(texts_of(RemarkKind::LongWait), explain::clause_of(cause)));
    }
    CHECK(shares == Approx(1));
    return waits.certain;
  }

  /// The counts add up to what happened, the largest comes first, and each example came to that harm.
  void check_harm(RemarkKind kind, int (*harm_of)(const Witness::Message&)) const {
    int total = 0;
    std::vector<int> by_task(scenario_.tasks.size());
    for (const auto& [number, message] : witness_.messages) {
      total += harm_of(message);
      by_task[message.task] += harm_of(message);
    }
    std::vector<int> counts;
    int rest = 0;
    for (const Remark& remark : remarks_) {
      if (remark.kind != kind) continue;
      INFO(remark.text);
      if (remark.message == 0) {
        rest = std::stoi(remark.text);
        continue;
      }
      const Witness::Message& example = witness_.messages.at(remark.message);
      CHECK(harm_of(example) > 0);
      CHECK(has(remark.text, fmt::format("essage {}", remark.message)));
      counts.push_back(remark.text.starts_with("Message") ? harm_of(example) : std::stoi(remark.text));
      const std::string& task = scenario_.tasks[example.task].name;
      if (scenario_.tasks.size() > 1) CHECK(has(remark.text, task));
      if (!has(remark.text, "of task " + task)) continue;
      const bool is_of_several =
          has(remark.text, "(") && remark.text.find('(') < remark.text.find(" of task ");
      std::string listed = remark.text;
      std::ranges::replace(listed, '(', ' ');
      CHECK((is_of_several ? number_before(listed, " of task " + task) : counts.back()) <=
            by_task[example.task]);
    }
    // The headline of a message that came to two harms is printed once.
    if (counts.empty() && total > 0) {
      CHECK(std::ranges::any_of(remarks_, [&](const Remark& remark) {
        return remark.text.starts_with("Message") && remark.message != 0 &&
               harm_of(witness_.messages.at(remark.message)) == total;
      }));
      return;
    }
    CHECK(std::ranges::is_sorted(counts, std::greater{}));
    CHECK(std::accumulate(counts.begin(), counts.end(), rest) == total);
  }

  void check_exits_are_told() const {
    for (const Witness::Worker& worker : witness_.workers) {
      for (const Fact& exit : worker.exits) {
        if (exit.reason == Reason::Crash || exit.reason == Reason::ConsumerTimeout ||
            exit.reason == Reason::GraceOver)
          CHECK(says(texts_of(RemarkKind::WorkerExit), text_of(exit.reason).clause));
      }
    }
  }

  void check(const Remark& remark) const {
    INFO(remark.text);
    switch (remark.kind) {
      case RemarkKind::CutShort: FAIL_CHECK("no limit is near"); break;
      case RemarkKind::Loop: check_loop(remark); break;
      case RemarkKind::BrokenWorkflow: check_broken_workflow(remark); break;
      case RemarkKind::RefusedConsumer:
        CHECK(any_worker(
            [&](WorkerId id) { return witness_.workers[id].was_turned_away && has(remark.text, name(id)); }));
        break;
      case RemarkKind::Unfinished: check_unfinished(remark); break;
      case RemarkKind::WorkerExit: check_exit(remark.text); break;
      case RemarkKind::Backlog: check_growth(queue_in(remark.text)); break;
      case RemarkKind::BacklogPeak: check_peak(remark.text); break;
      case RemarkKind::LongWait: check_long_wait(remark.text); break;
      case RemarkKind::SlowedRateLimit:
        CHECK(says(remark.text, text::counted(witness_.late_tokens, "message") + " started late"));
        break;
      case RemarkKind::HeldCountdowns:
        CHECK(
            std::cmp_less_equal(number_before(remark.text, " messages in memory"), witness_.most_countdowns));
        break;
      case RemarkKind::ParkedWork: {
        const Witness::Message& message = witness_.messages.at(remark.message);
        CHECK((message.had_two_copies || message.beside_idle_worker >= 50ms));
        break;
      }
      case RemarkKind::Lost:
      case RemarkKind::DuplicateEffect:
      case RemarkKind::DuplicateExternalEffect:
      case RemarkKind::Dropped:
      case RemarkKind::Failed: break;  // By `check_harm`.
    }
  }

  /// The warnings that say what will happen. The others say what can, which one run cannot refute.
  void check(const topology::Hazard& hazard) const {
    INFO(hazard.problem);
    const auto any_of_group = [&](auto test) {
      return any_worker([&](WorkerId id) {
        return scenario_.workers[id].group == hazard.group && test(witness_.workers[id]);
      });
    };
    if (hazard.kind == topology::HazardKind::UnconsumedQueue) {
      CHECK_FALSE(witness_.queues[hazard.queue].has_delivered);
    } else if (hazard.kind == topology::HazardKind::RefusedConsumer && hazard.queue != kNone) {
      CHECK_FALSE(any_of_group(
          [&](const Witness::Worker& worker) { return worker.started_from.contains(hazard.queue); }));
    } else if (has(hazard.problem, "it never acks") && scenario_.faults.empty()) {
      // A worker that is cut off sends what it owes, in vain.
      CHECK_FALSE(any_of_group([&](const Witness::Worker& worker) {
        return worker.batched_acks > 0 && worker.is_connected && worker.connected <= 0s;
      }));
    }
  }

 private:
  /// In seconds.
  struct Waits {
    double messages = 0;
    double total = 0;
    double longest = 0;
    double uncertain = 0;
    ByCause<double> certain;
  };

  [[nodiscard]] Waits waits_of(TaskId task) const {
    Waits waits;
    for (const auto& [number, message] : witness_.messages) {
      if (message.last_start == kNever || message.published < scenario_.warmup ||
          (task != kNone && message.task != task))
        continue;
      const double wait = seconds(message.last_start - message.published);
      ++waits.messages;
      waits.total += wait;
      waits.longest = std::max(waits.longest, wait);
      if (message.had_two_copies) waits.uncertain += wait;
      for (std::size_t cause = 0; cause < kWaitCauses && !message.had_two_copies; ++cause)
        waits.certain.values.at(cause) += seconds(message.until_last_start.values.at(cause));
    }
    return waits;
  }

  [[nodiscard]] std::vector<std::string> texts_of(RemarkKind kind) const {
    std::vector<std::string> texts;
    for (const Remark& remark : remarks_) {
      if (remark.kind == kind) texts.push_back(remark.text);
    }
    return texts;
  }

  [[nodiscard]] const std::string& name(WorkerId id) const { return scenario_.workers[id].name; }

  [[nodiscard]] bool any_worker(const std::function<bool(WorkerId)>& test) const {
    for (WorkerId id = 0; id < scenario_.workers.size(); ++id) {
      if (test(id)) return true;
    }
    return false;
  }

  /// Random scenarios call their queues q0, q1 and so on, and their tasks t1, t2.
  static QueueId queue_in(const std::string& text) {
    return static_cast<QueueId>(text.at(text.find("queue q") + 7) - '0');
  }
  static TaskId task_in(const std::string& text) {
    const std::size_t place = text.substr(0, text.find("waited")).find("task t");
    return place == std::string::npos ? kNone : static_cast<TaskId>(text.at(place + 6) - '1');
  }

  void check_loop(const Remark& remark) const {
    const Witness::Message* message = &witness_.messages.at(remark.message);
    int generations = 0;
    for (auto* each = message; each->parent != 0; each = &witness_.messages.at(each->parent)) ++generations;
    CHECK((has(remark.text, "generation") ? generations : message->deliveries) > 10);
  }

  /// A run has broken off if it has not completed, and none of its messages was left at the end.
  void check_broken_workflow(const Remark& remark) const {
    const auto id = static_cast<WorkflowId>(remark.text.at(remark.text.find("workflow f") + 10) - '1');
    int told = 0;
    for (const std::string& text : texts_of(RemarkKind::BrokenWorkflow))
      told += has(text, "workflow " + scenario_.workflows[id].name) ? std::stoi(text) : 0;
    int incomplete = 0;
    int unfinished = 0;
    for (const auto& [first, run] : witness_.runs) {
      if (run.workflow != id || run.is_complete) continue;
      ++incomplete;
      const auto is_open = [&](std::uint32_t message) {
        return witness_.messages.at(message).fate == Fate::Unfinished;
      };
      unfinished += std::ranges::any_of(run.messages, is_open) ? 1 : 0;
    }
    CHECK(told == incomplete - unfinished);
    if (has(remark.text, "did not succeed"))
      CHECK(witness_.messages.at(number_before(remark.text, " did not succeed")).fate != Fate::Succeeded);
  }

  void check_unfinished(const Remark& remark) const {
    const Witness::Message& message = witness_.messages.at(remark.message);
    CHECK(message.fate == Fate::Unfinished);
    if (!remark.text.starts_with("Message")) {
      CHECK(std::stoi(remark.text) == std::ranges::count_if(witness_.messages, [](const auto& one) {
              return one.second.fate == Fate::Unfinished;
            }));
    }
    const bool is_consumed =
        any_worker([&](WorkerId id) { return witness_.is_consuming(id, message.queue); });
    for (const std::string_view words :
         {"no worker is left to take", "no worker was consuming", "nobody consumes", "the broker refuses"}) {
      if (has(remark.text, words)) CHECK_FALSE(is_consumed);
    }
    if (!has(remark.text, "deadlock")) return;
    CHECK(is_consumed != has(remark.text, "closed its channel"));
    CHECK_FALSE(any_worker([&](WorkerId id) {
      return witness_.is_consuming(id, message.queue) && !witness_.workers[id].in_hand.empty();
    }));
  }

  void check_exit(const std::string& text) const {
    CHECK(any_worker([&](WorkerId id) {
      return std::ranges::any_of(witness_.workers[id].exits, [&](const Fact& exit) {
        return text.starts_with(fmt::format("Worker {} exited at {}, because {}", name(id),
                                            text::instant(exit.time), text_of(exit.reason).clause));
      });
    }));
  }

  [[nodiscard]] int backlog_at(QueueId queue, Time time) const {
    int size = 0;
    for (const auto& [from, backlog] : witness_.queues[queue].backlog) size = from <= time ? backlog : size;
    return size;
  }

  /// More were due and waiting late in the stream of messages than early, and the queue had workers to
  /// outrun.
  void check_growth(QueueId queue) const {
    std::vector<Time> stream;
    for (const auto& [number, message] : witness_.messages) {
      if (message.task == 0) stream.push_back(message.published);
    }
    const Time late = stream.at(stream.size() * 7 / 8);
    const Time early = stream.at(stream.size() * 3 / 8);
    CHECK(backlog_at(queue, late) > backlog_at(queue, early));
    CHECK(witness_.queues[queue].has_delivered);
  }

  void check_peak(const std::string& text) const {
    const QueueId id = queue_in(text);
    const Witness::Queue& queue = witness_.queues[id];
    const BacklogPeak& peak = result_.findings.backlog_peak;
    const auto unsure = static_cast<int>(
        std::ranges::count_if(witness_.messages, [](const auto& one) { return one.second.had_two_copies; }));
    const int most = std::ranges::max(queue.backlog, {}, &std::pair<Time, int>::second).second;
    // The witness looks between instants, and so misses what comes and goes within one.
    const int within_instant = unsure + 12;
    CHECK(std::abs(number_before(text, " messages were waiting") - most) <= within_instant);
    CHECK(backlog_at(id, peak.peaked) > most / 2);
    if (peak.drained < queue.backlog.back().first) CHECK(backlog_at(id, peak.drained) < most / 2);
    if (!has(text, "entered")) return;
    const auto during = [&](Time time) { return peak.began <= time && time <= peak.peaked; };
    CHECK(has(text, fmt::format("{} entered the queue and {} started",
                                text::counted(std::ranges::count_if(queue.entries, during), "message"),
                                text::number(std::ranges::count_if(queue.starts, during)))));
  }

  void check_long_wait(const std::string& text) const {
    const TaskId task = task_in(text);
    const Waits waits = waits_of(task);
    CHECK(waits.total / waits.messages >= (waits.longest < 60 ? 0.0999 : 0));
    CHECK(has(text, "waited " + text::duration(result_.of(task, Metric::TotalWaitMean))));
    double largest = 0;
    for (std::size_t index = 0; index < kWaitCauses; ++index)
      largest = std::max(largest, result_.of(task, share_of(static_cast<WaitCause>(index))));
    bool names_largest = false;
    for (std::size_t index = 0; index < kWaitCauses; ++index) {
      const auto cause = static_cast<WaitCause>(index);
      names_largest =
          names_largest || (result_.of(task, share_of(cause)) == largest &&
                            has(text, fmt::format("For {} of that time, {}", text::percent(largest),
                                                  explain::clause_of(cause))));
    }
    CHECK(names_largest);
  }

  const Scenario& scenario_;
  Witness witness_;
  RunResult result_;
  std::vector<Remark> remarks_;
};

struct Coverage {
  std::map<RemarkKind, int> remarks;
  ByCause<double> certain_waits;
};

Coverage check_scenarios(Scenario (*draw)(std::uint64_t), std::uint64_t first, std::uint64_t count) {
  using Message = Witness::Message;
  Coverage coverage;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    INFO("seed " << seed);
    const Scenario scenario = scenario_for_sentences(draw(seed), seed);
    const WitnessedRun run{scenario};
    if (!run.is_complete()) continue;
    const ByCause<double> certain = run.check_waits(kNone);
    for (std::size_t cause = 0; cause < kWaitCauses; ++cause)
      coverage.certain_waits.values.at(cause) += certain.values.at(cause);
    for (TaskId task = 0; task < scenario.tasks.size(); ++task) static_cast<void>(run.check_waits(task));
    run.check_harm(RemarkKind::Lost, [](const Message& one) { return one.fate == Fate::Lost ? 1 : 0; });
    run.check_harm(RemarkKind::Dropped, [](const Message& one) { return one.fate == Fate::Dropped ? 1 : 0; });
    run.check_harm(RemarkKind::Failed, [](const Message& one) { return one.fate == Fate::Failed ? 1 : 0; });
    run.check_harm(RemarkKind::DuplicateEffect, [](const Message& one) { return one.duplicates; });
    run.check_harm(RemarkKind::DuplicateExternalEffect,
                   [](const Message& one) { return one.external_duplicates; });
    run.check_exits_are_told();
    for (const Remark& remark : run.remarks()) {
      run.check(remark);
      ++coverage.remarks[remark.kind];
    }
    for (const topology::Hazard& hazard : topology::find_hazards(scenario)) run.check(hazard);
  }
  return coverage;
}

}  // namespace

TEST_CASE("what run says of random scenarios is true", "[explain][property]") {
  const Coverage coverage = check_scenarios(random_scenario, 1, 400);
  using enum RemarkKind;
  for (const RemarkKind kind :
       {Loop, RefusedConsumer, Lost, DuplicateEffect, DuplicateExternalEffect, Dropped, Failed, Unfinished,
        WorkerExit, Backlog, BacklogPeak, LongWait, ParkedWork}) {
    INFO("remark " << static_cast<int>(kind));
    CHECK(coverage.remarks.contains(kind));
  }
  for (std::size_t cause = 0; cause < kWaitCauses; ++cause) {
    INFO(kWaitCauseNames.at(cause));
    CHECK(coverage.certain_waits.values.at(cause) > 0);
  }
}

TEST_CASE("what run says of random mixes is true", "[explain][property]") {
  CHECK(check_scenarios(random_mix, 1, 400).remarks.contains(RemarkKind::BrokenWorkflow));
}

TEST_CASE("what run says of many more random scenarios is true", "[.sentences-soak]") {
  check_scenarios(GENERATE(&random_scenario, &random_mix), 401, 4000);
}

}  // namespace acksim::testing
