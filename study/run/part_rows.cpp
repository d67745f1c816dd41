#include <cmath>

#include <fmt/format.h>

#include "study/metrics/routes.hpp"
#include "study/run/row_builder.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

constexpr std::size_t kMostSubjects = 20;
constexpr std::size_t kMostWorkers = 16;

/// The names in a list of the scenario, over all cells, in order of appearance and up to a number.
template <class Item>
std::vector<std::string> subjects_of(std::span<const CellResult> cells, std::vector<Item> Scenario::* list,
                                     std::size_t most) {
  std::vector<std::string> names;
  for (const CellResult& cell : cells) {
    for (const Item& item : cell.cell.scenario.*list) {
      if (names.size() == most) return names;
      if (std::ranges::find(names, item.name) == names.end()) names.push_back(item.name);
    }
  }
  return names;
}

class PartRows : RowBuilder {
 public:
  explicit PartRows(const RowBuilder& builder) : RowBuilder(builder) {}

  void add_all() {
    add_tasks();
    add_locks();
    add_parts(Section::Workflows, &Scenario::workflows, "workflows",
              {"started", "completed", "broken", "latency_mean", "latency_p50", "latency_p95"});
    add_queues();
    add_workers();
    add_fleet();
    add_parts(Section::Resources, &Scenario::resources, "resources",
              {"utilization", "peak_in_use", "wait_time", "peak_waiting"});
    add_group_uses();
  }

 private:
  void add_part(SummarySection section, std::string_view prefix, const std::string& subject,
                const std::string& key) {
    const std::string name = fmt::format("{}.{}.{}", prefix, subject, key);
    add_metric({section, subject, spaced(key), name}, named(name));
  }

  /// Says so where there are more than a table can hold.
  template <class Item>
  void add_parts(SummarySection section, std::vector<Item> Scenario::* list, std::string_view prefix,
                 const std::vector<std::string>& keys) {
    const std::vector<std::string> subjects = subjects_of(cells_, list, kMostSubjects + 1);
    for (std::size_t i = 0; i < std::min(subjects.size(), kMostSubjects); ++i) {
      for (const std::string& key : keys) add_part(section, prefix, subjects[i], key);
    }
    if (subjects.size() > kMostSubjects) {
      add({section, "(more in JSON and CSV)"}, [](const CellResult& /*cell*/) { return ""; });
    }
  }

  void add_tasks() {
    if (!any([](const CellResult& cell) { return cell.cell.scenario.tasks.size() > 1; })) return;
    std::vector<std::string> keys{"succeeded"};
    for (const Metric metric :
         {Metric::Unfinished, Metric::Dropped, Metric::Failed, Metric::Lost, Metric::DuplicateEffects}) {
      if (occurs(metric)) keys.push_back(key_of(metric));
    }
    keys.insert(keys.end(), {"latency_mean", "latency_p50", "latency_p95", "wait_p95"});
    if (has_stretches()) keys.emplace_back("worst_latency_p95");
    add_parts(Section::Tasks, &Scenario::tasks, "tasks", keys);
  }

  void add_locks() {
    for (const std::string& task : subjects_of(cells_, &Scenario::tasks, kMostSubjects)) {
      const std::string name = fmt::format("locks.{}.contended", task);
      if (any([&](const CellResult& cell) { return cell.metrics->find(name).has_value(); }))
        add_metric({Section::Locks, task, "found held", name}, named(name));
    }
  }

  void add_queues() {
    std::vector<std::string> keys{"peak_ready", "peak_unacked"};
    // Otherwise they would repeat the totals, or the tasks.
    const auto mixes = [](const CellResult& cell) {
      const Scenario& scenario = cell.cell.scenario;
      const auto subjects = Routes{scenario}.subjects();
      return std::ranges::any_of(
          std::span{subjects}.last(scenario.queues.size()),
          [](const Routes::Subject& queue) { return !queue.routes.empty() && !queue.same_as; });
    };
    if (any(mixes)) keys.insert(keys.end(), {"latency_mean", "latency_p95"});
    if (any(mixes) && has_stretches()) keys.emplace_back("worst_latency_p95");
    add_parts(Section::Queues, &Scenario::queues, "queues", keys);
  }

  void add_fleet() {
    if (!any([](const CellResult& cell) { return has_cost(cell.cell.scenario); })) return;
    std::vector<std::pair<std::string, FleetMetric>> figures{{"mean_replicas", FleetMetric::MeanReplicas},
                                                             {"peak_replicas", FleetMetric::PeakReplicas},
                                                             {"utilization", FleetMetric::Utilization},
                                                             {"worker_hours", FleetMetric::WorkerHours}};
    if (is_priced()) figures.emplace_back("cost", FleetMetric::Cost);
    std::vector<std::string> groups = subjects_of(cells_, &Scenario::groups, kMostSubjects);
    if (groups.size() > 1) groups.emplace_back();
    for (const std::string& group : groups) {
      for (const auto& figure : figures) {
        const auto locate = [&](const CellResult& cell) -> std::optional<std::size_t> {
          const Scenario& scenario = cell.cell.scenario;
          const auto found = std::ranges::find(scenario.groups, group, &WorkerGroup::name);
          if (found == scenario.groups.end() && !group.empty()) return std::nullopt;
          const auto index = static_cast<std::uint32_t>(found - scenario.groups.begin());
          return MetricLayout{scenario}.of(group.empty() ? kNone : index, figure.second);
        };
        const std::string name =
            group.empty() ? figure.first : fmt::format("workers.{}.{}", group, figure.first);
        add_metric({Section::Fleet, group.empty() ? "all" : group, spaced(figure.first), name}, locate);
      }
    }
  }

  void add_group_uses() {
    const auto has_resource = [&](bool is_cpu) {
      return any([&](const CellResult& cell) {
        return std::ranges::any_of(cell.cell.scenario.resources,
                                   [&](const workload::ResourceSettings& resource) {
                                     return (resource.kind == workload::ResourceKind::Cpu) == is_cpu;
                                   });
      });
    };
    std::vector<std::string> keys;
    if (has_resource(true)) keys.emplace_back("cpu_cores");
    if (has_resource(false)) keys.emplace_back("resource_wait_time");
    if (!keys.empty()) add_parts(Section::GroupUses, &Scenario::groups, "workers", keys);
  }

  void add_workers() {
    std::vector<std::string> workers;
    for (const CellResult& cell : cells_) {
      const std::vector<WorkerName>& all = cell.cell.scenario.workers;
      for (WorkerId id = 0; id < all.size() && workers.size() <= kMostWorkers; ++id) {
        if (!cell.is_unused_spare(id) && std::ranges::count(workers, all[id].name) == 0)
          workers.push_back(all[id].name);
      }
    }
    if (workers.size() <= kMostWorkers) {
      for (const std::string& worker : workers) {
        for (const char* key : {"completed", "busy", "utilization"})
          add_part(Section::Workers, "workers", worker, key);
      }
      return;
    }
    for (const std::string& group : subjects_of(cells_, &Scenario::groups, kMostSubjects)) {
      add_spread(group, "completed", WorkerMetric::Completed, Unit::Count);
      add_spread(group, "busy", WorkerMetric::Busy, Unit::Seconds);
      add_spread(group, "utilization", WorkerMetric::Utilization, Unit::Share);
    }
  }

  /// From the least to the most of a group's workers.
  void add_spread(const std::string& group, const std::string& label, WorkerMetric metric, Unit unit) {
    add({Section::Workers, "each of " + group, label}, [&](const CellResult& cell) -> std::string {
      const Scenario& scenario = cell.cell.scenario;
      const MetricLayout layout{scenario};
      double least = kNoSample;
      double most = kNoSample;
      for (WorkerId worker = 0; worker < scenario.workers.size(); ++worker) {
        if (scenario.groups[scenario.workers[worker].group].name != group || cell.is_unused_spare(worker))
          continue;
        least = std::fmin(least, cell.estimates[layout.of(worker, metric)].mean);
        most = std::fmax(most, cell.estimates[layout.of(worker, metric)].mean);
      }
      const std::string from = text::quantity(least, unit);
      const std::string to = text::quantity(most, unit);
      return from == to ? from : from + " to " + to;
    });
  }
};

}  // namespace

void add_part_rows(const RowBuilder& builder) { PartRows{builder}.add_all(); }

}  // namespace acksim
