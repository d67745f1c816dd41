#include "study/tune/safety.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/check/bench.hpp"
#include "study/check/check.hpp"
#include "study/text/words.hpp"

namespace acksim::tuner {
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

const Safety::Objection& Safety::objection(Setting setting) {
  if (properties_.empty()) return verdicts_[""];
  const Scenario scenario = question_.cell(setting).scenario;
  const CheckOptions options{.faults = question_.faults, .remedies = false, .interrupt = interrupt_};
  const auto [verdict, is_new] = verdicts_.try_emplace(
      checker::key_of(checker::benches_for(scenario, options.messages, options.faults)));
  if (!is_new) return verdict->second;

  const CheckReport report = check(scenario, options);
  std::vector<std::string> broken;
  for (const Property property : properties_) {
    if (report.breaks(property)) broken.push_back(fmt::format("\"{}\"", label_of(property)));
  }
  if (!broken.empty()) {
    verdict->second = {broken.size(), "check refutes " + text::listed(broken)};
  } else if (!report.complete) {
    verdict->second = {properties_.size(), "check could not finish"};
  }
  return verdict->second;
}

std::vector<std::string> Safety::account(Setting setting) const {
  const CheckReport report =
      check(question_.cell(setting).scenario, {.faults = question_.faults, .interrupt = interrupt_});
  const auto violation = std::ranges::find_if(report.violations, [&](const Violation& each) {
    return std::ranges::count(properties_, each.property) > 0;
  });
  if (violation == report.violations.end()) return {"The check ran out of its budget; give it fewer faults."};
  std::vector<std::string> sentences{"What check finds: " + violation->counterexample.story.headline};
  if (const std::optional<Remedy>& remedy = report.cure ? report.cure : violation->remedy) {
    sentences.push_back(
        fmt::format("It passes that check with {}: set or vary those.", text::listed(remedy->settings)));
  }
  return sentences;
}

}  // namespace acksim::tuner
