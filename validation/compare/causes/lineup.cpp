#include "validation/compare/causes/lineup.hpp"

#include <algorithm>
#include <cmath>

#include "validation/compare/judging/comparison.hpp"
#include "validation/compare/runs/real_workload.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kRowsOfASuspect = 36'000;  // What fewer simulations keep a large run to.
constexpr double kAboutAsLikely = 4;             // In the logarithm of the likelihood.
constexpr std::size_t kShortList = 8;
constexpr std::ptrdiff_t kMostOfAKind = 3;  // Several values of one setting often fit alike.

/// Of two changes that fit alike, prefer the commoner mistake, and the one that all workers share.
double price_of(const Cause& cause) {
  const bool is_common = cause.kind == "prefetch" || cause.kind == "workers" ||
                         (cause.kind == "ack" && !(cause.changes.front().value == Value{"auto"}));
  return (is_common ? 0 : 2) + (cause.sentence.starts_with("the run") ? 0 : 1);
}

void sort_likeliest_first(std::vector<Suspect>& suspects) {
  std::ranges::stable_sort(suspects, {},
                           [](const Suspect& one) { return one.surprise + price_of(one.cause); });
}

}  // namespace

Lineup::Lineup(const Document& document, const Evidence& evidence, const Gauges& gauges,
               const std::atomic<bool>* interrupt)
    : document_(document),
      evidence_(evidence),
      gauges_(gauges),
      interrupt_(interrupt),
      simulations_(evidence.rows == 0 ? 6 : std::clamp<std::size_t>(kRowsOfASuspect / evidence.rows, 6, 24)) {
}

const ObservedRun& Lineup::real(std::size_t run) const {
  return evidence_.rows == 0 ? *evidence_.runs[run].totals : evidence_.runs[run].summary;
}

Suspect Lineup::suspect_of(Scenario scenario) const {
  Suspect suspect{.scenario = std::move(scenario)};
  if (evidence_.rows == 0) {
    suspect.ensembles.assign(evidence_.runs.size(), whole_ensemble(suspect.scenario, evidence_, interrupt_));
    return suspect;
  }
  suspect.ensembles = stated_ensembles(suspect.scenario, evidence_, interrupt_);
  for (std::size_t index = 0; const RealRun& run : evidence_.runs) {
    if (std::optional<Scenario> replay = faithful_replay(suspect.scenario, run))
      suspect.ensembles[index] =
          std::make_shared<Ensemble>(std::move(*replay), run.view, run.summary.result, interrupt_);
    ++index;
  }
  return suspect;
}

void Lineup::weigh(Suspect& suspect, std::size_t simulations) const {
  suspect.surprise = 0;
  for (std::size_t run = 0; run < evidence_.runs.size(); ++run) {
    suspect.ensembles[run]->grow_to(simulations);
    const std::span members = std::span{suspect.ensembles[run]->members()}.first(simulations);
    suspect.surprise += Likelihood{gauges_, real(run), members}.surprise(real(run));
  }
  suspect.surprise /= static_cast<double>(evidence_.runs.size());
}

Suspect Lineup::weighed(Scenario scenario) const {
  Suspect suspect = suspect_of(std::move(scenario));
  weigh(suspect, simulations_);
  return suspect;
}

Likelihood Lineup::likelihood(const Suspect& suspect, std::size_t run) const {
  return {gauges_, real(run), std::span{suspect.ensembles[run]->members()}.first(simulations_)};
}

std::vector<Suspect> Lineup::ranked(std::vector<Cause> causes, std::span<const Parameter> kept) const {
  std::vector<Suspect> all;
  for (Cause& cause : causes) {
    std::vector<Parameter> changes{kept.begin(), kept.end()};
    changes.insert(changes.end(), cause.changes.begin(), cause.changes.end());
    try {
      Suspect suspect = suspect_of(document_.cell(0, changes).scenario);
      suspect.cause = std::move(cause);
      weigh(suspect, std::max<std::size_t>(3, simulations_ / 4));
      all.push_back(std::move(suspect));
    } catch (const InputError&) {
      continue;  // A scenario that cannot be is no neighbour.
    }
  }
  sort_likeliest_first(all);

  std::vector<Suspect> few;
  for (std::size_t index = 0; index < all.size() && few.size() < kShortList; ++index) {
    Suspect& suspect = all[index];
    const auto is_its_twin = [&](const Suspect& other) {
      return other.cause.kind == suspect.cause.kind && other.surprise == suspect.surprise;
    };
    if (suspect.cause.kind == "prefetch" && index + 1 < all.size() && is_its_twin(all[index + 1]))
      suspect.cause.sentence += " (a larger one would look the same)";
    const auto kind_of = [](const Suspect& one) { return one.cause.kind; };
    if (std::ranges::none_of(few, is_its_twin) &&
        std::ranges::count(few, suspect.cause.kind, kind_of) < kMostOfAKind)
      few.push_back(std::move(suspect));
  }
  for (Suspect& suspect : few) weigh(suspect, simulations_);
  sort_likeliest_first(few);
  return few;
}

std::vector<Cause> Lineup::confirmed(std::span<const Suspect> suspects, double unchanged) const {
  std::vector<Cause> causes;
  double best = INFINITY;
  for (const Suspect& suspect : suspects) {
    if (suspect.surprise >= std::min(unchanged, best + kAboutAsLikely) ||
        std::ranges::count(causes, suspect.cause.kind, &Cause::kind) > 0)
      continue;
    // The likeliest gets the same comparison as the stated scenario, and the others a quicker, stricter one.
    const Effort effort = &suspect == &suspects.front() ? Effort{} : kQuickLook;
    if (compare(suspect.scenario, evidence_, effort, interrupt_).first_difference() != nullptr) continue;
    causes.push_back(suspect.cause);
    causes.back().explains = true;
    best = std::min(best, suspect.surprise);
  }
  return causes;
}

}  // namespace acksim::validation
