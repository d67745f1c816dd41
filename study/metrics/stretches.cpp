#include "study/metrics/stretches.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "study/metrics/wait_accounts.hpp"

namespace acksim {

Stretches::Stretches(const Scenario& scenario, const OverTime& asked, const Routes& routes)
    : scenario_(scenario),
      asked_(asked),
      layout_(scenario),
      width_(layout_.size_of_stretch()),
      first_workflow_(kKinds * routes.size()),
      waited_(1 + scenario.tasks.size()),
      running_(scenario.workers.size()) {
  constexpr std::size_t kFigures = MetricLayout::kPerDistribution;
  std::size_t worst = layout_.first_of_worst();
  const auto next_worst = [&] { return std::exchange(worst, worst + MetricLayout::kPerWorst); };
  for (const Routes::Subject& subject : routes.subjects()) {
    const bool is_queue = subject.place >= layout_.times_of_queue(0);
    for (std::size_t kind = 0; kind < (is_queue ? 2 : kKinds); ++kind) {
      Distribution& distribution = distributions_.emplace_back(Distribution{subject.place + kind * kFigures});
      for (const std::uint32_t route : subject.routes) distribution.lists.push_back(kKinds * route + kind);
      if (subject.same_as) distribution.same_as = *subject.same_as + kind * kFigures;
      if (static_cast<Kind>(kind) != Kind::FailureLatency) distribution.worst = next_worst();
    }
  }

  const auto count = [&](std::size_t first, std::size_t last) {
    for (std::size_t place = first; place < last; ++place) counters_.push_back(place);
  };
  for (std::size_t block = 0; block < waited_.size() * MetricLayout::kPerTask;
       block += MetricLayout::kPerTask) {
    count(block, block + MetricLayout::of(Metric::Ready));
    count(block + MetricLayout::of(Metric::TotalWaitMean), block + MetricLayout::kPerTask);
  }
  for (WorkerId id = 0; id < running_.size(); ++id)
    counters_.push_back(layout_.of(id, WorkerMetric::Completed));
  for (WorkflowId id = 0; id < scenario.workflows.size(); ++id) {
    const std::size_t latency = layout_.of(id, WorkflowMetric::LatencySamples);
    count(layout_.of(id, WorkflowMetric::Started), latency);
    distributions_.push_back({.place = latency, .lists = {first_workflow_ + id}, .worst = next_worst()});
  }
  count(layout_.first_of_locks(), layout_.times_of_queue(0));
}

void Stretches::reset() {
  began_ = {};
  count_ = 0;
  rows_.clear();
  counted_.assign(counters_.size(), 0);
  std::ranges::fill(running_, Level{});
  begin_stretch();
}

void Stretches::begin_stretch() {
  if (samples_.size() == count_) samples_.emplace_back(first_workflow_ + scenario_.workflows.size());
  for (std::vector<Time>& list : samples_[count_]) list.clear();
  std::ranges::fill(waited_, 0);
}

void Stretches::require_room(Time end) const {
  const auto stretches = static_cast<std::uint64_t>(std::max(end, Time{}) / asked_.window);
  if (stretches <= kMostValues / width_) return;
  throw InputError{fmt::format("a window of {} cuts this run into {} stretches or more, and with {} metrics "
                               "it may have {}",
                               spell_time(asked_.window), stretches, width_, kMostValues / width_),
                   "use a longer window, or an earlier until"};
}

double* Stretches::open_row() {
  rows_.resize(rows_.size() + width_, kNoSample);
  return &rows_[count_ * width_];
}

void Stretches::close_row(Time end) {
  double* const row = &rows_[count_ * width_];
  for (std::size_t index = 0; index < counters_.size(); ++index) {
    double& value = row[counters_[index]];
    value -= std::exchange(counted_[index], value);
  }
  for (WorkerId id = 0; id < running_.size(); ++id)
    row[layout_.of(id, WorkerMetric::Busy)] = running_[id].take_stretch(end).area;
  write_rates(end - began_, row);
  began_ = end;
  ++count_;
  begin_stretch();
}

/// The causes of waiting come as nanoseconds, and `TotalWaitMean` as those after first starts.
void Stretches::write_rates(Time length, double* row) {
  waited_.front() = std::accumulate(waited_.begin() + 1, waited_.end(), 0.0);
  for (const double waited : waited_) {
    const auto value = [&](Metric metric) -> double& { return row[MetricLayout::of(metric)]; };
    if (length > 0s) value(Metric::Throughput) = value(Metric::Succeeded) / seconds(length);
    ByCause<double> spent;
    std::copy_n(&value(Metric::FirstWaitShare), kWaitCauses, spent.values.begin());
    const double total = waited + value(Metric::TotalWaitMean);
    std::fill(&value(Metric::TotalWaitMean), row + MetricLayout::kPerTask, kNoSample);
    write_wait_shares(spent, total, row);
    row += MetricLayout::kPerTask;
  }
}

void Stretches::write_distributions(const Lists& lists, double* row) {
  for (const Distribution& distribution : distributions_) {
    if (distribution.same_as) {
      std::copy_n(row + *distribution.same_as, MetricLayout::kPerDistribution, row + distribution.place);
      continue;
    }
    scratch_.clear();
    for (const std::size_t list : distribution.lists) {
      for (const Time time : lists[list]) scratch_.add(time);
    }
    write_summary(Samples::summarize(std::array<const Samples*, 1>{&scratch_}), row + distribution.place);
  }
}

void Stretches::finish(RunResult& result) {
  double* const values = result.values.data();
  double* const beyond = values + layout_.first_of_times_beyond();
  std::fill(values + layout_.first_of_worst(), beyond, kNoSample);
  std::fill_n(beyond, asked_.times_beyond.size(), 0.0);
  for (std::size_t stretch = 0; stretch < count_; ++stretch) {
    double* const row = &rows_[stretch * width_];
    write_distributions(samples_[stretch], row);
    for (const Distribution& distribution : distributions_) {
      for (std::size_t figure = 0; distribution.worst && figure < MetricLayout::kPerWorst; ++figure) {
        double& worst = values[*distribution.worst + figure];
        worst = std::fmax(worst, row[distribution.place + 1 + figure]);
      }
    }
    const Time from = static_cast<Time::rep>(stretch) * asked_.window;
    const Time counted = std::min(from + asked_.window, began_) - std::max(from, scenario_.warmup);
    for (std::size_t index = 0; index < asked_.times_beyond.size() && counted > 0s; ++index) {
      const OverTime::TimeBeyond& bound = asked_.times_beyond[index];
      const double value = bound.metric < width_ ? row[bound.metric] : kNoSample;
      if (bound.is_above ? value > bound.limit : value < bound.limit) beyond[index] += seconds(counted);
    }
  }
  result.series.swap(rows_);
}

}  // namespace acksim
