#include "validation/compare/runs/ensemble.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/contract/description.hpp"
#include "sim/random.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::validation {
namespace {

struct Machine {
  double cost_scale;
  /// The share of the most delay that it adds. Below 0, it is quieter than the one that was timed.
  double load;
  std::optional<double> stall_chance;
  /// A share of the stated. One script may start all workers, whose timers are then in step.
  double start_spread;
};

// Costs double on a loaded machine, and a quarter of the dead children then wait for the pool's tick.
// The extremes come first, for a long run that affords few simulations.
constexpr std::array<Machine, 9> kMachines{{{2.2, 1, 0.25, 0.9},
                                            {0.6, -1, 0, 1},
                                            {1.2, 0.3, {}, 0.005},
                                            {1.4, 0.1, 1, 0.7},
                                            {0.8, -0.1, {}, 0},
                                            {1.7, 0.6, 0.5, 0.3},
                                            {1, 0.05, 0.25, 0.02},
                                            {1.2, 0.2, {}, 0.5},
                                            {1.5, 0.4, {}, 0.1}}};

// What the busiest machine adds to a delivery, and again to a job. More would change the load itself.
constexpr Time kMostDelay = 15ms;
constexpr double kMostDelayOfAJob = 0.03;
constexpr double kMostForkDelay =
    2;  // Forks are all CPU work, and workers that grow together share the cores.
constexpr double kBusyLoad = 0.5;
constexpr double kBootShare = 0.3;
constexpr Time kMostBootChange = 2500ms;
constexpr std::size_t kJobsOfADashboard = 1000;  // It counts none, and the list of their times repeats.
constexpr double kPauseChance = 0.05;            // Half of a job's delay comes in such rare, long pauses.

/// The stated times of so many jobs, each with a delay of its own.
Distribution delayed(const Distribution& stated, std::size_t jobs, Time mean, Random draws) {
  const std::size_t period = stated.kind() == Distribution::Kind::List ? stated.values().size() : 1;
  std::vector<Time> lengths(std::min(jobs / period * period + period, 2 * jobs + 1000));
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    double factor = draws.uniform();
    if (mean > 0ns && draws.chance(kPauseChance)) factor += draws.uniform() / kPauseChance;
    const Time length = stated.draw(index, draws);
    lengths[index] = std::max(length * 9 / 10, length + scaled(mean, factor));
  }
  return Distribution::list(std::move(lengths));
}

bool recycles_children(const Scenario& scenario) {
  return std::ranges::any_of(Description{scenario}.groups, [](const WorkerRules& group) {
    return group.recycling.after_tasks != kUnlimited || group.recycling.after_growth != kUnlimited;
  });
}

}  // namespace

Costs costs_of(const Scenario& scenario) {
  const Description description{scenario};
  return description.groups.empty() ? description.costs(description.queues.front())
                                    : description.costs(description.groups.front());
}

bool is_random_without_jitter(Scenario scenario) {
  if (scenario.timing.draws_everything()) scenario.timing.jitter.reset();
  return is_random(scenario);
}

Ensemble::Ensemble(Scenario scenario, View view, const RunResult& like, const std::atomic<bool>* interrupt)
    : scenario_(std::move(scenario)),
      view_(std::move(view)),
      interrupt_(interrupt),
      is_random_(is_random(scenario_)),
      recycles_(recycles_children(scenario_)),
      usual_(costs_of(scenario_)) {
  const bool is_counted = like[Metric::Published] > 0;
  double work = 0;
  double all = 0;
  for (TaskId task = 0; task < scenario_.tasks.size(); ++task) {
    const double jobs = like.of(view_.by_task ? task : kNone, Metric::Published);
    jobs_.push_back(is_counted ? static_cast<std::size_t>(jobs) : kJobsOfADashboard);
    work += (jobs + 1) * scenario_.tasks[task].duration.mean();
    all += jobs + 1;
  }
  most_delay_ = from_seconds(std::min(seconds(kMostDelay), kMostDelayOfAJob * work / all));
}

Scenario Ensemble::scenario_of(std::size_t index) const {
  Scenario varied = scenario_;
  if (index == 0 || (index % kRound == 0 && is_random_)) return varied;
  varied.timing.jitter = true;
  if (index % kRound == 0) return varied;

  const Machine& machine = kMachines.at((index - 1 - index / kRound) % kMachines.size());
  varied.timing.cost_scale *= machine.cost_scale;
  varied.timing.stall_chance = machine.stall_chance.value_or(varied.timing.stall_chance);
  // Where every core is busy, a recycled child has long gone when the pool looks, and its slot never waits.
  if (recycles_ && machine.load >= kBusyLoad) varied.timing.jitter = false;
  Random draws = draws_of_run(scenario_, static_cast<std::int64_t>(index) + 1).keyed(UINT32_MAX);
  varied.timing.start_spread =
      scaled(varied.timing.start_spread, machine.start_spread * (0.5 + draws.uniform()));
  // A worker's boot is the slowest thing that it does, and varies the most.
  const double boot = 2 * draws.uniform() - 1;
  const auto vary_boot = [boot](Time& time) {
    if (time != kNever) time += scaled(std::min(scaled(time, kBootShare), kMostBootChange), boot);
  };
  for (WorkerGroup& group : varied.groups) vary_boot(group.restart_after);
  for (Deploy& deploy : varied.deploys) vary_boot(deploy.startup);
  const Time delay = scaled(most_delay_, machine.load);
  const auto add_to = [&](Cost cost, double share) {
    CostCurve curve = usual_[cost];
    for (Time& value : curve.values)
      value = scaled(value + scaled(delay, share / machine.cost_scale), 1 / scenario_.timing.cost_scale);
    if (delay > 0ns) varied.timing.costs.at(static_cast<std::size_t>(cost)) = curve;
  };
  add_to(Cost::QueueToWorker, 0.7);
  add_to(Cost::JobGap, 0.3);
  if (machine.load > 0) {
    varied.timing.costs.at(static_cast<std::size_t>(Cost::ChildReplacement)) =
        CostCurve::flat(scaled(usual_.of(Cost::ChildReplacement),
                               (1 + kMostForkDelay * machine.load) / scenario_.timing.cost_scale));
  }
  for (std::size_t task = 0; task < varied.tasks.size(); ++task) {
    Distribution& duration = varied.tasks[task].duration;
    if (duration.kind() == Distribution::Kind::Fixed || duration.kind() == Distribution::Kind::List)
      duration = delayed(duration, jobs_[task], delay, draws.keyed(task));
  }
  if (std::ranges::all_of(varied.tasks, [](const Task& task) { return task.duration.is_random(); }))
    add_to(Cost::JobOverhead, 1);
  return varied;
}

void Ensemble::grow_to(std::size_t size) {
  for (std::size_t index = members_.size(); index < size; ++index) {
    members_.push_back(simulate(scenario_of(index), static_cast<std::int64_t>(index) + 1, view_, interrupt_));
    if (index >= kKeptWhole) members_.back().attempts = std::vector<Attempt>{};
  }
}

std::vector<std::shared_ptr<Ensemble>> stated_ensembles(const Scenario& scenario, const Evidence& evidence,
                                                        const std::atomic<bool>* interrupt) {
  std::vector<std::shared_ptr<Ensemble>> ensembles;
  const View& first = evidence.runs.front().view;
  for (const RealRun& run : evidence.runs) {
    const bool sees_the_same =
        !ensembles.empty() && run.view.messages == first.messages && run.view.gaps == first.gaps;
    ensembles.push_back(sees_the_same
                            ? ensembles.front()
                            : std::make_shared<Ensemble>(scenario, run.view, run.summary.result, interrupt));
  }
  return ensembles;
}

std::shared_ptr<Ensemble> whole_ensemble(Scenario scenario, const Evidence& evidence,
                                         const std::atomic<bool>* interrupt) {
  scenario.until = evidence.totals->until;
  return std::make_shared<Ensemble>(std::move(scenario), evidence.totals->view,
                                    evidence.runs.front().totals->result, interrupt);
}

}  // namespace acksim::validation
