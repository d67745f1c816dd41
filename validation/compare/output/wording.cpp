#include "validation/compare/output/wording.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/runs/sample.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kLongestSuggestion = 160;

std::string mark_of(Judgement judgement) {
  return judgement == Judgement::Differs ? "DIFFERS" : judgement == Judgement::Agrees ? "ok" : "not judged";
}

/// With several runs it also tells how many lie outside, since most of them decide.
std::string mark_of(const Figure& figure) {
  const std::size_t runs = figure.measured.size();
  if (figure.judgement == Judgement::NotJudged || figure.outside == 0 || figure.outside == runs)
    return mark_of(figure.judgement);
  return fmt::format("{} in {} of {}", mark_of(figure.judgement),
                     figure.judgement == Judgement::Differs ? figure.outside : runs - figure.outside, runs);
}

/// Three digits can hide that a value lies just outside its range. The range is then printed a digit
/// narrower.
Range clear_of(const Figure& figure) {
  Range range = figure.expected;
  const auto reads_like = [&](double end, double value) {
    return text::quantity(end, figure.unit) == text::quantity(value, figure.unit);
  };
  for (const double value : figure.measured) {
    while (value > figure.expected.high && range.high > range.low && reads_like(range.high, value))
      range.high *= 0.999;
    while (value < figure.expected.low && range.low < range.high && reads_like(range.low, value))
      range.low *= 1.001;
  }
  return range;
}

std::string options_of(const Cause& cause) {
  std::string options;
  for (const Parameter& change : cause.changes) {
    options += " --set " + text::shell_word(fmt::format("{}={}", change.path, to_text(change.value)));
  }
  return options.size() <= kLongestSuggestion ? options : "";
}

std::string advice_on(const Cause& cause) {
  const std::string options = options_of(cause);
  if (!options.empty())
    return fmt::format("{}{}", cause.explains ? "It agrees with" : "State that with", options);
  if (cause.kind == "faults") return "Add it under [[faults]] or [[deploys]].";
  return cause.kind == "durations" ? "`acksim calibrate` writes a scenario with the measured durations." : "";
}

}  // namespace

Range measured_range(const Figure& figure) { return Sample{figure.measured}.range(); }

bool is_worth_a_row(const Figure& figure) {
  const bool always = figure.name == "executions" || figure.name == "retries" ||
                      figure.name == "redeliveries" || figure.name == "duplicate_effects";
  return always || figure.predicted > 0 || figure.judgement == Judgement::Differs ||
         measured_range(figure).high > 0;
}

std::string label_of(const std::string& name) {
  if (name == "split.1") return "executions on the busiest worker";
  if (name.starts_with("split.")) return "  on worker no. " + name.substr(name.find('.') + 1);
  if (name.starts_with("states.")) return "state " + name.substr(name.find('.') + 1);
  if (name == "overtaking") return "positions out of arrival order, mean";
  if (name == "arrivals_p50") return "half published by";
  if (name == "arrivals_last") return "all published by";
  if (name == "ready") return "ready at the end";
  if (name == "wait_beside_free_slot") return "wait beside a free slot, mean";
  if (name == "starts") return "start times";
  if (name == "order") return "order of starts";
  if (name == "replay") return "replay of its workload";
  if (name == "opening") return "the first messages";
  if (name == "depths") return "Ready and Unacked";
  const std::size_t dot = name.rfind('.');
  std::string metric = name.substr(dot + 1);
  std::ranges::replace(metric, '_', ' ');
  return dot == std::string::npos
             ? metric
             : fmt::format("{} of {}", metric, name.substr(name.find('.') + 1, dot - name.find('.') - 1));
}

std::string heading_of(const Validation& validation) {
  const std::string runs = text::counted(validation.runs.size(), "real run");
  if (validation.runs.empty()) return fmt::format("{}: {} ({})", validation.name, runs, validation.format);
  return fmt::format("{}: {} ({}) against {}", validation.name, runs, validation.format,
                     text::counted(validation.replications, "simulation"));
}

Rows figure_rows(const Validation& validation) {
  Rows rows;
  for (const std::vector<Figure>* group : {&validation.counts, &validation.figures}) {
    if (!rows.empty()) rows.emplace_back();
    for (const Figure& figure : *group) {
      if (!is_worth_a_row(figure)) continue;
      Range measured = measured_range(figure);
      const bool is_open = figure.unrecorded > 0 && figure.expected.low > measured.low;
      if (is_open) measured.high += figure.unrecorded;
      rows.push_back({label_of(figure.name), text::quantity(figure.predicted, figure.unit),
                      spell_range(clear_of(figure), figure.unit), spell_range(measured, figure.unit),
                      is_open && figure.judgement == Judgement::Agrees ? "possible" : mark_of(figure)});
    }
  }
  return rows;
}

Rows check_rows(const Validation& validation) {
  Rows rows;
  for (const Check& check : validation.checks)
    rows.push_back({label_of(check.name), mark_of(check.judgement), check.detail});
  for (const Curve& curve : validation.curves) {
    rows.push_back({"distribution of " + label_of(curve.name), mark_of(curve.judgement),
                    curve.detail.empty() ? fmt::format("Kolmogorov-Smirnov distance {:.2f}", curve.distance)
                                         : curve.detail});
  }
  return rows;
}

std::vector<Statement> caveats(const Validation& validation) {
  std::vector<Statement> statements;
  if (!validation.absent.empty())
    statements.push_back({"Absent columns", text::listed(validation.absent) + "."});
  for (const std::string& item : validation.not_judged) statements.push_back({"Not judged", item + "."});
  for (const std::string& warning : validation.warnings) statements.push_back({"Warning", warning + "."});
  return statements;
}

std::vector<Statement> conclusion(const Validation& validation) {
  std::vector<Statement> statements{
      {"Verdict", fmt::format("{}: {}.", name_of(validation.verdict), validation.reason)}};
  if (validation.verdict == Verdict::Disagrees) {
    statements.push_back(
        {"False alarms", fmt::format("by chance alone, at most about {} of the scenario's own runs disagree.",
                                     text::percent(validation.false_alarms))});
  }
  if (const std::optional<Divergence>& divergence = validation.divergence) {
    statements.push_back(
        {"First difference", fmt::format("at {} of run {}, {}.", text::instant(divergence->time),
                                         divergence->run, divergence->sentence)});
  }
  for (const Cause& cause : validation.causes) {
    const bool is_first = &cause == &validation.causes.front();
    statements.push_back({is_first         ? "Likeliest cause"
                          : cause.explains ? "Or else"
                                           : "Also",
                          cause.sentence + ".", advice_on(cause)});
  }
  if (validation.verdict == Verdict::Disagrees && validation.causes.empty()) {
    statements.push_back({"Cause",
                          "none found. No single change to the prefetch, ack policy, number of workers, "
                          "concurrency, a rate limit or the network delay makes the run agree.",
                          "`acksim calibrate` fits the durations and overheads of your system."});
  }
  return statements;
}

}  // namespace acksim::validation
