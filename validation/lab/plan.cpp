#include "validation/lab/plan.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/contract/description.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/scenario/writer.hpp"
#include "study/simulation/simulation.hpp"
#include "validation/lab/planned_jobs.hpp"

namespace acksim::lab {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kMostStrikes = 10'000;
constexpr std::int64_t kMostMessagesInPlan = 1'000'000;

/// How much a run will hold, and when it will be over.
struct Forecast final : Observer {
  explicit Forecast(std::size_t workers) : starts(workers) {}

  void note(const Fact& fact) override {
    if (fact.message != 0) busy_until = fact.time;
    if (fact.kind == FactKind::WorkerReady) ++starts[fact.worker];
    if (fact.kind == FactKind::Published) ++messages;
    if (fact.kind == FactKind::Started) ++executions;
    jobs.note(fact);
  }

  [[nodiscard]] bool has_seen_enough() const override {
    return messages > kMostMessagesInRun || executions > kMostExecutionsInRun;
  }

  Time busy_until{};
  std::int64_t messages = 0;
  std::int64_t executions = 0;
  std::vector<std::int64_t> starts;
  PredictedJobs jobs;
};

Json fault_times_of(const Scenario& scenario, const Random& run, Time horizon) {
  Json faults = Json::array();
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const Fault& fault = scenario.faults[index];
    Json times = Json::array();
    if (fault.at) times.push_back(seconds(*fault.at));
    for (Time time{}; fault.every;) {
      time += gap_before_fault(scenario, run, index, times.size());
      if (time > horizon) break;
      if (times.size() == kMostStrikes) {
        throw InputError(
            fmt::format("faults.{} strikes more than {} times in a real run", index, kMostStrikes),
            "make `every` longer");
      }
      times.push_back(seconds(time));
    }
    faults.push_back(std::move(times));
  }
  return faults;
}

Json plan_run(const Cell& cell, Simulation& simulation, std::int64_t number) {
  const Scenario& scenario = cell.scenario;
  Forecast forecast{scenario.workers.size()};
  const Ending ending = simulation.run(number, forecast).ending;
  const Stop stop = ending.stop;
  if (forecast.has_seen_enough() || stop == Stop::Backlog || stop == Stop::TooMany || stop == Stop::TooLong) {
    throw InputError(
        fmt::format("{} is too large for the lab, whose limits are {} messages and {} executions a run",
                    excerpt(cell.name), kMostMessagesInRun, kMostExecutionsInRun),
        "lower the tasks' `count`, or end it sooner with `until`");
  }
  Json starts = Json::object();
  for (std::size_t worker = 0; worker < scenario.workers.size(); ++worker) {
    starts[scenario.workers[worker].name] = forecast.starts[worker];
  }
  Json refused = Json::array();
  for (const WorkerId worker : ending.refused) refused.push_back(scenario.workers[worker].name);
  // A real run that outlasts its prediction is watched for as long again, and a little more.
  const Time end = scenario.until < kNever ? scenario.until : 2 * forecast.busy_until + 15s;
  const Random run = draws_of_run(scenario, number);
  Json planned = planned_jobs(scenario, run, forecast.jobs);
  planned.update(Json{{"number", number},
                      {"fault_times", fault_times_of(scenario, run, end)},
                      {"end", seconds(end)},
                      {"busy_until", seconds(forecast.busy_until)},
                      {"loops", stop == Stop::Loop},
                      {"sticks", stop == Stop::Stuck},
                      {"refused", std::move(refused)},
                      {"starts", std::move(starts)}});
  return planned;
}

/// The real keys that the model takes as harmless. Real workers get them, and so can prove that wrong.
Json pasted_in(const Value& cell) {
  const auto portable = [](const reading::PastedTable& table, const Value* given) {
    Value::Table entries;
    for (const Value all = given != nullptr ? *given : Value{}; const Value::Entry& entry : all.entries()) {
      if (table.is_portable(entry.key)) entries.push_back(entry);
    }
    return as_json(Value::table(std::move(entries)));
  };
  const auto portable_flags = [](const Value& worker) {
    Json words = Json::array();
    for (const std::string_view key : celery::kCommandKeys) {
      if (worker.find(key) == nullptr) continue;
      for (const auto line = celery::command_line(*worker.find(key));
           const celery::Flag& flag : line->flags) {
        if (!celery::pasted_flags().is_portable(flag.name)) continue;
        words.push_back(flag.name);
        if (!flag.value.empty()) words.push_back(flag.value);
      }
    }
    return words;
  };
  const auto each = [&](std::string_view key, const auto& describe) {
    Json described = Json::object();
    for (const Value named = cell.find(key) != nullptr ? *cell.find(key) : Value{};
         const auto& [name, table] : named.entries())
      described[name] = describe(table);
    return described;
  };
  const auto of_worker = [&](const Value& worker) -> Json {
    const Value* settings = worker.find("settings");
    return {
        {"settings", portable(celery::pasted_settings(), settings)},
        {"transport", portable(celery::pasted_transport_options(),
                               settings != nullptr ? settings->find("broker_transport_options") : nullptr)},
        {"flags", portable_flags(worker)},
        {"environment", portable(celery::pasted_environment(), worker.find("environment"))}};
  };
  return {{"workers", each("workers", of_worker)},
          {"tasks",
           each("tasks",
                [&](const Value& task) { return portable(celery::pasted_options(), task.find("options")); })},
          {"queues", each("queues", [&](const Value& queue) {
             return portable(rabbitmq::pasted_arguments(), queue.find("arguments"));
           })}};
}

/// They follow one another from `first` on.
std::vector<Cell> chosen_cells(const Document& document, const PlanOptions& options, std::size_t first) {
  const std::vector<std::string> cases = document.case_names();
  const bool is_case = std::ranges::find(cases, options.only) != cases.end();
  std::vector<Cell> cells;
  for (std::size_t index = first; index < document.cell_count(); ++index) {
    Cell cell = document.cell(index);
    const bool is_chosen =
        index == first || options.only.empty() || (is_case && cell.case_index == cells[0].case_index);
    if (!is_chosen) break;
    cells.push_back(std::move(cell));
    if (options.runs > kMostRuns / std::ssize(cells) || std::ssize(cells) > kMostRuns) {
      throw InputError(fmt::format("the lab makes at most {} real runs in one go", kMostRuns),
                       "pick one --case, or lower --replications");
    }
  }
  return cells;
}

}  // namespace

std::string plan(const Document& document, const PlanOptions& options, const std::atomic<bool>* interrupt) {
  Json plans = Json::array();
  std::int64_t messages = 0;
  std::size_t index = options.only.empty() ? 0 : document.find_cell(options.only);
  for (const Cell& cell : chosen_cells(document, options, index)) {
    const Scenario& scenario = cell.scenario;
    Json workers = Json::object();
    for (const WorkerName& worker : scenario.workers)
      workers[worker.name] = scenario.groups[worker.group].name;
    // The settings write both "never" and the client's default as null.
    Json endless = Json::array();
    for (const QueueSettings& queue : scenario.queues) {
      if (queue.publisher.retries_for == kNever) endless.push_back(queue.name);
    }
    Json runs = Json::array();
    Simulation simulation{scenario, interrupt};
    for (std::int64_t number = 1; number <= options.runs; ++number) {
      runs.push_back(plan_run(cell, simulation, number));
      messages += std::ssize(runs.back()["messages"]) + std::ssize(runs.back()["jobs"]);
      if (messages > kMostMessagesInPlan) {
        throw InputError(fmt::format("the lab publishes at most {} messages in one go", kMostMessagesInPlan),
                         "pick one --case, or lower --replications");
      }
    }
    plans.push_back(
        {{"name", cell.name},
         {"toml", to_toml(scenario)},
         {"settings", as_json(to_resolved_value(scenario))},
         {"pasted", pasted_in(document.only(index++).translated_tree())},
         {"has_ties", !scenario.workflows.empty() || std::ranges::any_of(scenario.tasks, &Task::has_ties)},
         {"counts_chords", std::ranges::any_of(scenario.workflows, &workload::Workflow::has_chord) &&
                               Description{scenario}.workflows().chords == ChordJoin::Counter},
         {"endless_publishers", std::move(endless)},
         {"workers", std::move(workers)},
         {"runs", std::move(runs)}});
  }
  return plans.dump();
}

}  // namespace acksim::lab
