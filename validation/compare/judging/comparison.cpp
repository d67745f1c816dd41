#include "validation/compare/judging/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "validation/compare/judging/strangers.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

constexpr double kFalseAlarmsOfAStage = 1.0 / 400;
constexpr std::size_t kFirstSimulations = 24;
constexpr std::size_t kEnoughSimulations = 399;
// One freak among the simulations widens every range. Among more of them, it no longer has the last word.
constexpr double kUsualWidening = 2;
constexpr std::size_t kMostSimulations = 1599;
constexpr std::size_t kRowsSimulated = 600'000;       // What fewer simulations keep a larger run to.
constexpr std::size_t kMessagesTotalled = 6'000'000;  // Likewise, at first, where only totals are kept.
constexpr std::size_t kMostRunsReplayed = 5;
constexpr Tolerance kRoundsOfALoop{0.3, 1};  // How often one has gone round depends on the machine.

/// One real run, and the simulations that it should be one of.
struct Trial {
  std::size_t run = 0;
  const ObservedRun* real = nullptr;
  Ensemble* ensemble = nullptr;
};

/// Trials that are judged together.
struct Stage {
  std::vector<Trial> trials;
  std::vector<Gauge> gauges;
  bool matches_endings = false;
  bool matches_starts = false;
  bool shares_ranges = true;  // One range is printed for all runs, so one holds for all.
  std::size_t first = kFirstSimulations;
  std::size_t enough = 0;  // To say that the runs differ.
  std::size_t most = 0;
};

bool any_differs(std::span<const Aspect> aspects) {
  return std::ranges::count(aspects, Judgement::Differs, &Aspect::judgement) > 0;
}

class Judge {
 public:
  Judge(const Scenario& scenario, const Evidence& evidence, const Gauges& gauges, const Stage& stage)
      : scenario_(scenario), evidence_(evidence), gauges_(gauges), stage_(stage) {}

  std::vector<Aspect> judge(std::size_t rank) {
    for (const Trial& trial : stage_.trials) add(trial, rank);
    for (Aspect& aspect : aspects_) {
      if (aspect.counts_strangers || !stage_.shares_ranges) continue;
      Range hull{NAN, NAN};
      for (const Aspect::Entry& entry : aspect.entries)
        hull = {std::fmin(hull.low, entry.allowed.low), std::fmax(hull.high, entry.allowed.high)};
      for (Aspect::Entry& entry : aspect.entries) entry.allowed = hull;
    }
    return std::move(aspects_);
  }

  [[nodiscard]] double widening() const { return widening_; }

 private:
  [[nodiscard]] std::vector<Strangers> strangers_of(const Trial& trial) const {
    const RealRun& run = evidence_.runs[trial.run];
    const std::span members{trial.ensemble->members()};
    std::vector<Strangers> all;
    if (stage_.matches_endings && run.view.coverage.numbered) all = strange_endings(run.summary, members);
    // Where tasks share a resource, the machine's scheduler decides who ends first.
    if (stage_.matches_starts && run.view.coverage.numbered && !has_contention(scenario_)) {
      for (Strangers& each : strange_starts(run, members, gauges_.time)) {
        if (each.topic != Topic::Timing || gauges_.has_one_clock) all.push_back(std::move(each));
      }
    }
    Strangers depths = strange_depths(scenario_, trial.ensemble->view().probes, *trial.real, members);
    if (depths.compared > 0) all.push_back(std::move(depths));
    return all;
  }

  void add(const Trial& trial, std::size_t rank) {
    const std::vector<ObservedRun>& members = trial.ensemble->members();
    const bool loops = std::ranges::any_of(members, [](const ObservedRun& member) {
      return std::ranges::any_of(member.messages, &ObservedMessage::loops);
    });
    std::vector<Column> columns;
    for (const Gauge& gauge : stage_.gauges) {
      const bool counts_rounds =
          (gauge.topic == Topic::Counts && gauge.name != "published" && gauge.name != "succeeded") ||
          gauge.name.starts_with("split.");
      Column& column = columns.emplace_back(
          Column{{}, gauge.unit, gauge.is_whole, loops && counts_rounds ? kRoundsOfALoop : gauge.grain});
      for (const ObservedRun& member : members) column.values.push_back(gauge.read(member).value);
    }
    std::vector<Strangers> strangers = strangers_of(trial);
    for (const Strangers& each : strangers) columns.push_back(each.simulated);

    const auto [ranges, widening] = envelope(columns, rank);
    widening_ = std::max(widening_, widening);
    std::size_t column = 0;
    for (const Gauge& gauge : stage_.gauges) {
      Aspect& aspect = aspect_for({gauge.name, gauge.topic, gauge.unit, gauge.part_of, false, gauge.judged});
      if (aspect.entries.empty())
        aspect.predicted =
            trial.ensemble->predicted([&](const ObservedRun& run) { return gauge.read(run).value; });
      aspect.entries.push_back({trial.run, gauge.read(*trial.real), ranges[column++]});
    }
    for (Strangers& each : strangers) {
      aspect_for({.name = each.name, .topic = each.topic, .counts_strangers = true})
          .entries.push_back({trial.run,
                              {static_cast<double>(each.real.size())},
                              {0, ranges[column++].high},
                              each.compared,
                              std::move(each.real),
                              std::move(each.first)});
    }
  }

  Aspect& aspect_for(Aspect aspect) {
    const auto [position, is_new] = positions_.try_emplace(aspect.name, aspects_.size());
    if (is_new) aspects_.push_back(std::move(aspect));
    return aspects_[position->second];
  }

  const Scenario& scenario_;
  const Evidence& evidence_;
  const Gauges& gauges_;
  const Stage& stage_;
  std::vector<Aspect> aspects_;
  std::map<std::string, std::size_t> positions_;
  double widening_ = 0;
};

Stage stated_stage(Comparison& comparison, const Scenario& scenario, const Evidence& evidence,
                   const std::atomic<bool>* interrupt) {
  Stage stage{.gauges = comparison.gauges.numbers,
              .matches_endings = true,
              .matches_starts = !has_random_workload(scenario) &&
                                std::ranges::none_of(evidence.runs, &RealRun::is_off_schedule)};
  for (Gauge& gauge : stage.gauges) {
    if (std::ranges::count(comparison.gauges.totals, gauge.name, &Gauge::name) > 0) gauge.part_of = "opening";
  }
  comparison.stated = stated_ensembles(scenario, evidence, interrupt);
  for (std::size_t run = 0; run < evidence.runs.size(); ++run)
    stage.trials.push_back({run, &evidence.runs[run].summary, comparison.stated[run].get()});
  return stage;
}

/// Draws hide much. On a run's own arrivals and durations, only the dispatch is left to differ.
Stage replay_stage(Comparison& comparison, const Scenario& scenario, const Evidence& evidence,
                   const std::atomic<bool>* interrupt) {
  Stage stage{.matches_starts = true, .shares_ranges = false};
  for (const Gauge& gauge : comparison.gauges.numbers) {
    if (gauge.topic < Topic::Timing || gauge.topic > Topic::Order) continue;
    stage.gauges.push_back(gauge);
    stage.gauges.back().part_of = "replay";
  }
  for (std::size_t index = 0; index < std::min(evidence.runs.size(), kMostRunsReplayed); ++index) {
    const RealRun& run = evidence.runs[index];
    std::optional<Scenario> replay = faithful_replay(scenario, run);
    View view = run.view;
    view.probes.clear();
    comparison.replays.push_back(replay ? std::make_shared<Ensemble>(std::move(*replay), std::move(view),
                                                                     run.summary.result, interrupt)
                                        : nullptr);
    if (replay) stage.trials.push_back({index, &run.summary, comparison.replays.back().get()});
  }
  return stage;
}

Stage totals_stage(const Gauges& gauges, Ensemble& whole, const Evidence& evidence) {
  whole.grow_to(1);
  const std::size_t affordable =
      kMessagesTotalled / (1 + static_cast<std::size_t>(whole.members().front().result[Metric::Published]));
  Stage stage{.gauges = gauges.totals,
              .first = std::clamp<std::size_t>(affordable, 3, kFirstSimulations),
              .enough = std::clamp<std::size_t>(10 * affordable, kFirstSimulations, kEnoughSimulations)};
  stage.most = stage.enough;
  for (const RealRun& run : evidence.runs)
    stage.trials.push_back({stage.trials.size(), &*run.totals, &whole});
  return stage;
}

/// So many of `simulations + 1` further runs of the scenario may lie outside its ranges.
std::size_t rank_among(std::size_t simulations) {
  return std::max<std::size_t>(1, std::lround(kFalseAlarmsOfAStage * static_cast<double>(simulations + 1)));
}

/// Simulates until the stage's runs lie among the simulations, or there are enough to say that they do not.
void judge_stage(Comparison& comparison, const Stage& stage, const Scenario& scenario,
                 const Evidence& evidence, bool widens) {
  std::vector<Aspect> aspects;
  std::size_t size = std::min(stage.first, stage.enough);
  for (;; size = std::min(2 * size + 1, size < stage.enough ? stage.enough : stage.most)) {
    for (const Trial& trial : stage.trials) trial.ensemble->grow_to(size);
    // More simulations only widen the ranges, so runs that lie among the first few are accepted at once.
    aspects = Judge{scenario, evidence, comparison.gauges, stage}.judge(0);
    if (!any_differs(aspects) || (size >= stage.enough && !widens)) break;
    if (size < stage.enough) continue;
    Judge judge{scenario, evidence, comparison.gauges, stage};
    aspects = judge.judge(rank_among(size));
    if (judge.widening() <= kUsualWidening || size >= stage.most) break;
  }
  comparison.simulations += size;
  comparison.false_alarms +=
      static_cast<double>(rank_among(stage.enough)) / static_cast<double>(stage.enough + 1);
  comparison.aspects.insert(comparison.aspects.end(), aspects.begin(), aspects.end());
}

}  // namespace

bool Aspect::Entry::is_judged() const { return !std::isnan(real.value) && !std::isnan(allowed.low); }

Judgement Aspect::judgement() const {
  const auto runs = std::ranges::count_if(entries, &Entry::is_judged);
  if (!judged || runs == 0) return Judgement::NotJudged;
  const auto differing = std::ranges::count_if(entries, &Entry::differs);
  // A pause can spoil the times of any one run. Among very many, one may also have what no simulation had.
  const bool is_certain = is_exact(topic) && entries.front().allowed.low == entries.front().allowed.high;
  return differing > runs / (is_certain ? 20 : 2) ? Judgement::Differs : Judgement::Agrees;
}

const Aspect::Entry* Aspect::first_differing() const {
  const auto found = std::ranges::find_if(entries, &Entry::differs);
  return found == entries.end() ? nullptr : &*found;
}

const Aspect* Comparison::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      aspects, [&](const Aspect& one) { return one.name == name && one.part_of.empty(); });
  return found == aspects.end() ? nullptr : &*found;
}

Judgement Comparison::judgement_of(std::string_view name) const {
  Judgement all = Judgement::NotJudged;
  for (const Aspect& aspect : aspects) {
    if ((aspect.part_of.empty() ? aspect.name : aspect.part_of) != name || all == Judgement::Differs)
      continue;
    if (aspect.judgement() != Judgement::NotJudged) all = aspect.judgement();
  }
  return all;
}

bool Comparison::differs_in(Topic topic) const {
  return std::ranges::any_of(aspects, [&](const Aspect& aspect) {
    return aspect.topic == topic && aspect.judgement() == Judgement::Differs;
  });
}

const Aspect* Comparison::first_difference() const {
  const auto found = std::ranges::find(aspects, Judgement::Differs, &Aspect::judgement);
  return found == aspects.end() ? nullptr : &*found;
}

Comparison compare(const Scenario& scenario, const Evidence& evidence, Effort effort,
                   const std::atomic<bool>* interrupt) {
  Comparison comparison{.gauges = choose_gauges(scenario, evidence)};
  std::vector<Stage> stages;
  const std::shared_ptr<Ensemble> whole =
      evidence.totals ? whole_ensemble(scenario, evidence, interrupt) : nullptr;
  if (whole) stages.push_back(totals_stage(comparison.gauges, *whole, evidence));
  if (evidence.rows > 0) {
    stages.push_back(stated_stage(comparison, scenario, evidence, interrupt));
    if (Stage replays = replay_stage(comparison, scenario, evidence, interrupt); !replays.trials.empty())
      stages.push_back(std::move(replays));
  }

  for (Stage& stage : stages) {
    if (stage.enough == 0) {
      Ensemble& ensemble = *stage.trials.front().ensemble;
      ensemble.grow_to(effort.most_simulations > 0 ? 1 : stage.first);
      const std::size_t affordable = kRowsSimulated / ensemble.effort(evidence.rows);
      stage.enough = std::clamp<std::size_t>(affordable, 99, kEnoughSimulations);
      stage.most = std::clamp(affordable / stage.trials.size(), stage.enough, kMostSimulations);
    }
    if (effort.most_simulations > 0) stage.enough = stage.most = effort.most_simulations;
    // A remedy must hold on the narrower ranges too, or the next comparison might not bear it out.
    judge_stage(comparison, stage, scenario, evidence, !effort.stops_at_a_difference);
    if (effort.stops_at_a_difference && any_differs(comparison.aspects)) break;
  }
  std::ranges::stable_sort(comparison.aspects, {}, &Aspect::topic);
  return comparison;
}

}  // namespace acksim::validation
