#include <algorithm>
#include <cmath>
#include <compare>

#include "study/theory/chain.hpp"
#include "study/theory/station.hpp"

namespace acksim::theory {
namespace {

constexpr std::int64_t kMostStatesOfOne = 6'000;
constexpr std::int64_t kMostPhases = 24;

/// Short and long exponential jobs that have a given variance together, and bring equal shares of the work.
struct TwoLengths {
  explicit TwoLengths(double variation)
      : long_share(variation > 1 ? (1 - std::sqrt((variation - 1) / (variation + 1))) / 2 : 0) {}

  [[nodiscard]] double short_rate() const { return long_share == 0 ? 1 : 2 * (1 - long_share); }
  [[nodiscard]] double long_rate() const { return 2 * long_share; }

  double long_share;
};

struct OneWorker {
  std::int64_t phase = 0;  // How far its next turn has come.
  std::int64_t held = 0;
  std::int64_t long_jobs = 0;
  friend auto operator<=>(const OneWorker&, const OneWorker&) = default;
};

/// One worker whose turn comes `turns` times a second while it has room, after a gap of several phases.
class WorkerChain {
 public:
  WorkerChain(const ServerGroup& group, TwoLengths lengths, std::int64_t phases, double turns)
      : group_(group), lengths_(lengths) {
    states_.index_of({});
    for (from_ = 0; from_ < states_.size(); ++from_) {
      const auto [phase, held, long_jobs] = states_[from_];
      const double phase_rate = held < group.room ? turns * static_cast<double>(phases) : 0;
      const bool is_turn = phase + 1 == phases;
      add(is_turn ? OneWorker{0, held + 1, long_jobs} : OneWorker{phase + 1, held, long_jobs}, phase_rate,
          is_turn && held < group.slots);
      const auto short_jobs = static_cast<double>(std::min(held, group.slots) - long_jobs);
      add({phase, held - 1, long_jobs}, short_jobs * group.rate * lengths.short_rate(), held > group.slots);
      add({phase, held - 1, long_jobs - 1}, static_cast<double>(long_jobs) * group.rate * lengths.long_rate(),
          held > group.slots);
    }
  }

  [[nodiscard]] Occupancy solve() const {
    const std::vector<double> probabilities = stationary_by_factors(rates_, states_.size());
    Occupancy occupancy;
    for (std::size_t state = 0; state < states_.size(); ++state) {
      const std::int64_t running = std::min(states_[state].held, group_.slots);
      occupancy.running += probabilities[state] * static_cast<double>(running);
      occupancy.waiting += probabilities[state] * static_cast<double>(states_[state].held - running);
    }
    return occupancy;
  }

 private:
  void add(OneWorker to, double rate, bool starts_job) {
    const double long_share = starts_job ? lengths_.long_share : 0;
    if (rate > 0) rates_.push_back({from_, states_.index_of(to), rate * (1 - long_share)});
    ++to.long_jobs;
    if (rate * long_share > 0) rates_.push_back({from_, states_.index_of(to), rate * long_share});
  }

  const ServerGroup& group_;
  TwoLengths lengths_;
  StateSpace<OneWorker> states_;
  std::size_t from_ = 0;
  std::vector<Transition> rates_;
};

}  // namespace

std::optional<Occupancy> by_mean_field(const Station& station, double variation) {
  const TwoLengths lengths{variation};
  std::int64_t workers = 0;
  double states = 0;
  double buffer_places = 0;
  for (const ServerGroup& group : station.groups) {
    workers += group.workers;
    states += static_cast<double>(group.room + 1) * static_cast<double>(variation > 1 ? group.slots + 1 : 1);
    buffer_places += static_cast<double>(group.workers) * static_cast<double>(group.room - group.slots);
  }
  const auto phases = std::min({workers, kMostPhases, static_cast<std::int64_t>(kMostStatesOfOne / states)});
  if (phases < std::min<std::int64_t>(workers, 4) || station.max_length != kUnlimited) return std::nullopt;

  // Turns must come just so often that the workers together finish what arrives.
  Occupancy all;
  const auto surplus = [&](double logarithm) {
    all = {};
    double finishes = 0;
    for (const ServerGroup& group : station.groups) {
      const Occupancy one = WorkerChain{group, lengths, phases, std::exp(logarithm)}.solve();
      all.running += static_cast<double>(group.workers) * one.running;
      all.waiting += static_cast<double>(group.workers) * one.waiting;
      finishes += static_cast<double>(group.workers) * one.running * group.rate;
    }
    return finishes / station.arrival_rate - 1;
  };
  // The surplus flattens as it rises, so secants from below do not overshoot.
  constexpr int kMostSteps = 40;
  double before = std::log(station.arrival_rate / static_cast<double>(workers));
  double surplus_before = surplus(before);
  double step = -surplus_before;
  for (int steps = 0; steps < kMostSteps && std::abs(surplus_before) > 1e-6; ++steps) {
    const double now = surplus(before += step);
    step *= now / (surplus_before - now);
    surplus_before = now;
  }
  if (!(std::abs(surplus_before) <= 1e-6)) return std::nullopt;

  // What one line would hold beyond all the buffers is still ready in the broker.
  const double spread = (1 + std::max(variation, 1.0)) / 2;
  const double load = station.arrival_rate / station.capacity();
  all.waiting += with_one_line(station).waiting * spread * std::pow(load, buffer_places / spread);
  return all;
}

}  // namespace acksim::theory
