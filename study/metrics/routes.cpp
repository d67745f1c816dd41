#include "study/metrics/routes.hpp"

#include <algorithm>

namespace acksim {

Routes::Routes(const Scenario& scenario) : scenario_(scenario) {
  first_.reserve(scenario.tasks.size() + 1);
  first_.push_back(0);
  for (const Task& task : scenario.tasks) {
    const auto own = queues_.insert(queues_.end(), task.queue.begin(), task.queue.end());
    std::sort(own, queues_.end());
    queues_.erase(std::unique(own, queues_.end()), queues_.end());
    // A table of measurements need not say where a task goes.
    if (task.queue.empty()) queues_.push_back(kNone);
    first_.push_back(static_cast<std::uint32_t>(queues_.size()));
  }
}

std::uint32_t Routes::of(TaskId task, std::uint32_t index) const {
  if (first_[task + 1] - first_[task] == 1) return first_[task];
  const std::vector<QueueId>& listed = scenario_.tasks[task].queue;
  const auto found = std::lower_bound(queues_.begin() + first_[task], queues_.begin() + first_[task + 1],
                                      listed[index % listed.size()]);
  return static_cast<std::uint32_t>(found - queues_.begin());
}

std::vector<Routes::Subject> Routes::subjects() const {
  const MetricLayout layout{scenario_};
  const std::size_t first_queue = 1 + scenario_.tasks.size();
  std::vector<Subject> subjects(first_queue + scenario_.queues.size());
  subjects.front().place = MetricLayout::of(Metric::LatencySamples);
  for (TaskId task = 0; task < scenario_.tasks.size(); ++task) {
    subjects[1 + task].place = MetricLayout::of(task, Metric::LatencySamples);
    for (std::uint32_t route = first_[task]; route < first_[task + 1]; ++route) {
      subjects.front().routes.push_back(route);
      subjects[1 + task].routes.push_back(route);
      // The task that polls for chords goes wherever their bodies go, and is no work of that queue.
      if (queues_[route] != kNone && !scenario_.tasks[task].polls_chords)
        subjects[first_queue + queues_[route]].routes.push_back(route);
    }
  }
  for (QueueId queue = 0; queue < scenario_.queues.size(); ++queue)
    subjects[first_queue + queue].place = layout.times_of_queue(queue);

  for (Subject& subject : std::span{subjects}.subspan(1)) {
    if (subject.routes.empty()) continue;
    const auto after_its_task = std::ranges::upper_bound(first_, subject.routes.front()) - first_.begin();
    for (const Subject* other : {subjects.data() + after_its_task, subjects.data()}) {
      if (other != &subject && other->routes == subject.routes) subject.same_as = other->place;
    }
  }
  return subjects;
}

}  // namespace acksim
