#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "study/theory/network.hpp"
#include "study/theory/station.hpp"
#include "study/topology/handling.hpp"

namespace acksim::theory {
namespace {

using workload::ArrivalKind;

/// The wait at the queues of one subsystem.
class SubsystemWait {
 public:
  SubsystemWait(const Network& network, const topology::Subsystem& subsystem, const Analysis& analysis)
      : network_(network),
        description_(network.description),
        scenario_(network.scenario),
        subsystem_(subsystem),
        flow_(network.merged(subsystem.queues)) {
    std::set<TaskId> tasks;
    for (const QueueId queue : subsystem.queues) {
      if (network.flows[queue].executions == 0) continue;
      queues_.push_back(queue);
      load_ = std::fmax(load_, analysis.queues[queue].load);
      tasks.insert(network.routes.visitors[queue].begin(), network.routes.visitors[queue].end());
    }
    tasks_.assign(tasks.begin(), tasks.end());
  }

  [[nodiscard]] bool has_traffic() const { return !queues_.empty() && std::isfinite(flow_.executions); }

  /// Adds its assumptions, or the reason why there is no figure.
  [[nodiscard]] Wait solve(Analysis& analysis) const {
    if (const std::string reason = obstacle(); !reason.empty()) {
      analysis.gaps.push_back(no_wait(reason));
      return {};
    }
    const Station station = this->station();
    const Service service = network_.service(subsystem_.groups.front(), flow_);
    Wait wait = network_.steady ? in_steady_state(station, service, analysis)
                                : in_batch(station, analysis.assumptions);
    wait.mean += service.transit;
    return wait;
  }

 private:
  [[nodiscard]] std::string name() const {
    std::vector<std::string_view> names;
    names.reserve(queues_.size());
    for (const QueueId queue : queues_) names.emplace_back(scenario_.queues[queue].name);
    return fmt::format("queue{} {}", names.size() == 1 ? "" : "s", fmt::join(names, ", "));
  }

  /// Why no formula applies, to read on from "because"; empty if one does.
  [[nodiscard]] std::string obstacle() const {
    for (const TaskId task : tasks_) {
      if (const std::string_view what = task_obstacle(task); !what.empty()) {
        return fmt::format("task {} {}", scenario_.tasks[task].name, what);
      }
    }
    for (const std::uint32_t group : subsystem_.groups) {
      if (const std::string_view what = group_obstacle(group); !what.empty()) {
        return fmt::format("workers.{} {}", scenario_.groups[group].name, what);
      }
    }
    for (const QueueId queue : queues_) {
      if (const std::string what = queue_obstacle(queue); !what.empty()) {
        return fmt::format("queue {} {}", scenario_.queues[queue].name, what);
      }
    }
    if (!network_.steady && tasks_.size() > 1) return "in a batch of several tasks it depends on their order";
    if (network_.steady && load_ >= 1 && max_length() == kUnlimited) {
      return "messages come at least as fast as they can be run: the backlog grows without bound";
    }
    if (flow_.work.mean == 0) return "its work takes no time";
    return {};
  }

  [[nodiscard]] std::string no_wait(std::string_view reason) const {
    return fmt::format("Theory gives no wait at {}, because {}.", name(), reason);
  }

  [[nodiscard]] std::string_view task_obstacle(TaskId id) const {
    const Task& task = scenario_.tasks[id];
    const workload::ArrivalStage& stage = task.arrivals.front();
    if (network_.lineage.is_published_by_others(id)) return "comes when others publish it, and not at random";
    if (task.publishes_others()) return "publishes other tasks";
    if (task.lock) return "has a lock";
    if (!task.uses.empty()) return "also waits for a resource";
    if (task.expires) return "can expire";
    if (task.arrivals.size() > 1) return "arrives in stages, so it has no one steady state";
    if (stage.schedule) return "arrives by a schedule";
    if (stage.kind == ArrivalKind::At) return "arrives at listed times";
    if (network_.steady && stage.kind == ArrivalKind::Burst) return "arrives in a burst amid steady traffic";
    if (!task.priority.empty() && tasks_.size() > 1)
      return "has priorities, which shift the wait between tasks";
    const auto limits = [&](std::uint32_t group) {
      return std::isfinite(topology::rate_limit_of(description_.groups[group].task(id)));
    };
    return std::ranges::any_of(subsystem_.groups, limits) ? "has a rate limit" : "";
  }

  [[nodiscard]] std::string_view group_obstacle(std::uint32_t index) const {
    const WorkerGroup& group = scenario_.groups[index];
    if (group.autoscale) return "is autoscaled";
    if (const std::string_view reason = network_.why_cost_is_unknown(index); !reason.empty()) return reason;
    if (description_.groups[index].ack_batch > 1) return "acks in batches";
    if (description_.groups[index].consumer_priority !=
        description_.groups[subsystem_.groups.front()].consumer_priority) {
      return "has a consumer priority of its own";
    }
    if (!network_.steady && group.start > 0s) return "starts late";
    const auto takes = [&](QueueId queue) {
      return std::ranges::binary_search(network_.routes.consumers[queue], index);
    };
    return std::ranges::all_of(queues_, takes) ? ""
                                               : "takes from only some of the queues that its peers share";
  }

  [[nodiscard]] std::string queue_obstacle(QueueId queue) const {
    const QueueRules& rules = description_.queues[queue];
    if (rules.message_ttl != kNever) return "lets messages expire";
    if (rules.max_length == kUnlimited) return {};
    const std::string_view setting = scenario_.broker.kind->phrases().max_length;
    if (rules.refuses_down_to_percent < 100)
      return fmt::format("refuses messages until it is down to {}% of its {}", rules.refuses_down_to_percent,
                         setting);
    const bool simple =
        network_.steady && queues_.size() == 1 && is_poisson() && is_exponential() && !repeats();
    return simple
               ? ""
               : fmt::format("has an {}, which theory covers only for Poisson arrivals and exponential work",
                             setting);
  }

  [[nodiscard]] std::int64_t max_length() const { return description_.queues[queues_.front()].max_length; }

  [[nodiscard]] bool is_poisson() const {
    return std::ranges::all_of(tasks_, [&](TaskId task) { return network_.supplies[task].poisson; });
  }

  [[nodiscard]] bool is_exponential() const {
    const auto exponential = [&](TaskId task) {
      return scenario_.tasks[task].duration.kind() == Distribution::Kind::Exponential;
    };
    return std::ranges::all_of(tasks_, exponential) && std::abs(work_variation() - 1) < 1e-9;
  }

  /// Whether any execution follows from an earlier one, or comes by way of another queue.
  [[nodiscard]] bool repeats() const {
    double first = 0;
    for (const TaskId task : tasks_) {
      for (const auto& [queue, traffic] : network_.journeys[task].value_or(Journey{}).traffic) {
        if (std::ranges::count(queues_, queue) > 0) first += network_.rates[task] * traffic.first_publishes;
      }
    }
    return flow_.executions > first * (1 + 1e-9);
  }

  /// The squared coefficient of variation.
  [[nodiscard]] double work_variation() const {
    return std::max(0.0, flow_.work.square / (flow_.work.mean * flow_.work.mean) - 1);
  }

  [[nodiscard]] Station station() const {
    Station station{.arrival_rate = flow_.executions,
                    .full_consumers_keep_their_place =
                        description_.queues[queues_.front()].full_consumers_keep_their_place,
                    .max_length = max_length()};
    for (const std::uint32_t index : subsystem_.groups) {
      const WorkerRules& group = description_.groups[index];
      const auto concurrency = static_cast<double>(scenario_.groups[index].concurrency);
      double room = network_.windows[index] + (flow_.late_share(group) < 0.5 ? concurrency : 0);
      if (group.fetches_only_for_free_slot) room = concurrency;
      const double slots = std::min(room, concurrency);
      const ServerGroup servers{.workers = static_cast<std::int64_t>(network_.active_workers(index)),
                                .slots = static_cast<std::int64_t>(slots),
                                .room = static_cast<std::int64_t>(std::min(room, 1e15)),
                                .rate = 1 / (slots * network_.cost(index, flow_))};
      if (servers.workers > 0) station.groups.push_back(servers);
    }
    return station;
  }

  [[nodiscard]] Wait in_batch(const Station& station, std::vector<std::string>& assumptions) const {
    const double messages = network_.rates[tasks_.front()];
    const double waiting = std::max(0.0, messages - static_cast<double>(station.slots()));
    assumptions.push_back(
        fmt::format("The wait at {} is that of one line for all slots, with jobs of the mean length. "
                    "Prefetch and the order of long and short jobs move it either way.",
                    name()));
    return {.method = WaitMethod::Batch, .mean = waiting / (2 * station.capacity())};
  }

  [[nodiscard]] double slowdown() const { return scenario_.groups[subsystem_.groups.front()].slowdown; }

  /// What a method gives, and whether it has used the work's variance itself.
  struct Solution {
    WaitMethod method = WaitMethod::None;
    Occupancy occupancy;
    double variation = 1;
  };

  [[nodiscard]] Solution solve_station(const Station& station, double variation) const {
    constexpr double kNegligible = 1e-5;
    constexpr double kLongTail = 1.5;
    const ServerGroup& first = station.groups.front();
    const bool alone = station.groups.size() == 1 && first.workers == 1 && max_length() == kUnlimited;
    const auto is_plain = [&](const ServerGroup& group) {
      return group.room == group.slots && group.rate == first.rate;
    };
    if (alone || std::ranges::all_of(station.groups, is_plain))
      return {WaitMethod::OneLine, with_one_line(station)};

    // Long jobs fill windows that exponential ones would not, which no factor can make up for.
    if (variation > kLongTail) {
      if (const auto occupancy = by_mean_field(station, variation))
        return {WaitMethod::MeanField, *occupancy, variation};
    }
    const std::optional<BlindDeal> blind = with_blind_turns(station);
    if (blind && blind->window_full < kNegligible) return {WaitMethod::BlindTurns, blind->occupancy};
    if (const auto occupancy = with_windows(station)) return {WaitMethod::Chain, *occupancy};
    if (const auto occupancy = by_mean_field(station, 1)) return {WaitMethod::MeanField, *occupancy};
    return {};
  }

  /// Krämer and Langenbach-Belz: how much of the wait is left when messages come at even gaps.
  [[nodiscard]] double for_even_gaps(double variation) const {
    return variation == 0
               ? 0
               : variation / (1 + variation) * std::exp(-2 * (1 - load_) / (3 * load_ * variation));
  }

  [[nodiscard]] Wait in_steady_state(const Station& station, const Service& service,
                                     Analysis& analysis) const {
    const double stated = flow_.work.mean * slowdown();
    const double variation = work_variation() * (stated / service.slot) * (stated / service.slot);
    const auto [method, occupancy, variation_used] = solve_station(station, variation);
    if (method == WaitMethod::None) {
      analysis.gaps.push_back(no_wait("its Markov chain has too many states"));
      return {};
    }
    const double admitted = station.arrival_rate * (1 - occupancy.overflow);
    std::vector<std::string_view> approximations = this->approximations(station, service);
    if (method == WaitMethod::MeanField)
      approximations.insert(approximations.begin(),
                            "the chain follows one worker, and takes the others at their mean");
    Wait wait{.method = method, .exact = approximations.empty()};
    const ServerGroup& first = station.groups.front();
    wait.work = occupancy.running / admitted * service.work * first.rate;
    if (max_length() != kUnlimited) wait.overflow = occupancy.overflow;

    // Little's law would count the time of those that are dropped from the head.
    if (max_length() == kUnlimited || description_.queues[queues_.front()].overflow != Overflow::DropHead) {
      wait.mean = occupancy.waiting / admitted;
      if (variation_used == 1) {
        // One line for all would have some of this wait too; the rest comes from jobs that differ in length.
        const double shared = with_one_line(station).waiting / admitted;
        wait.mean = shared * line_factor(station, variation) + (wait.mean - shared) * variation;
      }
      if (!is_poisson() && tasks_.size() == 1) wait.mean *= for_even_gaps(variation);
      // Until the first of them looks again. For one worker that is the residual of its vacation.
      wait.mean += poll_sleep() / static_cast<double>(station.slots() + 1);
    }
    analysis.assumptions.push_back(
        wait.exact
            ? fmt::format("The wait at {} is exact in the long run: arrivals are Poisson, and nothing but "
                          "the work takes time.",
                          name())
            : fmt::format("The wait at {} is approximate, because {}.", name(),
                          fmt::join(approximations, "; ")));
    return wait;
  }

  /// 0 if any of the workers is sent its messages.
  [[nodiscard]] double poll_sleep() const {
    Time least = kNever;
    for (const std::uint32_t group : subsystem_.groups)
      least = std::min(least, description_.groups[group].poll_sleep);
    return seconds(least);
  }

  /// The assumptions of the formulas that do not hold here.
  [[nodiscard]] std::vector<std::string_view> approximations(const Station& station,
                                                             const Service& service) const {
    const auto independent = [&](TaskId task) {
      const Distribution::Kind kind = scenario_.tasks[task].duration.kind();
      return kind != Distribution::Kind::List && kind != Distribution::Kind::Rotation;
    };
    const auto delayed = [&](TaskId task) { return scenario_.tasks[task].countdown.has_value(); };
    const auto approximation = [&](std::uint32_t group) {
      return scenario_.groups[group].kind->phrases().approximation;
    };
    std::vector<std::string_view> found;
    if (!is_poisson()) found.emplace_back("arrivals are not Poisson");
    const bool any_work_will_do = station.slots() == 1 && std::ranges::all_of(tasks_, independent);
    if (!is_exponential() && !any_work_will_do) {
      found.emplace_back("the work is not exponential, and only its mean and variance are used");
    }
    if (repeats()) found.emplace_back("retries and dead letters are taken for new arrivals");
    if (std::ranges::any_of(tasks_, delayed))
      found.emplace_back("a countdown is taken to hold up nothing else");
    if (std::ranges::any_of(subsystem_.groups,
                            [&](std::uint32_t group) { return description_.groups[group].poll_sleep > 0s; }))
      found.emplace_back("workers that poll are taken to wake at random");
    if (queues_.size() > 1) found.emplace_back("the queues are taken as one");
    if (service.slot + service.round_trip + service.transit > flow_.work.mean * slowdown()) {
      found.emplace_back("overheads and the network count as work");
    } else if (const auto group = std::ranges::find_if(
                   subsystem_.groups, [&](std::uint32_t each) { return !approximation(each).empty(); });
               group != subsystem_.groups.end()) {
      found.push_back(approximation(*group));
    }
    if (!scenario_.faults.empty() || !scenario_.deploys.empty())
      found.emplace_back("faults and deploys are left out");
    return found;
  }

  const Network& network_;
  const Description& description_;
  const Scenario& scenario_;
  const topology::Subsystem& subsystem_;
  Flow flow_;
  std::vector<QueueId> queues_;  // Those with traffic.
  std::vector<TaskId> tasks_;
  double load_ = 0;
};

/// A task's wait is the mean over the queues that it is published to.
Wait wait_of_task(const Task& task, const Journey& journey, const std::vector<Wait>& waits) {
  const double countdown = task.countdown ? task.countdown->mean() : 0;
  Wait sum{.exact = true, .mean = countdown, .work = 0, .overflow = 0};
  for (const auto& [queue, traffic] : journey.traffic) {
    if (traffic.first_publishes == 0) continue;
    const Wait& wait = waits[queue];
    if (wait.method == WaitMethod::None) return {};
    sum.method = std::max(sum.method, wait.method);
    sum.exact = sum.exact && wait.exact;
    for (double Wait::* figure : {&Wait::mean, &Wait::work, &Wait::overflow}) {
      sum.*figure += traffic.first_publishes * wait.*figure;
    }
  }
  return sum;
}

}  // namespace

std::string_view name_of(WaitMethod method) {
  switch (method) {
    case WaitMethod::None: break;
    case WaitMethod::OneLine: return "Erlang C";
    case WaitMethod::Chain: return "Markov chain";
    case WaitMethod::BlindTurns: return "round robin";
    case WaitMethod::MeanField: return "mean field";
    case WaitMethod::Batch: return "one line";
  }
  return {};
}

void add_waits(const Network& network, const std::vector<topology::Subsystem>& subsystems,
               Analysis& analysis) {
  std::vector<Wait> waits(network.scenario.queues.size());
  for (const topology::Subsystem& subsystem : subsystems) {
    const SubsystemWait at_subsystem{network, subsystem, analysis};
    if (!at_subsystem.has_traffic()) continue;
    const Wait wait = at_subsystem.solve(analysis);
    const Flow all = network.merged(subsystem.queues);
    for (const QueueId queue : subsystem.queues) {
      waits[queue] = wait;
      waits[queue].work /= all.work.mean;  // For each second of stated work, until it is a task's.
    }
  }

  for (TaskId id = 0; id < network.scenario.tasks.size(); ++id) {
    const auto& journey = network.journeys[id];
    if (!journey || network.rates[id] == 0) continue;
    const Task& task = network.scenario.tasks[id];
    TaskTheory& theory = analysis.tasks[id];
    theory.wait = wait_of_task(task, *journey, waits);
    theory.wait.work *= task.duration.mean();
    if (task.failures.empty() && theory.succeeded > 1 - 1e-9)
      theory.latency = theory.wait.mean + theory.wait.work;
    if (const double overflow = theory.wait.overflow; overflow > 0) {
      theory.executions *= 1 - overflow;
      theory.succeeded *= 1 - overflow;
    }
  }
}

}  // namespace acksim::theory
