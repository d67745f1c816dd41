#include "study/metrics/metric.hpp"

#include <array>
#include <span>
#include <string_view>

namespace acksim {
namespace {

struct Column {
  std::string_view name;
  Unit unit = Unit::Count;
};

constexpr auto kTotals = std::to_array<Column>({{"published"},
                                                {"succeeded"},
                                                {"unfinished"},
                                                {"dropped"},
                                                {"failed"},
                                                {"lost"},
                                                {"executions"},
                                                {"retries"},
                                                {"redeliveries"},
                                                {"effects"},
                                                {"duplicate_effects"},
                                                {"duplicate_external_effects"},
                                                {"ready"},
                                                {"elapsed", Unit::Seconds},
                                                {"throughput", Unit::PerSecond}});
constexpr std::array kDistributions{"latency", "wait", "failure_latency"};
constexpr auto kFigures = std::to_array<Column>({{"_samples"},
                                                 {"_mean", Unit::Seconds},
                                                 {"_p50", Unit::Seconds},
                                                 {"_p95", Unit::Seconds},
                                                 {"_p99", Unit::Seconds},
                                                 {"_max", Unit::Seconds}});
constexpr auto kTotalWaits =
    std::to_array<Column>({{"total_wait_mean", Unit::Seconds}, {"total_wait_max", Unit::Seconds}});
static_assert(kTotals.size() + kDistributions.size() * kFigures.size() + kTotalWaits.size() + kWaitCauses ==
              MetricLayout::kPerTask);

constexpr std::array<Column, MetricLayout::kPerQueue> kOfQueue{{{"peak_ready"}, {"peak_unacked"}}};
constexpr std::array<Column, MetricLayout::kPerWorker> kOfWorker{
    {{"completed"}, {"busy", Unit::Seconds}, {"utilization", Unit::Share}}};
constexpr auto kOfWorkflow = std::to_array<Column>({{"started"}, {"completed"}, {"broken"}});
static_assert(kOfWorkflow.size() + kFigures.size() == MetricLayout::kPerWorkflow);

}  // namespace

std::vector<MetricName> metric_names(const Scenario& scenario) {
  std::vector<MetricName> names;
  names.reserve(MetricLayout{scenario}.size());
  const auto add = [&](const std::string& prefix, std::span<const Column> columns) {
    for (const Column& column : columns) names.push_back({prefix + std::string{column.name}, column.unit});
  };
  const auto add_messages = [&](const std::string& prefix) {
    add(prefix, kTotals);
    for (const char* distribution : kDistributions) add(prefix + distribution, kFigures);
    add(prefix, kTotalWaits);
    for (const std::string_view cause : kWaitCauseNames)
      add(prefix + "wait_share_", std::array{Column{cause, Unit::Share}});
  };
  add_messages("");
  for (const Task& task : scenario.tasks) add_messages("tasks." + task.name + ".");
  for (const auto& queue : scenario.queues) add("queues." + queue.name + ".", kOfQueue);
  for (const WorkerName& worker : scenario.workers) add("workers." + worker.name + ".", kOfWorker);
  for (const workload::Workflow& workflow : scenario.workflows) {
    add("workflows." + workflow.name + ".", kOfWorkflow);
    add("workflows." + workflow.name + ".latency", kFigures);
  }
  for (const Task& task : scenario.tasks) {
    if (task.lock) names.push_back({"locks." + task.name + ".contended"});
  }
  return names;
}

}  // namespace acksim
