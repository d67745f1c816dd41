#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/theory/network.hpp"
#include "models/theory/station.hpp"
#include "models/topology/handling.hpp"

namespace acksim::theory {
namespace {

using workload::ArrivalKind;

/// The wait at the queues of one pool.
class PoolWait {
 public:
  PoolWait(const Network& network, const topology::Pool& pool, const Analysis& analysis)
      : network_(network), scenario_(network.scenario), pool_(pool), flow_(network.merged(pool.queues)) {
    std::set<TaskId> tasks;
    for (const QueueId queue : pool.queues) {
      if (network.flows[queue].executions == 0) continue;
      queues_.push_back(queue);
      load_ = std::fmax(load_, analysis.queues[queue].load);
      tasks.insert(network.routes.visitors[queue].begin(), network.routes.visitors[queue].end());
    }
    tasks_.assign(tasks.begin(), tasks.end());
  }

  [[nodiscard]] bool has_traffic() const { return !queues_.empty() && std::isfinite(flow_.executions); }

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
    for (const std::uint32_t group : pool_.groups) {
      if (const std::string_view what = group_obstacle(group); !what.empty()) {
        return fmt::format("workers.{} {}", scenario_.groups[group].name, what);
      }
    }
    for (const QueueId queue : queues_) {
      if (const std::string_view what = queue_obstacle(queue); !what.empty()) {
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

  [[nodiscard]] Wait solve(std::vector<std::string>& assumptions) const {
    const Station station = this->station();
    const Service service = network_.service(scenario_.groups[pool_.groups.front()], flow_);
    Wait wait =
        network_.steady ? in_steady_state(station, service, assumptions) : in_batch(station, assumptions);
    for (double* time : {&wait.mean, &wait.least, &wait.most}) *time += service.transit;
    return wait;
  }

 private:
  [[nodiscard]] std::string_view task_obstacle(TaskId id) const {
    const Task& task = scenario_.tasks[id];
    const workload::ArrivalStage& stage = task.arrivals.front();
    if (task.uses) return "also waits for a resource";
    if (task.expires) return "can expire";
    if (task.arrivals.size() > 1) return "arrives in stages, so it has no one steady state";
    if (stage.kind == ArrivalKind::At) return "arrives at listed times";
    if (network_.steady && stage.kind == ArrivalKind::Burst) return "arrives in a burst amid steady traffic";
    if (!task.priority.empty() && tasks_.size() > 1)
      return "has priorities, which shift the wait between tasks";
    const auto limits = [&](std::uint32_t group) {
      return std::isfinite(topology::rate_limit_of(task, scenario_.groups[group]));
    };
    return std::ranges::any_of(pool_.groups, limits) ? "has a rate limit" : "";
  }

  [[nodiscard]] std::string_view group_obstacle(std::uint32_t index) const {
    const WorkerGroup& group = scenario_.groups[index];
    if (group.autoscale) return "is autoscaled";
    if (group.consumer.ack_batch > 1) return "acks in batches";
    if (group.consumer.consumer_priority !=
        scenario_.groups[pool_.groups.front()].consumer.consumer_priority) {
      return "has a consumer priority of its own";
    }
    if (!network_.steady && group.start > 0s) return "starts late";
    const auto takes = [&](QueueId queue) {
      return std::ranges::binary_search(network_.routes.consumers[queue], index);
    };
    return std::ranges::all_of(queues_, takes) ? ""
                                               : "takes from only some of the queues that its peers share";
  }

  [[nodiscard]] std::string_view queue_obstacle(QueueId queue) const {
    const rabbitmq::QueueSettings& settings = scenario_.queues[queue];
    if (settings.arguments.message_ttl != kNever) return "lets messages expire";
    if (settings.arguments.max_length == kUnlimited) return {};
    const bool lags = settings.type == rabbitmq::QueueType::Quorum &&
                      settings.arguments.overflow != rabbitmq::Overflow::DropHead;
    if (lags) return "refuses messages until it is down to 80% of its x-max-length";
    const bool simple =
        network_.steady && queues_.size() == 1 && is_poisson() && is_exponential() && !repeats();
    return simple ? ""
                  : "has an x-max-length, which theory covers only for Poisson arrivals and exponential work";
  }

  [[nodiscard]] std::int64_t max_length() const {
    return scenario_.queues[queues_.front()].arguments.max_length;
  }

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
    const bool classic = scenario_.queues[queues_.front()].type == rabbitmq::QueueType::Classic;
    Station station{
        .arrival_rate = flow_.executions,
        .full_consumers_keep_their_place = classic && scenario_.broker.kind == BrokerKind::RabbitMq,
        .max_length = max_length()};
    for (const std::uint32_t index : pool_.groups) {
      const WorkerGroup& group = scenario_.groups[index];
      const auto concurrency = static_cast<double>(group.concurrency);
      double room = network_.window(index) + (flow_.late_share < 0.5 ? concurrency : 0);
      if (scenario_.broker.kind == BrokerKind::Redis && group.celery.worker_disable_prefetch)
        room = concurrency;
      const double slots = std::min(room, concurrency);
      const Crew crew{.workers = static_cast<std::int64_t>(network_.active_workers(index)),
                      .slots = static_cast<std::int64_t>(slots),
                      .room = static_cast<std::int64_t>(std::min(room, 1e15)),
                      .rate = 1 / (slots * network_.cost(index, flow_))};
      if (crew.workers > 0) station.crews.push_back(crew);
    }
    return station;
  }

  [[nodiscard]] Wait in_batch(const Station& station, std::vector<std::string>& assumptions) const {
    double slots = 0;
    for (const Crew& crew : station.crews) slots += static_cast<double>(crew.workers * crew.slots);
    const double messages = network_.rates[tasks_.front()];
    const double waiting = std::max(0.0, messages - slots);
    assumptions.push_back(
        fmt::format("The wait at {} is that of one line for all slots, with jobs of the mean length. "
                    "What prefetch parks behind a slow job, and retries that go first, add to it.",
                    name()));
    return {.method = WaitMethod::Batch, .mean = waiting / (2 * station.capacity())};
  }

  /// From the wait with Poisson arrivals and exponential work to the wait with these. `shared` is the part
  /// that one line for all would have too; the rest comes only from jobs that differ in length.
  [[nodiscard]] double for_variation(double wait, double shared, const Service& service) const {
    const double diluted = flow_.work.mean / (flow_.work.mean + service.slot - flow_.work.mean * slowdown());
    const double work = work_variation() * diluted * diluted;
    double factor = (1 + work) / 2;  // Allen and Cunneen; exact for one slot.
    if (!is_poisson() && tasks_.size() == 1) {
      factor =
          work == 0
              ? 0
              : work / 2 * std::exp(-2 * (1 - load_) / (3 * load_ * work));  // Krämer and Langenbach-Belz.
    }
    return shared * factor + (wait - shared) * 2 * factor * work / (1 + work);
  }

  [[nodiscard]] double slowdown() const { return scenario_.groups[pool_.groups.front()].slowdown; }

  [[nodiscard]] Wait in_steady_state(const Station& station, const Service& service,
                                     std::vector<std::string>& assumptions) const {
    const auto wait_of = [&](const Occupancy& occupancy) {
      return occupancy.waiting / (station.arrival_rate * (1 - occupancy.overflow));
    };
    const Occupancy line = with_one_line(station);
    const auto adjusted = [&](const Occupancy& occupancy) {
      return for_variation(wait_of(occupancy), wait_of(line), service);
    };

    const auto [method, occupancy] = choose_method(station, line);
    Wait wait{.method = method};
    if (method == WaitMethod::Bounds) {
      const auto blind = with_blind_turns(station);
      wait.least = adjusted(line);
      if (blind && max_length() == kUnlimited) wait.most = adjusted(blind->occupancy);
      assumptions.push_back(
          fmt::format("The Markov chain of {} has too many states. Its wait lies between that of one "
                      "line for all slots and that of dealing messages strictly in turn.",
                      name()));
      return wait;
    }
    const std::vector<std::string_view> liberties = this->liberties(station, service);
    wait.exact = liberties.empty();
    wait.work = occupancy.running / (station.arrival_rate * (1 - occupancy.overflow));
    if (!wait.exact)
      wait.work *= service.work / (network_.cost(pool_.groups.front(), flow_) *
                                   static_cast<double>(station.crews.front().slots));
    if (max_length() != kUnlimited) wait.overflow = occupancy.overflow;
    // Little's law would count the time of those that are dropped from the head.
    if (max_length() == kUnlimited ||
        scenario_.queues[queues_.front()].arguments.overflow != rabbitmq::Overflow::DropHead) {
      wait.mean = adjusted(occupancy);
    }
    assumptions.push_back(wait.exact ? fmt::format("The wait at {} is exact in the long run: arrivals are "
                                                   "Poisson, and nothing but the work takes time.",
                                                   name())
                                     : fmt::format("The wait at {} is approximate, because {}.", name(),
                                                   fmt::join(liberties, "; ")));
    return wait;
  }

  [[nodiscard]] std::pair<WaitMethod, Occupancy> choose_method(const Station& station,
                                                               const Occupancy& line) const {
    constexpr double kNegligible = 1e-5;
    const Crew& first = station.crews.front();
    const bool alone = station.crews.size() == 1 && first.workers == 1 && max_length() == kUnlimited;
    const auto is_plain = [&](const Crew& crew) {
      return crew.room == crew.slots && crew.rate == first.rate;
    };
    if (alone || std::ranges::all_of(station.crews, is_plain)) return {WaitMethod::OneLine, line};
    if (const auto blind = with_blind_turns(station); blind && blind->window_full < kNegligible) {
      return {WaitMethod::BlindTurns, blind->occupancy};
    }
    if (const auto occupancy = with_windows(station)) return {WaitMethod::Chain, *occupancy};
    return {WaitMethod::Bounds, line};
  }

  /// The assumptions of the formulas that do not hold here.
  [[nodiscard]] std::vector<std::string_view> liberties(const Station& station,
                                                        const Service& service) const {
    const Crew& first = station.crews.front();
    const bool one_slot = station.crews.size() == 1 && first.workers * first.slots == 1;
    const auto independent = [&](TaskId task) {
      const Distribution::Kind kind = scenario_.tasks[task].duration.kind();
      return kind != Distribution::Kind::List && kind != Distribution::Kind::Rotation;
    };
    const auto delayed = [&](TaskId task) { return scenario_.tasks[task].countdown.has_value(); };
    const auto celery = [&](std::uint32_t group) {
      return scenario_.groups[group].kind == WorkerKind::Celery;
    };
    std::vector<std::string_view> found;
    if (!is_poisson()) found.emplace_back("arrivals are not Poisson");
    if (!is_exponential() && !(one_slot && std::ranges::all_of(tasks_, independent))) {
      found.emplace_back("the work is not exponential, and only its mean and variance are used");
    }
    if (repeats()) found.emplace_back("retries and dead letters are taken for new arrivals");
    if (std::ranges::any_of(tasks_, delayed))
      found.emplace_back("a countdown is taken to hold up nothing else");
    if (queues_.size() > 1) found.emplace_back("the queues are taken as one");
    if (service.slot + service.round_trip + service.transit > flow_.work.mean * slowdown()) {
      found.emplace_back("overheads and the network count as work");
    } else if (std::ranges::any_of(pool_.groups, celery)) {
      found.emplace_back("Celery's workers are taken for plain consumers");
    }
    if (!scenario_.faults.empty() || !scenario_.deploys.empty())
      found.emplace_back("faults and deploys are left out");
    return found;
  }

  const Network& network_;
  const Scenario& scenario_;
  const topology::Pool& pool_;
  Flow flow_;
  std::vector<QueueId> queues_;  // Those with traffic.
  std::vector<TaskId> tasks_;
  double load_ = 0;
};

/// A task's wait is the mean over the queues that it is published to.
Wait wait_of_task(const Task& task, const Journey& journey, const std::vector<Wait>& waits) {
  const double countdown = task.countdown ? task.countdown->mean() : 0;
  Wait sum{.exact = true, .mean = countdown, .least = countdown, .most = countdown, .work = 0, .overflow = 0};
  for (const auto& [queue, traffic] : journey.traffic) {
    if (traffic.first_publishes == 0) continue;
    const Wait& wait = waits[queue];
    if (wait.method == WaitMethod::None) return {};
    sum.method = std::max(sum.method, wait.method);
    sum.exact = sum.exact && wait.exact;
    for (double Wait::* figure : {&Wait::mean, &Wait::least, &Wait::most, &Wait::work, &Wait::overflow}) {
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
    case WaitMethod::Bounds: return "bounds";
    case WaitMethod::Batch: return "one line";
  }
  return {};
}

void add_waits(const Network& network, const std::vector<topology::Pool>& pools, Analysis& analysis) {
  std::vector<Wait> waits(network.scenario.queues.size());
  for (const topology::Pool& pool : pools) {
    const PoolWait at_pool{network, pool, analysis};
    if (!at_pool.has_traffic()) continue;
    if (const std::string obstacle = at_pool.obstacle(); !obstacle.empty()) {
      analysis.gaps.push_back(
          fmt::format("Theory gives no wait at {}, because {}.", at_pool.name(), obstacle));
      continue;
    }
    const Wait wait = at_pool.solve(analysis.assumptions);
    const Flow all = network.merged(pool.queues);
    for (const QueueId queue : pool.queues) {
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
