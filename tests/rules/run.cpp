#include "tests/rules/run.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "tests/engine/simulated.hpp"

namespace acksim::rules {
namespace {

constexpr std::string_view kOneMessage = R"(
  queues.jobs = { type = "classic" }
  tasks.job = { arrivals = { burst = 1 }, duration = "1s", queue = "jobs" }
)";

constexpr std::string_view kCelery = R"(
  workers.a = { kind = "celery", version = "5.6", concurrency = 1, queues = ["jobs"], start = "-10s" }
)";

std::vector<std::string> assignments(std::string changes) {
  std::ranges::replace(changes, '\n', ';');
  std::erase(changes, ' ');
  std::vector<std::string> found{"timing.jitter=false"};
  for (const auto part : std::views::split(changes, ';')) {
    if (!part.empty()) found.emplace_back(part.begin(), part.end());
  }
  return found;
}

std::string describe(const Scenario& scenario, const Fact& fact, std::string_view format) {
  const auto rounded = [](Time time) { return std::round(1000 * seconds(time)) / 1000; };
  const auto name = [](const auto& list, std::uint32_t id) {
    return id == kNone ? std::string_view{"none"} : std::string_view{list[id].name};
  };
  const std::string_view rejection = fact.requeue ? "requeue" : "reject";
  return fmt::format(fmt::runtime(format), fmt::arg("message", fact.message),
                     fmt::arg("time", rounded(fact.time)), fmt::arg("until", rounded(fact.until)),
                     fmt::arg("task", name(scenario.tasks, fact.task)), fmt::arg("parent", fact.parent),
                     fmt::arg("worker", name(scenario.workers, fact.worker)),
                     fmt::arg("queue", name(scenario.queues, fact.queue)),
                     fmt::arg("target_queue", name(scenario.queues, fact.target_queue)),
                     fmt::arg("reason", text_of(fact.reason).key), fmt::arg("outcome", name_of(fact.outcome)),
                     fmt::arg("state", name_of(fact.state)), fmt::arg("retries", fact.retries),
                     fmt::arg("window", fact.window), fmt::arg("redelivered", fact.redelivered ? "*" : ""),
                     fmt::arg("answer", fact.kind == AckSent ? "ack" : rejection));
}

/// Describes the facts of one or two kinds.
struct Teller final : Observer {
  Teller(const Scenario& scenario, std::pair<FactKind, FactKind> kinds, std::string_view format)
      : scenario(scenario), kinds(std::move(kinds)), format(format) {}

  void note(const Fact& fact) override {
    if (fact.kind != kinds.first && fact.kind != kinds.second) return;
    text += (text.empty() ? "" : " ") + describe(scenario, fact, format);
  }

  std::string tell(const std::vector<Fact>& facts) {
    for (const Fact& fact : facts) note(fact);
    return text;
  }

  const Scenario& scenario;
  std::pair<FactKind, FactKind> kinds;
  std::string_view format;
  std::string text;
};

}  // namespace

Run::Run(std::string toml, std::string changes)
    : toml_(std::move(toml)),
      changes_(std::move(changes)),
      run_(std::make_shared<testing::Simulated>(toml_, assignments(changes_))) {}

Run Run::with(std::string_view changes) const { return {toml_, fmt::format("{};{}", changes_, changes)}; }

std::string Run::facts(FactKind kind, std::string_view format) const {
  return Teller{run_->scenario, {kind, kind}, format}.tell(run_->facts);
}

std::string Run::answers(std::string_view format) const {
  return Teller{run_->scenario, {AckSent, RejectSent}, format}.tell(run_->facts);
}

std::size_t Run::count(FactKind kind) const { return run_->times(kind).size(); }

double Run::first(FactKind kind) const { return seconds(run_->times(kind).at(0)); }

double Run::operator[](std::string_view metric) const {
  const std::vector<MetricName> names = metric_names(run_->scenario);
  return run_->result.values.at(std::ranges::find(names, metric, &MetricName::name) - names.begin());
}

std::map<std::string, double> Run::shares(int replications, FactKind kind, std::string_view format) const {
  Simulation simulation{run_->scenario};
  std::map<std::string, double> found;
  for (int replication = 1; replication <= replications; ++replication) {
    Teller teller{run_->scenario, {kind, kind}, format};
    simulation.run(replication, teller);
    found[teller.text] += 1.0 / replications;
  }
  return found;
}

Run plain(std::string_view changes) {
  return {fmt::format("{}{}", kOneMessage, R"(
    broker.version = "4.2"
    workers.a = { prefetch = 1, queues = ["jobs"], start = "-1s" })"),
          std::string{changes}};
}

Run early_ack(std::string_view changes) {
  return {fmt::format(R"({}{}broker.version = "4.2")", kOneMessage, kCelery), std::string{changes}};
}

Run late_ack(std::string_view changes) {
  return early_ack(fmt::format("workers.a.settings.task_acks_late = true; {}", changes));
}

Run on_redis(std::string_view changes) {
  return {fmt::format(R"({}{}broker.kind = "redis")", kOneMessage, kCelery),
          fmt::format("workers.a.start = 0s; workers.a.settings.task_acks_late = true; {}", changes)};
}

}  // namespace acksim::rules
