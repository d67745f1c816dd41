#include "study/metrics/metric.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <unordered_set>
#include <utility>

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

constexpr std::array<Column, MetricLayout::kPerFleet> kOfFleet{{{"worker_hours", Unit::Amount},
                                                                {"cost", Unit::Amount},
                                                                {"mean_replicas", Unit::Amount},
                                                                {"peak_replicas", Unit::Amount},
                                                                {"utilization", Unit::Share}}};

constexpr std::array<Column, MetricLayout::kPerResource> kOfResource{{{"utilization", Unit::Share},
                                                                      {"peak_in_use", Unit::Amount},
                                                                      {"wait_time", Unit::Seconds},
                                                                      {"peak_waiting", Unit::Amount}}};

constexpr std::array<Column, MetricLayout::kPerGroupUse> kOfGroupUse{
    {{"cpu_cores", Unit::Amount}, {"resource_wait_time", Unit::Seconds}}};

void add_names(std::vector<MetricName>& names, const std::string& prefix, std::span<const Column> columns) {
  for (const Column& column : columns) names.push_back({prefix + std::string{column.name}, column.unit});
}

void add_fleet(std::vector<MetricName>& names, const Scenario& scenario) {
  std::unordered_set<std::string_view> workers;
  for (const WorkerName& worker : scenario.workers) workers.insert(worker.name);
  add_names(names, "", kOfFleet);
  for (const WorkerGroup& group : scenario.groups) {
    add_names(names, "workers." + group.name + ".", kOfFleet);
    if (workers.contains(group.name)) names.back().name.clear();
  }
}

void add_over_time(std::vector<MetricName>& names, const Scenario& scenario, const OverTime& asked) {
  for (const QueueSettings& queue : scenario.queues)
    add_names(names, "queues." + queue.name + ".", std::array{Column{"ready"}, Column{"unacked"}});
  names.push_back({"replicas", Unit::Amount});
  for (const WorkerGroup& group : scenario.groups)
    names.push_back({"workers." + group.name + ".replicas", Unit::Amount});

  const auto figures = std::span{kFigures}.subspan(1, MetricLayout::kPerWorst);
  const auto add_worst = [&](const std::string& prefix) {
    add_names(names, prefix + "worst_latency", figures);
    add_names(names, prefix + "worst_wait", figures);
  };
  add_worst("");
  for (const Task& task : scenario.tasks) add_worst("tasks." + task.name + ".");
  for (const QueueSettings& queue : scenario.queues) add_worst("queues." + queue.name + ".");
  for (const workload::Workflow& workflow : scenario.workflows)
    add_names(names, "workflows." + workflow.name + ".worst_latency", figures);
  for (const OverTime::TimeBeyond& bound : asked.times_beyond) names.push_back({bound.name, Unit::Seconds});
}

}  // namespace

MetricLayout::MetricLayout(const Scenario& scenario) : size_(kPerTask * (1 + scenario.tasks.size())) {
  const auto take = [&](std::size_t values) { return std::exchange(size_, size_ + values); };
  const std::size_t queues = scenario.queues.size();
  const auto has_lock = [](const Task& task) { return task.lock.has_value(); };
  queues_ = take(kPerQueue * queues);
  workers_ = take(kPerWorker * scenario.workers.size());
  workflows_ = take(kPerWorkflow * scenario.workflows.size());
  locks_ = take(static_cast<std::size_t>(std::ranges::count_if(scenario.tasks, has_lock)));
  queue_times_ = take(2 * kPerDistribution * queues);
  fleet_ = take(kPerFleet * (1 + scenario.groups.size()));
  resources_ = take(kPerResource * scenario.resources.size());
  group_uses_ = take(scenario.resources.empty() ? 0 : kPerGroupUse * scenario.groups.size());
  if (!scenario.over_time) return;
  depths_ = take(2 * queues);
  replicas_ = take(1 + scenario.groups.size());
  worst_ = take(kPerWorst * (2 * (1 + scenario.tasks.size() + queues) + scenario.workflows.size()));
  times_beyond_ = take(scenario.over_time->times_beyond.size());
}

bool is_of_stretch(std::string_view name) {
  if (name.find(kTimeAbove) != name.npos || name.find(kTimeBelow) != name.npos) return false;
  const std::string_view key = name.substr(name.rfind('.') + 1);
  if (key == "ready") return !name.starts_with("tasks.");
  return key != "elapsed" && !key.starts_with("total_wait_") && !key.starts_with("worst_");
}

std::vector<MetricName> metric_names(const Scenario& scenario) {
  std::vector<MetricName> names;
  names.reserve(MetricLayout{scenario}.size());
  const auto add = [&](const std::string& prefix, std::span<const Column> columns) {
    add_names(names, prefix, columns);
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
  for (const QueueSettings& queue : scenario.queues) {
    add("queues." + queue.name + ".latency", kFigures);
    add("queues." + queue.name + ".wait", kFigures);
  }
  add_fleet(names, scenario);
  for (const workload::ResourceSettings& resource : scenario.resources)
    add("resources." + resource.name + ".", kOfResource);
  if (!scenario.resources.empty()) {
    for (const WorkerGroup& group : scenario.groups) add("workers." + group.name + ".", kOfGroupUse);
  }
  if (scenario.over_time) add_over_time(names, scenario, *scenario.over_time);
  return names;
}

}  // namespace acksim
