#include "validation/compare/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/likeness.hpp"

namespace acksim::validation {
namespace {

constexpr double kTailLeeway = 0.5;  // One long backlog makes a run's waits far longer than most runs'.
constexpr double kLoopShare = 0.3;   // How often a loop has gone round depends on the machine.
constexpr double kOutOfTurnShare = 0.01;
constexpr double kOutOfTurnByRetry = 3;

/// How many real runs must differ. A machine's noise can spoil the times of any one.
std::size_t runs_needed(Topic topic, std::size_t judged) { return is_exact(topic) ? 1 : judged * 2 / 3 + 1; }

/// The simulations that a real run may resemble.
struct Reference {
  std::vector<const ObservedRun*> members;
  bool random = false;  // They differ by more than jitter, so the real run is one more draw.
  double leeway = 0;    // A further share of tolerance.
};

/// The values that a real run may take, given those of the simulations. NaN if they have none.
Range allowed(const Sample& simulated, const Reference& reference, std::size_t runs_needed,
              Tolerance tolerance, Unit unit) {
  Range range = simulated.range();
  if (reference.random && !simulated.empty()) {
    // About one false alarm in a thousand, however many runs must differ together.
    constexpr std::array<double, 3> kDeviations{4.2, 2.9, 2.3};
    const double deviations = kDeviations.at(std::min(runs_needed, kDeviations.size()) - 1);
    const double mean = simulated.mean();
    if (unit == Unit::Seconds && range.low > 0) {
      // Times are skewed: their logarithms are not.
      const Sample logarithms = Sample::of(simulated.values(), [](double value) { return std::log(value); });
      const double factor = std::exp(deviations * logarithms.deviation());
      range = {std::min(range.low, simulated.median() / factor),
               std::max(range.high, simulated.median() * factor)};
    } else {
      // A rare event may be in no simulation, or in few.
      const double margin =
          deviations * simulated.deviation() + (unit == Unit::Count && range.low < range.high ? 2 : 0);
      range = {std::min(range.low, mean - margin), std::max(range.high, mean + margin)};
    }
  }
  range = {range.low / (1 + reference.leeway), range.high * (1 + reference.leeway)};
  return {range.low - tolerance.share * std::abs(range.low) - tolerance.slack,
          range.high + tolerance.share * std::abs(range.high) + tolerance.slack};
}

/// Compares one real run.
class RunJudge {
 public:
  RunJudge(const Scenario& scenario, const RealRun& run, std::size_t runs, const Ensemble& stated,
           const Ensemble& replayed, bool replay_is_random)
      : scenario_(scenario), run_(run), runs_(runs) {
    stated_.random = is_random_without_jitter(scenario);
    for (const ObservedRun& member : stated) stated_.members.push_back(&member);
    // Drawn workloads have nothing in common with this run's, message by message.
    alike_ =
        has_random_workload(scenario) && !replayed.empty() ? Reference{.random = replay_is_random} : stated_;
    for (const ObservedRun& member : replayed) alike_.members.push_back(&member);
    loops_ = std::ranges::any_of(alike_.members, [](const ObservedRun* member) {
      return std::ranges::any_of(member->messages, &ObservedMessage::loops);
    });
  }

  /// None where there is nothing to compare.
  [[nodiscard]] std::optional<bool> fits(const Gauge& gauge) const {
    const Range real = gauge.read(run_.summary);
    const bool counts_rounds = gauge.topic == Topic::Counts || gauge.name.starts_with("split.");
    const bool loose = loops_ && counts_rounds && gauge.name != "published" && gauge.name != "succeeded";
    const auto inside = [&](const Reference& reference) -> std::optional<bool> {
      const Range range = allowed(
          over(reference, [&](const ObservedRun& member) { return gauge.read(member).low; }), reference,
          runs_needed(gauge.topic, runs_), loose ? Tolerance{kLoopShare, 1} : gauge.tolerance, gauge.unit);
      if (std::isnan(range.low) || std::isnan(real.low)) return std::nullopt;
      return real.high >= range.low && real.low <= range.high;
    };
    return gauge.name == "published" ? inside(stated_) : by_topic(gauge.topic, inside);
  }

  [[nodiscard]] std::optional<bool> fits(const Spread& spread) const {
    const Sample& real = spread.read(run_.summary);
    if (real.empty()) return std::nullopt;
    // A quantile that lies on a step between two kinds of job may fall to either side.
    const double play = 0.04 + 1 / static_cast<double>(real.size());
    const auto inside = [&](const Reference& reference) -> std::optional<bool> {
      const auto bound = [&](double share) {
        return allowed(
            over(reference, [&](const ObservedRun& member) { return spread.read(member).quantile(share); }),
            reference, runs_needed(spread.topic, runs_), spread.tolerance, Unit::Seconds);
      };
      if (std::isnan(bound(0).low)) return std::nullopt;
      // The last quarter holds the machine's pauses, so it may be longer, but not shorter.
      return std::ranges::all_of(std::array{0.1, 0.25, 0.5, 0.7, 0.9}, [&](double share) {
        return real.quantile(share) >= bound(share - play).low &&
               (share > 0.75 || real.quantile(share) <= bound(share + play).high);
      });
    };
    return by_topic(spread.topic, inside);
  }

  /// The messages whose token is in no simulation, among those on which the simulations mostly agree.
  struct Strangers {
    std::size_t compared = 0;
    std::size_t count = 0;
    std::size_t usual = 0;  // The most that one simulation has, against the others.
    std::uint32_t first = 0;
  };

  Strangers strangers(const auto& token_of) const {
    constexpr std::size_t kMostVariants = 3;
    Strangers result;
    std::vector<std::size_t> own(alike_.members.size());
    std::vector<Token> tokens(alike_.members.size());
    std::vector<Token> variants;
    for (std::uint32_t number = 1; number <= run_.summary.messages.size(); ++number) {
      const bool loops = loops_ && std::ranges::any_of(alike_.members, [&](const ObservedRun* member) {
                           return number <= member->messages.size() && member->messages[number - 1].loops;
                         });
      const auto token = [&](const ObservedRun& run) {
        return run.rows_of(number).empty() ? 0 : token_of(run.messages[number - 1], loops);
      };
      std::ranges::transform(alike_.members, tokens.begin(),
                             [&](const ObservedRun* member) { return token(*member); });
      variants.clear();
      for (const Token each : tokens) {
        if (std::ranges::find(variants, each) == variants.end()) variants.push_back(each);
      }
      const Token real = token(run_.summary);
      if (real == 0 || std::ranges::count(variants, 0) > 0 || variants.size() > kMostVariants + 1) continue;
      for (std::size_t member = 0; variants.size() > 1 && member < tokens.size(); ++member) {
        own[member] += std::ranges::count(tokens, tokens[member]) == 1 ? 1 : 0;
      }
      if (variants.size() > kMostVariants) continue;
      ++result.compared;
      if (std::ranges::find(variants, real) == variants.end() && result.count++ == 0) result.first = number;
    }
    result.usual = std::ranges::max(own);
    return result;
  }

  [[nodiscard]] DepthFit fit_depths() const {
    return validation::fit_depths(scenario_, run_, alike_.members);
  }
  [[nodiscard]] bool is_random() const { return alike_.random; }

  [[nodiscard]] const ObservedRun& nearest() const {
    return **std::ranges::min_element(alike_.members, {},
                                      [&](const ObservedRun* member) { return unlikeness(run_, *member); });
  }

 private:
  static Sample over(const Reference& reference, const auto& read) {
    return Sample::of(reference.members, [&](const ObservedRun* member) { return read(*member); });
  }

  /// A replay has the run's own workload, so only the stated scenario can judge that. And a drawn workload
  /// must give the predicted times too, not merely times that its replay explains.
  std::optional<bool> by_topic(Topic topic, const auto& inside) const {
    if (topic == Topic::Durations || topic == Topic::Arrivals) return inside(stated_);
    if (topic == Topic::Timing && stated_.random &&
        !inside(Reference{stated_.members, true, kTailLeeway}).value_or(true))
      return false;
    // Who gets which of many drawn jobs is chance, also in a replay.
    if (topic == Topic::Split && stated_.random) return inside(Reference{alike_.members, true});
    return inside(alike_);
  }

  const Scenario& scenario_;
  const RealRun& run_;
  std::size_t runs_;
  Reference stated_;
  Reference alike_;
  bool loops_ = false;
};

class Scorecard {
 public:
  explicit Scorecard(std::vector<Aspect>& aspects) : aspects_(aspects) {}

  void begin_run(std::size_t index) {
    run_ = index;
    run_differs_ = false;
  }
  [[nodiscard]] bool run_differs() const { return run_differs_; }

  void mark(const std::string& name, Topic topic, std::optional<bool> fits, std::string detail = {}) {
    if (!fits) return;
    const auto [position, is_new] = positions_.try_emplace(name, aspects_.size());
    if (is_new) aspects_.push_back({.name = name, .topic = topic});
    Aspect& aspect = aspects_[position->second];
    ++aspect.judged;
    if (is_new || (!*fits && aspect.differing.empty())) aspect.detail = std::move(detail);
    if (!*fits) aspect.differing.push_back(run_);
    run_differs_ = run_differs_ || !*fits;
  }

 private:
  std::vector<Aspect>& aspects_;
  std::map<std::string, std::size_t> positions_;
  std::size_t run_ = 0;
  bool run_differs_ = false;
};

void mark_messages(const RunJudge& judge, const RealRun& run, Scorecard& card) {
  const auto mark = [&](const std::string& name, Topic topic, double excused, const auto& token_of) {
    const RunJudge::Strangers strangers = judge.strangers(token_of);
    if (strangers.compared == 0) return;
    const double allowance = 2 * static_cast<double>(strangers.usual) + excused + (judge.is_random() ? 2 : 0);
    const std::string compared = text::counted(strangers.compared, "message");
    card.mark(name, topic, static_cast<double>(strangers.count) <= allowance,
              strangers.count == 0
                  ? "as predicted for " + compared
                  : fmt::format("{} of {} in run {} are like no simulation, first message {}",
                                text::number(strangers.count), compared, run.source->name, strangers.first));
  };
  const auto token_of_ending = [](const auto& ending) {
    return ending ? 1 + static_cast<Token>(*ending) : 0;
  };

  mark("histories", Topic::Histories, 0,
       [](const ObservedMessage& message, bool loops) { return loops ? message.opening : message.history; });
  mark("fates", Topic::Fates, 0,
       [&](const ObservedMessage& message, bool) { return token_of_ending(message.fate); });
  mark("final_states", Topic::States, 0,
       [&](const ObservedMessage& message, bool) { return token_of_ending(message.state); });
  if (run.view.coverage.worker && run.view.coverage.started) {
    // No record says when a retry was published. If it passed another message, the workers' turns change.
    const RunResult& real = run.summary.result;
    const double retries = run.summary.split.size() > 1 ? real[Metric::Retries] : 0;
    mark("order", Topic::Order, kOutOfTurnShare * real[Metric::Published] + kOutOfTurnByRetry * retries,
         [](const ObservedMessage& message, bool) { return message.order; });
  }
}

}  // namespace

Judgement Aspect::judgement() const {
  if (judged == 0) return Judgement::NotJudged;
  return differing.size() >= runs_needed(topic, judged) ? Judgement::Differs : Judgement::Agrees;
}

const Aspect* Comparison::find(std::string_view name) const {
  const auto found = std::ranges::find(aspects, name, &Aspect::name);
  return found == aspects.end() ? nullptr : &*found;
}

Judgement Comparison::judgement_of(std::string_view name) const {
  const Aspect* aspect = find(name);
  return aspect == nullptr ? Judgement::NotJudged : aspect->judgement();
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

Comparison compare(const Scenario& scenario, const Evidence& evidence, std::size_t replications,
                   const std::atomic<bool>* interrupt) {
  const View& first_view = evidence.runs.front().view;
  Comparison comparison{.stated = simulate_ensemble(scenario, replications, first_view, interrupt)};
  comparison.gauges = choose_gauges(scenario, evidence, comparison.stated.front());
  const std::size_t replays =
      std::max<std::size_t>(2, replications * 3 / (2 * std::max<std::size_t>(3, evidence.runs.size())));

  Scorecard card{comparison.aspects};
  for (const RealRun& run : evidence.runs) {
    const Ensemble own = run.view.messages == first_view.messages
                             ? Ensemble{}
                             : simulate_ensemble(scenario, replications, run.view, interrupt);
    const std::optional<Scenario> replay = with_real_workload(scenario, run);
    const Ensemble replayed = replay ? simulate_ensemble(*replay, replays, run.view, interrupt) : Ensemble{};
    const RunJudge judge{scenario,
                         run,
                         evidence.runs.size(),
                         own.empty() ? comparison.stated : own,
                         replayed,
                         replay && is_random_without_jitter(*replay)};

    card.begin_run(comparison.nearest.size());
    for (const Gauge& gauge : comparison.gauges.numbers) {
      if (gauge.judged) card.mark(gauge.name, gauge.topic, judge.fits(gauge));
    }
    for (const Spread& spread : comparison.gauges.spreads) {
      if (spread.judged) card.mark(spread.name, spread.topic, judge.fits(spread));
    }
    if (run.view.coverage.numbered) mark_messages(judge, run, card);
    if (const DepthFit depths = judge.fit_depths(); depths.samples > 0)
      card.mark("depths", Topic::Depths, depths.agrees(), depths.detail);
    comparison.nearest.push_back(card.run_differs() ? std::optional{judge.nearest()} : std::nullopt);
  }
  std::ranges::stable_sort(comparison.aspects, {}, &Aspect::topic);
  return comparison;
}

}  // namespace acksim::validation
