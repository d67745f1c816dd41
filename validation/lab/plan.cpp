#include "validation/lab/plan.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/contract/description.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/scenario/writer.hpp"
#include "models/workload/arrivals.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::lab {
namespace {

using Json = nlohmann::ordered_json;

/// A real run may take other turns than the predicted one, so chances are drawn for this many more
/// executions.
constexpr std::uint32_t kSpareExecutions = 32;
constexpr std::uint64_t kMostStrikes = 10'000;
constexpr std::int64_t kMostMessagesInPlan = 1'000'000;

/// How much a run will hold, and when it will be over.
struct Forecast final : Observer {
  explicit Forecast(std::size_t workers) : starts(workers) {}

  void note(const Fact& fact) override {
    if (fact.message != 0) busy_until = fact.time;
    if (fact.kind == FactKind::WorkerReady) ++starts[fact.worker];
    if (fact.kind == FactKind::Published) ++messages;
    if (fact.kind == FactKind::Started) {
      ++executions;
      most_executions.resize(std::max<std::size_t>(most_executions.size(), fact.message + 1));
      most_executions[fact.message] = fact.execution;
    }
  }

  [[nodiscard]] bool has_seen_enough() const override {
    return messages > kMostMessagesInRun || executions > kMostExecutionsInRun;
  }

  [[nodiscard]] std::uint32_t executions_of(std::size_t message) const {
    return message < most_executions.size() ? most_executions[message] : 0;
  }

  Time busy_until{};
  std::int64_t messages = 0;
  std::int64_t executions = 0;
  std::vector<std::int64_t> starts;
  std::vector<std::uint32_t> most_executions;
};

Json time_or_null(Time time) { return time < kNever ? Json(seconds(time)) : Json(); }

Json chances_of(const workload::TaskDraws& draws, std::uint32_t index, std::uint32_t executions) {
  Json chances = Json::array();
  for (std::uint32_t failure = 0; failure < draws.settings().failures.size(); ++failure) {
    std::string strikes;
    if (draws.settings().failures[failure].probability < 1) {
      for (std::uint32_t execution = 1; execution <= executions; ++execution) {
        const Random stream = draws.for_execution(workload::Draw::Failure, index, execution);
        strikes += draws.strikes(failure, stream) ? '1' : '0';
      }
    }
    chances.push_back(strikes);
  }
  return chances;
}

Json messages_of(const Scenario& scenario, const Random& run, const Forecast& forecast) {
  Json messages = Json::array();
  if (forecast.messages == 0) return messages;
  workload::Arrivals arrivals;
  std::vector<workload::TaskDraws> tasks;
  for (const Task& task : scenario.tasks) {
    arrivals.add(task);
    tasks.emplace_back(static_cast<TaskId>(tasks.size()), task).reset(run);
  }
  const auto wants_more = [&] { return std::ssize(messages) < forecast.messages; };
  for (arrivals.reset(run); wants_more(); arrivals.advance()) {
    const workload::Batch& batch = arrivals.next();
    workload::TaskDraws& draws = tasks[batch.task];
    for (std::uint32_t index = batch.index; index < batch.index + batch.count && wants_more(); ++index) {
      const std::size_t number = messages.size() + 1;
      const Time countdown = draws.countdown(index);
      messages.push_back({
          {"number", number},
          {"task", draws.settings().name},
          {"queue", scenario.queues[draws.queue(index)].name},
          {"arrival", seconds(batch.due)},
          {"duration", seconds(draws.duration(index))},
          {"commit_at", time_or_null(draws.commit_at(index))},
          {"priority", draws.priority(index) < 0 ? Json() : Json(draws.priority(index))},
          {"countdown", time_or_null(countdown > 0s ? countdown : kNever)},
          {"expires", time_or_null(draws.expires(index))},
          {"chances", chances_of(draws, index, forecast.executions_of(number) + kSpareExecutions)},
      });
    }
  }
  return messages;
}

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
  return {{"number", number},
          {"messages", messages_of(scenario, run, forecast)},
          {"fault_times", fault_times_of(scenario, run, end)},
          {"end", seconds(end)},
          {"busy_until", seconds(forecast.busy_until)},
          {"loops", stop == Stop::Loop},
          {"sticks", stop == Stop::Stuck},
          {"refused", std::move(refused)},
          {"starts", std::move(starts)}};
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
  const auto portable_flags = [](const Value* given) {
    Json words = Json::array();
    for (const celery::Flag& flag :
         given != nullptr ? celery::split_flags(*given) : std::vector<celery::Flag>{}) {
      if (!celery::pasted_flags().is_portable(flag.name)) continue;
      words.push_back(flag.name);
      if (!flag.value.empty()) words.push_back(flag.value);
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
        {"flags", portable_flags(worker.find("flags"))},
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
    Json runs = Json::array();
    Simulation simulation{scenario, interrupt};
    for (std::int64_t number = 1; number <= options.runs; ++number) {
      runs.push_back(plan_run(cell, simulation, number));
      messages += std::ssize(runs.back()["messages"]);
      if (messages > kMostMessagesInPlan) {
        throw InputError(fmt::format("the lab publishes at most {} messages in one go", kMostMessagesInPlan),
                         "pick one --case, or lower --replications");
      }
    }
    plans.push_back({{"name", cell.name},
                     {"toml", to_toml(scenario)},
                     {"settings", as_json(to_resolved_value(scenario))},
                     {"pasted", pasted_in(document.only(index++).tree())},
                     {"workers", std::move(workers)},
                     {"runs", std::move(runs)}});
  }
  return plans.dump();
}

}  // namespace acksim::lab
