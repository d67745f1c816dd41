#include "study/theory/station.hpp"

#include <algorithm>
#include <cmath>
#include <compare>

#include "study/theory/chain.hpp"

namespace acksim::theory {
namespace {

constexpr std::size_t kMostStates = 40'000;

double real(std::int64_t count) { return static_cast<double>(count); }

/// While every worker is full, the number of ready messages is geometric, so one state can stand for all.
struct Backlog {
  double shortest = 1;  // The probability that just one message is ready.
  double longest = 0;   // That the queue is full.
  double mean = 0;
};

Backlog backlog_of(const Station& station) {
  const double load = station.arrival_rate / station.capacity();
  if (station.max_length == kUnlimited) return {1 - load, 0, 1 / (1 - load)};
  const double length = real(station.max_length);
  if (std::abs(load - 1) * length < 1e-6) return {1 / length, 1 / length, (length + 1) / 2};
  // An overloaded queue is the mirror image of one at the inverse load, whose powers do not overflow.
  const double ratio = std::min(load, 1 / load);
  const double power = std::pow(ratio, length);
  const double near = (1 - ratio) / (1 - power);
  const double far = near * std::pow(ratio, length - 1);
  const double mean = 1 / (1 - ratio) - length * power / (1 - power);
  return load < 1 ? Backlog{near, far, mean} : Backlog{far, near, length + 1 - mean};
}

struct Holding {
  std::size_t group = 0;
  std::int64_t messages = 0;
  friend auto operator<=>(const Holding&, const Holding&) = default;
};

/// A worker that is not in the rotation is full. Workers of one group are not told apart.
struct Rotation {
  std::vector<Holding> turns;
  bool backlog = false;
  friend auto operator<=>(const Rotation&, const Rotation&) = default;
};

class WindowChain {
 public:
  explicit WindowChain(const Station& station) : station_(station), backlog_(backlog_of(station)) {}

  std::optional<Occupancy> solve() {
    Occupancy occupancy;
    if (station_.arrival_rate > station_.capacity() && backlog_.shortest < 1e-9) {  // The backlog never ends.
      weigh({.backlog = true}, 1, occupancy);
      return occupancy;
    }
    Rotation idle;
    for (std::size_t group = 0; group < station_.groups.size(); ++group) {
      idle.turns.insert(idle.turns.end(), static_cast<std::size_t>(station_.groups[group].workers),
                        {group, 0});
    }
    states_.index_of(idle);
    for (std::size_t state = 0; state < states_.size(); ++state) {
      if (states_.size() > kMostStates) return std::nullopt;
      add_arrival(state);
      add_finishes(state);
    }
    const auto probabilities = stationary_by_iteration(rates_, states_.size());
    if (!probabilities) return std::nullopt;
    for (std::size_t state = 0; state < states_.size(); ++state)
      weigh(states_[state], (*probabilities)[state], occupancy);
    return occupancy;
  }

 private:
  [[nodiscard]] bool is_full(const Holding& worker) const {
    return worker.messages == station_.groups[worker.group].room;
  }

  [[nodiscard]] std::int64_t running(const Holding& worker) const {
    return std::min(worker.messages, station_.groups[worker.group].slots);
  }

  [[nodiscard]] std::int64_t absent(const Rotation& rotation, std::size_t group) const {
    return station_.groups[group].workers - std::ranges::count(rotation.turns, group, &Holding::group);
  }

  void deliver(Rotation& rotation, Holding worker) const {
    ++worker.messages;
    if (!is_full(worker) || station_.full_consumers_keep_their_place) rotation.turns.push_back(worker);
  }

  void add(std::size_t from, const Rotation& to, double rate) {
    if (rate > 0) rates_.push_back({from, states_.index_of(to), rate});
  }

  void add_arrival(std::size_t state) {
    Rotation next = states_[state];
    if (next.backlog) return;
    const auto taker =
        std::ranges::find_if(next.turns, [&](const Holding& worker) { return !is_full(worker); });
    if (taker == next.turns.end()) return add(state, {.backlog = true}, station_.arrival_rate);
    const Holding worker = *taker;
    next.turns.erase(next.turns.begin(), taker + 1);
    deliver(next, worker);
    add(state, next, station_.arrival_rate);
  }

  void add_finishes(std::size_t state) {
    const Rotation& now = states_[state];
    for (std::size_t turn = 0; turn < now.turns.size(); ++turn) {
      Rotation next = now;
      --next.turns[turn].messages;
      add(state, next, real(running(now.turns[turn])) * station_.groups[now.turns[turn].group].rate);
    }
    for (std::size_t index = 0; index < station_.groups.size(); ++index) {
      const ServerGroup& group = station_.groups[index];
      const Holding worker{index, group.room - 1};
      Rotation next{now.turns};
      now.backlog ? deliver(next, worker) : next.turns.push_back(worker);
      add(state, next,
          real(absent(now, index) * group.slots) * group.rate * (now.backlog ? backlog_.shortest : 1));
    }
  }

  void weigh(const Rotation& rotation, double probability, Occupancy& occupancy) const {
    const auto count = [&](const Holding& worker, std::int64_t workers) {
      occupancy.running += probability * real(workers * running(worker));
      occupancy.waiting += probability * real(workers * (worker.messages - running(worker)));
    };
    for (const Holding& worker : rotation.turns) count(worker, 1);
    for (std::size_t group = 0; group < station_.groups.size(); ++group) {
      count({group, station_.groups[group].room}, absent(rotation, group));
    }
    if (!rotation.backlog) return;
    occupancy.waiting += probability * backlog_.mean;
    occupancy.overflow = probability * backlog_.longest;
  }

  const Station& station_;
  Backlog backlog_;
  StateSpace<Rotation> states_;
  std::vector<Transition> rates_;
};

/// Each of `workers` gets every n-th Poisson arrival. Once its slots are busy, every further message in its
/// line is this much less likely.
double line_decay(double arrival_rate, double workers, double finish_rate) {
  double low = 0;
  double high = 1;
  while (high - low > 1e-13) {
    const double decay = (low + high) / 2;
    (std::pow(1 + finish_rate * (1 - decay) / arrival_rate, -workers) > decay ? low : high) = decay;
  }
  return low;
}

/// Takács's formula for the probability that a message waits at a worker with several slots.
double chance_to_wait(double arrival_rate, double workers, const ServerGroup& group, double decay) {
  const double slots = real(group.slots);
  double sum = 1 / (1 - decay);
  double term = 1;
  for (std::int64_t index = 1; index <= group.slots && std::isfinite(sum); ++index) {
    const double busy = real(index);
    const double undisturbed = std::pow(1 + busy * group.rate / arrival_rate, -workers);
    term *= (slots - busy + 1) / busy * (1 - undisturbed) / undisturbed;
    const double gap = slots * (1 - decay) - busy;
    // Where the denominator vanishes, so does the numerator; this is their limit.
    const double limit = 1 - slots * workers * undisturbed * group.rate / (arrival_rate + busy * group.rate);
    sum +=
        term / (1 - undisturbed) * (std::abs(gap) < 1e-7 ? limit : (slots * (1 - undisturbed) - busy) / gap);
  }
  return std::isfinite(sum) ? 1 / (sum * (1 - decay)) : 0;
}

}  // namespace

std::int64_t Station::slots() const {
  std::int64_t total = 0;
  for (const ServerGroup& group : groups) total += group.workers * group.slots;
  return total;
}

double Station::capacity() const {
  double total = 0;
  for (const ServerGroup& group : groups) total += real(group.workers * group.slots) * group.rate;
  return total;
}

Occupancy with_one_line(const Station& station) {
  const std::int64_t slots = station.slots();
  const double load = station.arrival_rate / station.capacity();
  const double offered = load * real(slots);
  double all_busy = 1;  // Erlang B: given that nothing is ready.
  for (std::int64_t slot = 1; slot <= slots; ++slot)
    all_busy = offered * all_busy / (real(slot) + offered * all_busy);
  if (station.max_length == 0) return {.running = offered * (1 - all_busy), .overflow = all_busy};

  const Backlog backlog = backlog_of(station);
  const double share = all_busy * load / (all_busy * load + backlog.shortest);
  const double overflow = share * backlog.longest;
  return {share * backlog.mean, offered * (1 - overflow), overflow};
}

double line_factor(const Station& station, double variation) {
  const double slots = real(station.slots());
  const double load = std::min(1.0, station.arrival_rate / station.capacity());
  //  Cosmetatos's correction: with fixed work, the line is this times half that of exponential work.
  const double excess = 1 + (1 - load) * (slots - 1) * (std::sqrt(4 + 5 * slots) - 2) / (16 * load * slots);
  return (1 + variation) / (2 * variation + 2 * (1 - variation) / std::min(excess, 2.0));
}

std::optional<Occupancy> with_windows(const Station& station) {
  // The workers' holdings alone give this many states, unless full ones leave at once and there is no other
  // kind.
  double states = 1;
  double workers = 0;
  for (const ServerGroup& group : station.groups) {
    states *=
        std::pow(real(group.room) + (station.full_consumers_keep_their_place ? 1 : 0), real(group.workers));
    workers += real(group.workers);
  }
  if (states * workers > 16 * kMostStates || states > kMostStates || station.max_length == 0)
    return std::nullopt;
  return WindowChain{station}.solve();
}

std::optional<BlindDeal> with_blind_turns(const Station& station) {
  double workers = 0;
  for (const ServerGroup& group : station.groups) workers += real(group.workers);
  BlindDeal deal;
  for (const ServerGroup& group : station.groups) {
    const double finish_rate = real(group.slots) * group.rate;
    if (station.arrival_rate / workers >= finish_rate) return std::nullopt;
    const double decay = line_decay(station.arrival_rate, workers, finish_rate);
    const double waits = chance_to_wait(station.arrival_rate, workers, group, decay);
    const double flow = station.arrival_rate * real(group.workers) / workers;
    deal.occupancy.waiting += flow * waits / (finish_rate * (1 - decay));
    deal.occupancy.running += flow / group.rate;
    deal.window_full = std::max(deal.window_full, std::pow(decay, real(group.room - group.slots)));
  }
  return deal;
}

}  // namespace acksim::theory
