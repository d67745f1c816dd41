#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "study/theory/shared_queues.hpp"

namespace acksim::theory {
namespace {

/// The wait at the queues of one subsystem.
class SubsystemWait {
 public:
  SubsystemWait(const Network& network, const SharedQueues& at)
      : network_(network), description_(network.description), scenario_(network.scenario), at_(at) {}

  /// Adds its assumptions, or the reason why there is no figure.
  [[nodiscard]] Wait solve(Analysis& analysis) const {
    if (const std::string reason = at_.obstacle(); !reason.empty()) {
      analysis.gaps.push_back(no_wait(reason));
      return {};
    }
    const Station station = this->station();
    const Service service = network_.service(at_.subsystem.groups.front(), at_.flow);
    Wait wait = network_.steady ? in_steady_state(station, service, analysis)
                                : in_batch(station, analysis.assumptions);
    wait.mean += service.transit;
    return wait;
  }

 private:
  [[nodiscard]] std::string no_wait(std::string_view reason) const {
    return fmt::format("Theory gives no wait at {}, because {}.", at_.name(), reason);
  }

  [[nodiscard]] Station station() const {
    Station station{.arrival_rate = at_.flow.executions,
                    .full_consumers_keep_their_place =
                        description_.queues[at_.queues.front()].full_consumers_keep_their_place,
                    .max_length = at_.max_length()};
    for (const std::uint32_t index : at_.subsystem.groups) {
      const WorkerRules& group = description_.groups[index];
      const auto concurrency = static_cast<double>(scenario_.groups[index].concurrency);
      double room = network_.windows[index] + (at_.flow.late_share(group) < 0.5 ? concurrency : 0);
      if (group.fetches_only_for_free_slot) room = concurrency;
      const double slots = std::min(room, concurrency);
      const ServerGroup servers{.workers = static_cast<std::int64_t>(network_.active_workers(index)),
                                .slots = static_cast<std::int64_t>(slots),
                                .room = static_cast<std::int64_t>(std::min(room, 1e15)),
                                .rate = 1 / (slots * network_.cost(index, at_.flow))};
      if (servers.workers > 0) station.groups.push_back(servers);
    }
    return station;
  }

  [[nodiscard]] Wait in_batch(const Station& station, std::vector<std::string>& assumptions) const {
    const double messages = network_.rates[at_.tasks.front()];
    const double waiting = std::max(0.0, messages - static_cast<double>(station.slots()));
    assumptions.push_back(
        fmt::format("The wait at {} is that of one queue that feeds all slots, with jobs of the mean length. "
                    "Prefetch and the order of long and short jobs move it either way.",
                    at_.name()));
    return {.method = WaitMethod::Batch, .mean = waiting / (2 * station.capacity())};
  }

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
    const bool alone = station.groups.size() == 1 && first.workers == 1 && at_.max_length() == kUnlimited;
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
               : variation / (1 + variation) * std::exp(-2 * (1 - at_.load) / (3 * at_.load * variation));
  }

  [[nodiscard]] Wait in_steady_state(const Station& station, const Service& service,
                                     Analysis& analysis) const {
    const double stated = at_.flow.work.mean * at_.slowdown();
    const double variation = at_.work_variation() * (stated / service.slot) * (stated / service.slot);
    const auto [method, occupancy, variation_used] = solve_station(station, variation);
    if (method == WaitMethod::None) {
      analysis.gaps.push_back(no_wait("its Markov chain has too many states"));
      return {};
    }
    const double admitted = station.arrival_rate * (1 - occupancy.overflow);
    std::vector<std::string_view> approximations = at_.approximations(station, service);
    if (method == WaitMethod::MeanField)
      approximations.insert(approximations.begin(),
                            "the chain follows one worker, and takes the others at their mean");
    Wait wait{.method = method, .exact = approximations.empty()};
    const ServerGroup& first = station.groups.front();
    wait.work = occupancy.running / admitted * service.work * first.rate;
    if (at_.max_length() != kUnlimited) wait.overflow = occupancy.overflow;

    // Little's law would count the time of those that are dropped from the head.
    if (at_.max_length() == kUnlimited ||
        description_.queues[at_.queues.front()].overflow != Overflow::DropHead) {
      wait.mean = occupancy.waiting / admitted;
      if (variation_used == 1) {
        // One line for all would have some of this wait too; the rest comes from jobs that differ in length.
        const double shared = with_one_line(station).waiting / admitted;
        wait.mean = shared * line_factor(station, variation) + (wait.mean - shared) * variation;
      }
      if (!at_.is_poisson() && at_.tasks.size() == 1) wait.mean *= for_even_gaps(variation);
      // Until the first of them looks again. For one worker that is the residual of its vacation.
      wait.mean += poll_sleep() / static_cast<double>(station.slots() + 1);
    }
    analysis.assumptions.push_back(
        wait.exact
            ? fmt::format("The wait at {} is exact in the long run: arrivals are Poisson, and nothing but "
                          "the work takes time.",
                          at_.name())
            : fmt::format("The wait at {} is approximate, because {}.", at_.name(),
                          fmt::join(approximations, "; ")));
    return wait;
  }

  /// 0 if any of the workers is sent its messages.
  [[nodiscard]] double poll_sleep() const {
    Time least = kNever;
    for (const std::uint32_t group : at_.subsystem.groups)
      least = std::min(least, description_.groups[group].poll_sleep);
    return seconds(least);
  }

  const Network& network_;
  const Description& description_;
  const Scenario& scenario_;
  const SharedQueues& at_;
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
    case WaitMethod::Batch: return "one shared queue";
  }
  return {};
}

void add_waits(const Network& network, const std::vector<topology::Subsystem>& subsystems,
               Analysis& analysis) {
  std::vector<Wait> waits(network.scenario.queues.size());
  for (const topology::Subsystem& subsystem : subsystems) {
    const SharedQueues at{network, subsystem, analysis};
    if (!at.has_traffic()) continue;
    const Wait wait = SubsystemWait{network, at}.solve(analysis);
    for (const QueueId queue : subsystem.queues) {
      waits[queue] = wait;
      waits[queue].work /= at.flow.work.mean;  // For each second of stated work, until it is a task's.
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
