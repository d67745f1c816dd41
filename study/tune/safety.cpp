#include "study/tune/safety.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/check/check.hpp"
#include "study/check/reduced_scenario.hpp"
#include "study/text/words.hpp"

namespace acksim::tune {
namespace {

bool forbids(const Question& question, std::string_view count) {
  return std::ranges::any_of(question.requirements, [&](const Requirement& requirement) {
    const auto& [metric, bound, origin] = requirement.line;
    return metric.substr(metric.rfind('.') + 1) == count && bound.holds(0) && !bound.holds(1);
  });
}

}  // namespace

Safety::Safety(const Question& question, const std::atomic<bool>* interrupt)
    : question_(question), interrupt_(interrupt) {
  if (question.faults == 0) return;
  if (forbids(question, "lost")) properties_.push_back(Property::NoLoss);
  if (forbids(question, "duplicate_effects") || forbids(question, "duplicate_external_effects")) {
    properties_.push_back(Property::NoDuplicate);
  }
}

std::vector<std::string> Safety::labels() const {
  std::vector<std::string> labels;
  labels.reserve(properties_.size());
  for (const Property property : properties_) labels.emplace_back(label_of(property));
  return labels;
}

CheckOptions Safety::check_options() const {
  // A task that fails as its scenario says counts under `failed`, which has a bound of its own.
  return {.faults = question_.faults,
          .remedies = false,
          .properties = properties_,
          .allow_failures = true,
          .interrupt = interrupt_};
}

Safety::Objection Safety::objection_of(const CheckReport& report) const {
  std::vector<std::string> broken;
  for (const Property property : properties_) {
    if (report.breaks(property)) broken.push_back(fmt::format("\"{}\"", label_of(property)));
  }
  if (!broken.empty()) return {broken.size(), "check refutes " + text::listed(broken)};
  return report.complete ? Objection{} : Objection{properties_.size(), "check could not finish"};
}

const Safety::Objection& Safety::objection(Setting setting) {
  if (properties_.empty()) return verdicts_[""];
  const Scenario scenario = question_.cell(setting).scenario;
  CheckOptions options = check_options();
  options.full_workload = false;
  const auto [verdict, is_new] =
      verdicts_.try_emplace(check::key_of(check::reduce_scenario(scenario, options)));
  if (is_new) verdict->second = objection_of(check_safety(scenario, options));
  return verdict->second;
}

Safety::Objection Safety::objection_in_full(Setting setting) const {
  return properties_.empty() ? Objection{}
                             : objection_of(check_safety(question_.cell(setting).scenario, check_options()));
}

std::vector<std::string> Safety::account(Setting setting) const {
  CheckOptions options = check_options();
  options.remedies = true;
  const CheckReport report = check_safety(question_.cell(setting).scenario, options);
  const auto violation = report.violations.begin();
  if (violation == report.violations.end()) return {"The check ran out of its budget; give it fewer faults."};
  std::vector<std::string> sentences{"What check finds: " + violation->counterexample.story.headline};
  if (const std::optional<Remedy>& remedy = report.cure ? report.cure : violation->remedy) {
    sentences.push_back(
        fmt::format("It passes that check with {}: set or vary those.", text::listed(remedy->settings)));
  }
  return sentences;
}

}  // namespace acksim::tune
