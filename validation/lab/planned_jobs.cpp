#include "validation/lab/planned_jobs.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/workload/arrivals.hpp"
#include "models/workload/lineage.hpp"
#include "validation/lab/plan.hpp"

namespace acksim::lab {
namespace {

using Json = nlohmann::ordered_json;
using workload::JobName;

// A real run may take other turns than the predicted one, so this many more are drawn.
constexpr std::uint32_t kSpareExecutions = 32;
constexpr std::uint32_t kSpareGenerations = 8;

Json time_or_null(Time time) { return time < kNever ? Json(seconds(time)) : Json(); }

std::string text_of(std::uint64_t path) { return fmt::format("{:x}", path); }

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

class Planner {
 public:
  Planner(const Scenario& scenario, const Random& run, const PredictedJobs& predicted)
      : scenario_(scenario), run_(run), predicted_(predicted), lineage_(scenario) {
    for (const Task& task : scenario.tasks)
      tasks_.emplace_back(static_cast<TaskId>(tasks_.size()), task).reset(run);
  }

  Json plan() && {
    for_each_arrival(scenario_.tasks, run_, workload::Lineage::root_job,
                     [&](const JobName& name, Time due) { messages_.push_back(job({name}, due)); });
    for_each_arrival(
        scenario_.workflows, workload::workflow_arrivals(run_),
        [&](WorkflowId id, std::uint32_t index) { return lineage_.root_run(id, index); },
        [&](const JobName& name, Time due) { add_run({name}, due); });
    for (; !open_.empty(); open_.pop_front()) {
      const Planned next = open_.front();
      next.name.task == kNone ? add_run(next, kNever) : jobs_.push_back(job(next, kNever));
      if (std::ssize(jobs_) + std::ssize(open_) > kMostMessagesInRun) {
        throw InputError(fmt::format("its tasks could publish more than the lab's limit of {} messages a run",
                                     kMostMessagesInRun),
                         "lower the counts, or end it sooner with `until`");
      }
    }
    return {{"messages", std::move(messages_)},
            {"jobs", std::move(jobs_)},
            {"workflows", std::move(workflows_)},
            {"numbers", std::move(numbers_)},
            {"most_predicted", predicted_.executions.size()}};
  }

 private:
  struct Planned {
    JobName name;
    std::uint32_t past_prediction = 0;  // In generations.
    WorkflowId error_links = kNone;     // The workflow whose own apply to it.
    QueueId queue = kNone;              // If not its task's.
    Json poll;
  };

  /// As far as the prediction has them.
  void for_each_arrival(const auto& schedules, const Random& draws, auto name_of, auto visit) {
    if (schedules.empty()) return;
    workload::Arrivals arrivals;
    for (const auto& schedule : schedules) {
      if (schedule.arrivals.front().is_live) {
        throw InputError("the lab publishes a schedule itself, and so has no --beat and no second scheduler",
                         "leave one scheduler, apart from the workers");
      }
      arrivals.add(schedule);
    }
    for (arrivals.reset(draws); arrivals.next().due < kNever; arrivals.advance()) {
      const workload::Batch& batch = arrivals.next();
      for (std::uint32_t index = batch.index; index < batch.index + batch.count; ++index) {
        const JobName name = name_of(batch.task, index);
        if (!predicted_.messages.contains(name.path)) return;
        visit(name, batch.due);
      }
    }
  }

  Json add_children(const Planned& parent, const std::vector<JobName>& names) {
    Json paths = Json::array();
    for (const JobName& name : names) {
      const std::uint32_t past = predicted_.messages.contains(name.path) ? 0 : parent.past_prediction + 1;
      if (past > kSpareGenerations) continue;
      open_.push_back({name, past});
      paths.push_back(text_of(name.path));
    }
    return paths;
  }

  void add_run(const Planned& run, Time due) {
    const workload::Workflow& workflow = scenario_.workflows[run.name.workflow];
    Json steps = Json::array();
    for (std::uint32_t step = 0; step < workflow.steps.size(); ++step) {
      Json paths = Json::array();
      for (std::uint32_t index = 0; index < workflow.steps[step].size(); ++index) {
        Planned member{lineage_.member_of(run.name, step, index), run.past_prediction,
                       workflow.is_header(step) ? kNone : run.name.workflow};
        const JobName poll =
            step > 0 && workflow.is_header(step - 1) ? lineage_.poll_of(run.name, step - 1) : JobName{};
        if (poll.task != kNone) {
          open_.push_back(
              {poll, run.past_prediction, kNone, tasks_[member.name.task].queue(member.name.index)});
          member.poll = text_of(poll.path);
        }
        paths.push_back(text_of(member.name.path));
        open_.push_back(std::move(member));
      }
      steps.push_back({{"jobs", std::move(paths)}, {"is_group", workflow.steps[step].is_group}});
    }
    workflows_[text_of(run.name.path)] = {{"arrival", time_or_null(due)}, {"steps", std::move(steps)}};
  }

  Json job(const Planned& planned, Time due) {
    const JobName& name = planned.name;
    workload::TaskDraws& draws = tasks_[name.task];
    const auto found = predicted_.messages.find(name.path);
    const std::vector<std::uint32_t> numbers =
        found != predicted_.messages.end() ? found->second : std::vector<std::uint32_t>{};
    std::uint32_t executions = 0;
    for (const std::uint32_t number : numbers)
      executions = std::max(executions, predicted_.executions[number - 1]);
    if (due == kNever) numbers_[text_of(name.path)] = numbers;
    const Time countdown = draws.countdown(name.index);
    Json job{
        {"number", due < kNever ? numbers.front() : 0},
        {"job", text_of(name.path)},
        {"task", draws.settings().name},
        {"queue", scenario_.queues[planned.queue != kNone ? planned.queue : draws.queue(name.index)].name},
        {"arrival", due < kNever ? seconds(due) : 0},
        {"duration", seconds(draws.duration(name.index))},
        {"commit_at", time_or_null(draws.commit_at(name.index))},
        {"priority", draws.priority(name.index) < 0 ? Json() : Json(draws.priority(name.index))},
        {"countdown", time_or_null(countdown > 0s ? countdown : kNever)},
        {"expires", time_or_null(draws.expires(name.index))},
        {"chances", chances_of(draws, name.index, executions + kSpareExecutions)}};
    if (due == kNever || draws.settings().has_ties()) add_ties(planned, job);
    return job;
  }

  void add_ties(const Planned& planned, Json& job) {
    const JobName& name = planned.name;
    const Task& task = scenario_.tasks[name.task];
    for (std::size_t call = 0; call < task.publishes.size(); ++call) {
      job["calls"].push_back({{"at", time_or_null(task.publishes[call].at.value_or(kNever))},
                              {"jobs", add_children(planned, lineage_.called_by(name, call, run_))}});
    }
    job["link"] = add_children(planned, lineage_.linked_to(name));
    job["link_error"] = add_children(planned, lineage_.error_linked_to(name, planned.error_links));
    job["poll"] = planned.poll;
    if (task.key) job["key"] = text_of(workload::Lineage::key_of(*task.key, name, run_));
    if (task.lock) job["lock_key"] = text_of(lineage_.lock_key_of(name, run_));
  }

  const Scenario& scenario_;
  const Random& run_;
  const PredictedJobs& predicted_;
  workload::Lineage lineage_;
  std::vector<workload::TaskDraws> tasks_;
  std::deque<Planned> open_;
  Json messages_ = Json::array();
  Json jobs_ = Json::array();
  std::map<std::string, Json> workflows_;
  std::map<std::string, std::vector<std::uint32_t>> numbers_;
};

}  // namespace

void PredictedJobs::note(const Fact& fact) {
  if (fact.kind == FactKind::Published) {
    messages[fact.job].push_back(fact.message);
    executions.resize(std::max<std::size_t>(executions.size(), fact.message));
  }
  if (fact.kind == FactKind::WorkflowStarted) messages.try_emplace(fact.job);
  if (fact.kind == FactKind::Started) executions[fact.message - 1] = fact.execution;
}

nlohmann::ordered_json planned_jobs(const Scenario& scenario, const Random& run,
                                    const PredictedJobs& predicted) {
  return Planner{scenario, run, predicted}.plan();
}

}  // namespace acksim::lab
