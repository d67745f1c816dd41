#include "validation/compare/output/results.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/output/wording.hpp"

namespace acksim::validation {
namespace {

constexpr int kCurvePoints = 40;

Figure figure_of(const Aspect& aspect) {
  Figure figure{.name = aspect.name,
                .unit = aspect.unit,
                .predicted = aspect.predicted,
                .expected = aspect.entries.front().allowed,
                .judgement = aspect.judgement()};
  for (const Aspect::Entry& entry : aspect.entries) {
    figure.measured.push_back(entry.real.value);
    figure.unrecorded = std::max(figure.unrecorded, entry.real.high - entry.real.low);
    figure.outside += entry.differs() ? 1 : 0;
  }
  return figure;
}

Check check_of_strangers(const Aspect& aspect, const Evidence& evidence) {
  const Aspect::Entry& entry =
      aspect.judgement() == Judgement::Differs
          ? *aspect.first_differing()
          : *std::ranges::max_element(aspect.entries, {},
                                      [](const Aspect::Entry& one) { return one.real.value; });
  const std::string compared =
      text::counted(entry.compared, aspect.topic == Topic::Depths ? "sample" : "message");
  if (entry.strangers.empty()) return {aspect.name, aspect.judgement(), "as predicted for " + compared};
  return {aspect.name, aspect.judgement(),
          fmt::format("in run {}, {} of {} {} no simulation, and chance allows {}{}",
                      evidence.runs[entry.run].source->name, text::number(entry.real.value), compared,
                      entry.strangers.size() == 1 ? "matches" : "match",
                      entry.allowed.high > 0 ? "up to " + text::number(entry.allowed.high) : "none",
                      entry.differs() ? "; " + entry.first : "")};
}

/// The first figure that differs among those that have no row of their own. Empty if none does.
std::string detail_of(std::string_view whole, const Evidence& evidence, const Comparison& comparison) {
  for (const Aspect& aspect : comparison.aspects) {
    if (aspect.part_of != whole || aspect.judgement() != Judgement::Differs) continue;
    const Aspect::Entry& entry = *aspect.first_differing();
    return fmt::format("in run {}, {} is {}, not {}", evidence.runs[entry.run].source->name,
                       label_of(aspect.name), text::quantity(entry.real.value, aspect.unit),
                       spell_range(entry.allowed, aspect.unit));
  }
  return {};
}

void add_curves(Validation& validation, const Evidence& evidence, const Comparison& comparison) {
  for (const Spread& spread : comparison.gauges.spreads) {
    const Ensemble& ensemble = *comparison.stated.front();
    Curve curve{.name = spread.name,
                .distance = NAN,
                .detail = detail_of(spread.name, evidence, comparison),
                .judgement = comparison.judgement_of(spread.name)};
    curve.measured.resize(evidence.runs.size());
    for (int point = 0; point <= kCurvePoints; ++point) {
      const double share = static_cast<double>(point) / kCurvePoints;
      const auto read = [&](const ObservedRun& run) { return spread.read(run).quantile(share); };
      curve.shares.push_back(share);
      curve.predicted.push_back(ensemble.predicted(read));
      curve.expected.push_back(Sample::of(ensemble.members(), read).range());
      for (std::size_t run = 0; run < evidence.runs.size(); ++run)
        curve.measured[run].push_back(read(evidence.runs[run].summary));
    }
    for (const RealRun& run : evidence.runs) {
      curve.distance = std::fmin(
          curve.distance,
          spread.read(run.summary).distance_to(spread.read(ensemble.members().front()), spread.grain));
    }
    if (!std::isnan(curve.distance) || curve.judgement == Judgement::Differs)
      validation.curves.push_back(std::move(curve));
  }
}

}  // namespace

void add_results(Validation& validation, const Evidence& evidence, const Comparison& comparison) {
  for (const Aspect& aspect : comparison.aspects) {
    if (aspect.counts_strangers) {
      validation.checks.push_back(check_of_strangers(aspect, evidence));
    } else if (aspect.part_of.empty()) {
      (is_exact(aspect.topic) ? validation.counts : validation.figures).push_back(figure_of(aspect));
    }
  }
  for (const auto& [name, if_agreed] :
       {std::pair{"replay", "as predicted when simulated with the workload that the run really had"},
        {"opening", "as predicted"}}) {
    const Judgement judgement = comparison.judgement_of(name);
    if (judgement != Judgement::NotJudged) {
      validation.checks.push_back(
          {name, judgement,
           judgement == Judgement::Agrees ? if_agreed : detail_of(name, evidence, comparison)});
    }
  }
  add_curves(validation, evidence, comparison);
}

}  // namespace acksim::validation
