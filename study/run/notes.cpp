#include "study/run/notes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/metrics/notable.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

constexpr std::size_t kMostTroublesTold = 4;

std::string_view on_work(std::string_view kind) {
  if (kind == "sleep") return "Tasks take their stated time, and do not compete for CPU.";
  return kind == "cpu" ? "Tasks compete for CPU." : "Only the tasks that use a CPU resource compete for CPU.";
}

std::string on_rules(const std::vector<RuleSet>& sets) {
  std::vector<std::string> checked;
  std::vector<std::string> others;
  for (const RuleSet& set : sets) {
    if (set.measured && set.stand_in.empty()) {
      checked.push_back(fmt::format("{} {}", set.product, set.version.text()));
    } else {
      others.push_back(describe(set));
    }
  }
  std::string sentence = "The simulation follows ";
  if (!checked.empty())
    sentence += text::listed(checked) + " as measured in real runs" + (others.empty() ? "" : ", and ");
  return sentence + text::listed(others) + '.';
}

}  // namespace

void RunNotes::add(const CellResult& result) {
  const Scenario& scenario = result.cell.scenario;
  add_remarks(result);
  const std::string_view work = kind_of_work(scenario);
  work_ = cells_++ == 0 || work == work_ ? work : "mixed";
  for (const RuleSet& set : rule_sets(scenario)) {
    if (std::ranges::find(rules_, set) == rules_.end()) rules_.push_back(set);
  }
  warmup_ = std::max(warmup_, scenario.warmup);
  is_unsteady_ = is_unsteady_ || result.endings.is_unsteady();
  imprecise_ += result.precise == false ? 1 : 0;
  expectations_ += result.expectations.size();
  for (std::size_t line = 0; line < result.expectations.size(); ++line) {
    if (result.expectations[line].met) continue;
    if (++missed_ <= kMostMissesTold) misses_.emplace_back(result.cell.name, describe_miss(result, line));
  }
  baseline_unsteady_ = baseline_unsteady_ || result.baseline_unsteady;
  if (!result.random) return;
  ++random_cells_;
  fewest_runs_ = std::min(fewest_runs_, result.replications);
  most_runs_ = std::max(most_runs_, result.replications);
  never_lost_ = never_lost_ || result[Metric::Lost].mean == 0;
  const std::int64_t missing = result[Metric::LatencyP95].missing;
  misses_samples_ = misses_samples_ || (missing > 0 && missing < result.replications);
}

void RunNotes::add_remarks(const CellResult& result) {
  const std::int64_t replication = result.endings.notable.replication;
  const RunResult& run = result.endings.notable.result;
  if (!remark_on_all_) {
    const unsigned trouble = eventfulness(run);
    const bool told = std::ranges::find(troubles_told_, trouble) != troubles_told_.end();
    if (trouble == 0 || told || troubles_told_.size() == kMostTroublesTold) return;
    troubles_told_.push_back(trouble);
  }
  const std::int64_t named = result.replication_to_name();
  std::vector<Remark> remarks = remarks_on(result.cell.scenario, replication, run, interrupt_);
  if (std::string worst = describe_worst_stretch(result.cell.scenario, run); !worst.empty())
    remarks.push_back({.kind = RemarkKind::LongWait, .text = std::move(worst)});
  for (Remark& remark : remarks) {
    // In a few runs of many, a backlog grows by chance.
    if (remark.kind == RemarkKind::Backlog && !result.endings.is_unsteady()) continue;
    const auto same = [&](const CellRemark& known) {
      return known.remark.text == remark.text && known.replication == named;
    };
    if (const auto known = std::ranges::find_if(remarks_, same); known != remarks_.end()) {
      known->cells.push_back(result.cell.name);
    } else {
      remarks_.push_back(
          {std::move(remark), {result.cell.name}, result.cell.case_index, result.cell.parameters, named});
    }
  }
}

std::vector<std::string> RunNotes::misses() const {
  std::vector<std::string> sentences;
  sentences.reserve(misses_.size());
  for (const auto& [cell, miss] : misses_)
    sentences.push_back(cells_ > 1 ? fmt::format("{}: {}", cell, miss) : miss);
  return sentences;
}

std::string RunNotes::verdict() const {
  if (expectations_ == 0) return {};
  if (missed_ > 0)
    return fmt::format("Missed {} of {}.", text::number(missed_),
                       text::counted(expectations_, "expectation"));
  if (expectations_ <= 2) return expectations_ == 1 ? "Met the expectation." : "Met both expectations.";
  return fmt::format("Met all {}.", text::counted(expectations_, "expectation"));
}

std::vector<std::string> RunNotes::on_chance() const {
  if (random_cells_ == 0) return {"Nothing here is random, so every run gives these figures."};
  if (most_runs_ == 1)
    return {"This is one run of a random scenario; --replications 20 would add confidence intervals."};
  const std::string most = text::number(most_runs_);
  const std::string runs = fewest_runs_ == most_runs_ ? most : text::number(fewest_runs_) + " to " + most;
  std::vector<std::string> sentences{
      fmt::format("Figures are means of {} runs, with 95% confidence intervals.", runs)};
  if (random_cells_ < cells_)
    sentences.push_back(
        fmt::format("In {} nothing is random.", text::counted(cells_ - random_cells_, "cell")));
  if (never_lost_ && fewest_runs_ > 1) {
    sentences.push_back(fmt::format(
        "What never happened in {} runs, such as a loss, could still happen in up to {} of all runs.",
        text::number(fewest_runs_), text::percent(unseen_bound(fewest_runs_))));
  }
  if (misses_samples_)
    sentences.emplace_back("Runs in which nothing succeeded are left out of the latencies.");
  if (imprecise_ > 0) {
    sentences.push_back(fmt::format("In {} the precision was not reached; raise --max-replications.",
                                    text::counted(imprecise_, "cell")));
  }
  return sentences;
}

std::vector<std::string> RunNotes::labels() const {
  if (cells_ == 0) return {};
  std::vector<std::string> sentences = on_chance();
  if (is_unsteady_)
    sentences.emplace_back(
        "Where a time is marked as growing, work arrives faster than it is done, so a longer run gives a "
        "longer time.");
  if (baseline_unsteady_)
    sentences.emplace_back("To compare latencies, give --baseline a cell whose backlog does not grow.");
  if (warmup_ > 0ns) sentences.emplace_back("Times and throughput leave out the messages of the warm-up.");
  if (!rules_.empty()) sentences.push_back(on_rules(rules_));
  sentences.emplace_back(on_work(work_));
  return sentences;
}

}  // namespace acksim
