#include "study/report/grid.hpp"

#include <algorithm>
#include <set>

#include "study/metrics/notable.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kMostGridCells = 2'500;
constexpr std::size_t kMostGridValues = 50'000;

Grid::Better better_of(std::string_view name) {
  const std::string_view key = name.substr(name.rfind('.') + 1);
  const auto is_any = [&](std::initializer_list<std::string_view> patterns) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches(pattern, key); });
  };
  if (is_any({"throughput", "succeeded"})) return Grid::Better::Higher;
  if (is_any({"*_samples", "wait_share_*", "*_time_below_*"})) return Grid::Better::Neither;
  return is_any({"*latency_*", "*wait_*", "elapsed", "lost", "failed", "dropped", "unfinished", "duplicate_*",
                 "retries", "redeliveries", "broken", "peak_ready", "cost", "worker_hours"})
             ? Grid::Better::Lower
             : Grid::Better::Neither;
}

/// Those that the user named, the main ones, and the rest, with those of single workers last.
std::vector<Grid::Quantity> grid_metrics(const MetricSet& metrics) {
  std::vector<Grid::Quantity> chosen;
  std::set<std::string_view> known{""};
  const auto add = [&](const MetricName& metric) {
    if (known.insert(metric.name).second) chosen.push_back({metric, better_of(metric.name)});
  };
  const auto is_named = [](const MetricName& metric) { return !metric.name.empty(); };
  if (std::ssize(metrics.shown) < std::ranges::count_if(metrics.names, is_named)) {
    for (const std::size_t shown : metrics.shown) add(metrics.names[shown]);
  }
  for (const std::string_view pattern :
       {"latency_p95", "latency_p50", "latency_p99", "latency_mean", "wait_p95", "throughput", "elapsed",
        "lost", "failed", "dropped", "unfinished", "duplicate_effects", "retries", "redeliveries", "cost",
        "tasks.*.latency_p95", "queues.*.peak_ready"}) {
    for (const MetricName& metric : metrics.names) {
      if (matches(pattern, metric.name)) add(metric);
    }
  }
  for (const MetricName& metric : metrics.names) {
    if (!metric.name.starts_with("workers.")) add(metric);
  }
  std::ranges::for_each(metrics.names, add);
  return chosen;
}

std::optional<double> seconds_in(const Value& value) {
  try {
    const Time time = value.is(Value::Kind::Text) ? parse_time(value.text()) : kNever;
    return time == kNever ? std::nullopt : std::optional{seconds(time)};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// One of numbers if the values are all plain numbers, or all times.
Grid::Axis axis_of(std::string name, const Value::List& values) {
  const bool plain = std::ranges::all_of(values, &Value::is_number);
  Grid::Axis axis{std::move(name), plain ? Unit::Count : Unit::Seconds};
  for (const Value& value : values) {
    axis.values.push_back(to_text(value));
    if (const auto number = plain ? value.number() : seconds_in(value)) axis.numbers.push_back(*number);
  }
  if (axis.numbers.size() < values.size()) axis.numbers.clear();
  return axis;
}

}  // namespace

Trouble trouble_of(const CellResult& result) {
  const Endings& endings = result.endings;
  if (endings.looping > 0) return Trouble::Loops;
  if (endings.stop() > Stop::Loop) return Trouble::CutShort;
  if (endings.stop() == Stop::Stuck || endings.left_without_workers > 0) return Trouble::Stuck;
  if (endings.is_unsteady()) return Trouble::Overloaded;
  return leaves_work_undone(endings.notable.result) ? Trouble::Unfinished : Trouble::None;
}

GridMaker::GridMaker(const Document& document) {
  std::vector<Axis> axes = document.axes();
  if (const std::vector<std::string> cases = document.case_names(); cases.size() > 1) {
    axes.insert(axes.begin(), {"case", {cases.begin(), cases.end()}});
  }
  for (const Axis& axis : axes) dimensions_.push_back({axis.values.size()});
  const auto kept = [](const Dimension& dimension) {
    return (dimension.size + dimension.stride - 1) / dimension.stride;
  };
  for (;;) {
    std::size_t cells = 1;
    for (const Dimension& dimension : dimensions_) cells *= kept(dimension);
    most_metrics_ = kMostGridValues / cells;
    if (cells <= kMostGridCells) break;
    ++std::ranges::max_element(dimensions_, {}, kept)->stride;
  }
  for (std::size_t index = 0; index < axes.size(); ++index) {
    Value::List values;
    for (std::size_t at = 0; at < dimensions_[index].size; at += dimensions_[index].stride) {
      values.push_back(axes[index].values[at]);
    }
    grid_.axes.push_back(axis_of(axes[index].path, values));
  }
}

void GridMaker::add(const CellResult& result) {
  Grid::Cell cell{.at = std::vector<std::size_t>(dimensions_.size()),
                  .trouble = trouble_of(result),
                  .loses = result[Metric::Lost].mean > 0};
  std::size_t rest = result.index;
  for (std::size_t axis = dimensions_.size(); axis-- > 0;) {
    const auto [size, stride] = dimensions_[axis];
    if (rest % size % stride != 0) return;
    cell.at[axis] = rest % size / stride;
    rest /= size;
  }
  if (grid_.cells.empty()) {
    grid_.metrics = grid_metrics(*result.metrics);
    lacks_metrics_ = grid_.metrics.size() > most_metrics_;
    if (lacks_metrics_) grid_.metrics.resize(most_metrics_);
  }
  for (const Grid::Quantity& quantity : grid_.metrics) {
    const std::optional<std::size_t> index = result.metrics->find(quantity.metric.name);
    cell.values.push_back(index ? result.estimates[*index] : Estimate{});
  }
  grid_.cells.push_back(std::move(cell));
}

bool GridMaker::is_thinned() const {
  return std::ranges::any_of(dimensions_, [](const Dimension& dimension) { return dimension.stride > 1; });
}

Grid GridMaker::grid() const {
  Grid grid = grid_;
  for (auto metric = std::ssize(grid.metrics); metric-- > 1;) {
    const auto shows = [&](const Grid::Cell& cell) { return cell.values[metric].mean > 0; };
    if (std::ranges::any_of(grid.cells, shows)) continue;
    grid.metrics.erase(grid.metrics.begin() + metric);
    for (Grid::Cell& cell : grid.cells) cell.values.erase(cell.values.begin() + metric);
  }
  return grid;
}

}  // namespace acksim::report
