#include "validation/import/load/replay.hpp"

#include <set>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/import/load/dashboard_load.hpp"
#include "validation/import/load/families.hpp"
#include "validation/import/load/lists.hpp"
#include "validation/import/load/message_options.hpp"
#include "validation/import/load/mishaps.hpp"
#include "validation/import/load/trace_arrivals.hpp"
#include "validation/import/load/work.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostWithoutFiles = 300'000;  // What a scenario file has room for.

/// Of the workers, if all have the same pool.
PoolFacts pool_of(const TracedRun& traced, const SystemFacts& facts, const Fleet& fleet) {
  const auto kind_of = [](const FleetWorker& worker) {
    const Value* pool = stated_in(worker.keys, "pool");
    return pool != nullptr ? to_text(*pool) : "";
  };
  const auto whole = [](const Value* value) {
    return value != nullptr && value->is(Value::Kind::Integer) ? value->integer() : 0;
  };
  PoolFacts pool;
  for (const std::string& task : traced.task_names()) {
    pool.is_throttled.push_back(stated_in(options_of_task(facts, task), "rate_limit") != nullptr ||
                                setting_of(facts, "task_default_rate_limit") != nullptr);
  }
  if (fleet.empty()) return pool;
  const FleetWorker& first = fleet.begin()->second;
  const auto is_alike = [&](const auto& entry) { return kind_of(entry.second) == kind_of(first); };
  if (!std::ranges::all_of(fleet, is_alike)) return pool;
  const auto setting = [&](const char* key) {
    const Value* flag = stated_in(first.overridden, key);
    return whole(flag != nullptr ? flag : setting_of(facts, key));
  };
  pool.kind = kind_of(first);
  pool.has_several_slots = whole(stated_in(first.keys, "concurrency")) > 1;
  pool.grows = first.keys.contains("pool_autoscale");
  pool.memory_per_child = setting("worker_max_memory_per_child");
  pool.tasks_per_child = setting("worker_max_tasks_per_child");
  return pool;
}

/// Null unless one scheduler runs apart from the workers. No event tells when any other started.
const Value* replayed_schedule(const SystemFacts& facts, const Fleet& fleet) {
  return facts.schedulers > 1 || has_embedded_beat(fleet) ? nullptr : setting_of(facts, "beat_schedule");
}

/// Where the model takes a call's entries in order by itself.
bool are_in_order(const TracedCall& call) {
  const std::int64_t most = std::ranges::max(call.counts);
  for (std::size_t index = 0; index < call.counts.size(); ++index) {
    if (call.counts[index] > 0 && call.entries[index] != most * static_cast<std::int64_t>(index))
      return false;
  }
  return true;
}

class ReplayMaker {
 public:
  ReplayMaker(const Measurements& trace, const TracedRun& traced, const SystemFacts& facts,
              const Fleet& fleet, bool celery, const ImportOptions& options)
      : trace_(trace),
        traced_(traced),
        facts_(facts),
        celery_(celery),
        by_rates_(options.rates),
        kinds_(sort_into_families(traced, celery, options.rates)),
        pool_(pool_of(traced, facts, fleet)),
        work_(traced, trace, pool_),
        message_options_(traced, facts, celery),
        lists_(options.sample_stem, options.rates),
        arrivals_(trace, traced, replayed_schedule(facts, fleet), celery, options.rates),
        names_(traced.task_names()) {
    name_workflows();
  }

  Replay make() {
    std::vector<std::vector<StatedCountdown>> countdowns(traced_.task_names().size());
    for (const StatedCountdown& stated : traced_.run().countdowns)
      countdowns[traced_.task(stated.message)].push_back(stated);
    // Where tasks or schedulers publish tasks, the scenario's numbers depend on the run.
    if (!by_rates_ && setting_of(facts_, "beat_schedule") == nullptr &&
        std::ranges::all_of(kinds_, [](const Publishable& kind) { return kind.places == 0; })) {
      numbers_.resize(traced_.bound());
      for (std::uint32_t place = 0; place < traced_.order().size(); ++place)
        numbers_[traced_.order()[place]] = place + 1;
    }

    // The task without a name comes last, since it borrows the queues of the others.
    std::map<std::pair<bool, std::string>, TaskId> in_order;
    for (TaskId task = 0; task < traced_.task_names().size(); ++task) {
      const MessageNumbers& messages = kinds_[task].entries;
      if (!messages.empty()) in_order[{traced_.is_unnamed(messages.front()), names_[task]}] = task;
    }
    Keys tasks;
    for (const auto& [place, task] : in_order) tasks.emplace(names_[task], task_keys(task, countdowns[task]));
    replay_.root.emplace("tasks", table_of(tasks));
    Keys workflows;
    for (std::size_t kind = traced_.task_names().size(); kind < kinds_.size(); ++kind)
      workflows.emplace(names_[kind], workflow_keys(kind));
    if (!workflows.empty()) replay_.root.emplace("workflows", table_of(workflows));

    arrivals_.add_shared(replay_.root);
    // A Celery worker has races that cost seconds, so the mean of many runs is nearer than the usual one.
    work_.add_shared(replay_.root, celery_ && replay_.root.contains("replications"));
    replay_.restarts = find_restarts(traced_, trace_.workers, celery_ && pool_.kind.empty());
    replay_.samples = lists_.release();
    list_queues();
    add_notes();
    return std::move(replay_);
  }

 private:
  /// After their first and last tasks, without the modules: "fetch_to_publish".
  void name_workflows() {
    const auto short_name = [&](const FlowStep& step) {
      const std::string& name = traced_.task_names()[step.tasks.front()];
      return name.substr(name.rfind('.') + 1, 100);
    };
    std::map<std::string, int> uses;
    for (const Publishable& workflow : std::span{kinds_}.subspan(names_.size())) {
      const std::string name =
          short_name(workflow.steps.front()) + "_to_" + short_name(workflow.steps.back());
      names_.push_back(++uses[name] == 1 ? name : fmt::format("{}-{}", name, uses[name]));
    }
  }

  /// Empty if nothing tells.
  std::string_view queue_of(std::uint32_t number, const std::string& routed) const {
    const Attempt& first = traced_.rows(number).front();
    if (first.queue != kNone) return trace_.queues[first.queue];
    if (!traced_.is_unnamed(number)) return routed;
    const auto own = served_.lower_bound({first.worker, ""});
    return own != served_.end() && own->first == first.worker ? own->second : routed;
  }

  void add_queue(TaskId task, Value::Table& keys) {
    const std::string& routed = routed_ = queue_of_task(facts_, names_[task]);
    const MessageNumbers& messages = kinds_[task].entries;
    std::set<std::pair<WorkerId, QueueId>> seen;
    std::vector<QueueId> last_queues(trace_.workers.size() + 1, kNone - 1);
    std::set<std::string_view> queues;
    for (const std::uint32_t number : messages) {
      const QueueId queue = traced_.rows(number).front().queue;
      for (const Attempt& row : traced_.rows(number)) {
        if (std::exchange(last_queues[row.worker + 1], queue) == queue ||
            !seen.emplace(row.worker, queue).second)
          continue;
        if (const std::string_view name = queue_of(number, routed); !name.empty())
          served_.emplace(row.worker, *queues.insert(name).first);
      }
    }
    if (queues.size() == 1) keys.push_back({"queue", *queues.begin()});
    if (queues.size() <= 1) return;
    std::vector<std::string_view> listed;
    for (std::size_t index = 0; index < messages.size(); index += lists_.stride_for(messages.size())) {
      const std::string_view name = queue_of(messages[index], routed);
      listed.push_back(name.empty() ? *queues.begin() : name);
    }
    keys.push_back({"queue", lists_.list("queue", std::move(listed))});
  }

  Value call_keys(const Publishable& task, std::size_t kind, const TracedCall& call) {
    Value::Table keys{{kinds_[kind].steps.empty() ? "task" : "workflow", names_[kind]}};
    std::vector<std::int64_t> counts;
    for (std::size_t index = 0; index < call.counts.size(); index += lists_.stride_for(task.entries.size())) {
      // What failed, or never ran, tells nothing of what a success publishes.
      if (!by_rates_ || call.counts[index] > 0 ||
          traced_.rows(task.entries[index]).back().fate == Fate::Succeeded)
        counts.push_back(call.counts[index]);
    }
    if (counts.empty()) counts = call.counts;
    keys.push_back({"count", lists_.repeating(fmt::format("count {}", kind + 1), std::move(counts))});
    if (call.at) keys.push_back({"at", *call.at});
    if (!by_rates_ && !(is_published_once(kind) && are_in_order(call)))
      keys.push_back({"entry", lists_.list(fmt::format("entry {}", kind + 1), call.entries)});
    return Value::table(std::move(keys));
  }

  [[nodiscard]] bool is_published_once(std::size_t kind) const {
    return kinds_[kind].places == 1 && kinds_[kind].own == 0;
  }

  /// Its messages that ran. Behind a long backlog, those may all be older than the recording.
  [[nodiscard]] MessageNumbers samples_of(TaskId task) const {
    MessageNumbers samples;
    for (const MessageNumbers* messages : {&kinds_[task].entries, &traced_.set_aside()}) {
      std::ranges::copy_if(*messages, std::back_inserter(samples), [&](std::uint32_t number) {
        return traced_.task(number) == task && traced_.rows(number).front().outcome != Outcome::Pending;
      });
    }
    return samples;
  }

  Value task_keys(TaskId id, std::span<const StatedCountdown> countdowns) {
    const Publishable& task = kinds_[id];
    Value::Table keys;
    add_queue(id, keys);
    if (task.own > 0) {
      std::vector<Time> arrivals;
      arrivals.reserve(task.own);
      for (const std::uint32_t number : std::span{task.entries}.first(task.own))
        arrivals.push_back(arrivals_.time_of(number));
      keys.push_back({"arrivals", arrivals_.keys_of(names_[id], std::move(arrivals), lists_)});
      if (!by_rates_ && keys.back().value.find("schedule") != nullptr) keys.push_back({"count", task.own});
    }
    const MessageNumbers samples = by_rates_ ? samples_of(id) : MessageNumbers{};
    const MessageNumbers& messages = samples.empty() ? task.entries : samples;
    const Mishaps mishaps{traced_, messages, countdowns, {options_of_task(facts_, names_[id]), celery_}};
    keys.push_back(
        {"duration", lists_.times("duration", work_.durations(id, messages, mishaps.retry_lengths()))});
    message_options_.add_keys(task.entries, lists_, keys);
    work_.add_needs(id, keys);

    if (celery_ && mishaps.most_retries() > 0)
      keys.push_back(
          {"options", Value::table({{"max_retries", std::max<std::int64_t>(3, mishaps.most_retries())}})});
    Value::List failures = by_rates_ ? mishaps.by_chance() : mishaps.replayed(numbers_);
    if (!failures.empty()) keys.push_back({"failures", Value::list(std::move(failures))});
    Value::List calls;
    for (const auto& [kind, call] : task.calls) calls.push_back(call_keys(task, kind, call));
    if (!calls.empty()) keys.push_back({"publishes", Value::list(std::move(calls))});
    Value::List error_links;
    for (const TaskId linked : task.error_links) error_links.emplace_back(names_[linked]);
    if (!error_links.empty()) keys.push_back({"link_error", Value::list(std::move(error_links))});
    lists_.close_files();
    return Value::table(std::move(keys));
  }

  Value workflow_keys(std::size_t kind) {
    const Publishable& workflow = kinds_[kind];
    Value::List steps;
    bool is_in_order = true;
    for (const FlowStep& step : workflow.steps) {
      Value::List tasks;
      for (const TaskId task : step.tasks) {
        tasks.emplace_back(names_[task]);
        is_in_order = is_in_order && is_published_once(task);
      }
      const Value named = tasks.size() == 1 ? tasks.front() : Value::list(tasks);
      steps.push_back(step.is_group ? Value::table({{"group", named}, {"count", step.count}}) : named);
    }
    Value::Table keys{{"steps", Value::list(std::move(steps))}};
    if (!by_rates_ && !is_in_order)
      keys.push_back(
          {"entries", Value::list({workflow.first_entries.begin(), workflow.first_entries.end()})});
    if (workflow.own > 0) {
      std::vector<Time> starts = workflow.starts;
      for (Time& start : starts) start -= traced_.zero();
      // They must ascend, and stay in the order of their entries.
      for (std::size_t index = 1; index < starts.size(); ++index)
        starts[index] = std::max(starts[index], starts[index - 1]);
      keys.push_back({"arrivals", arrivals_.keys_of(names_[kind], std::move(starts), lists_)});
    }
    lists_.close_files();
    return Value::table(std::move(keys));
  }

  void list_queues() {
    std::set<std::string_view> queues;
    for (const auto& [worker, queue] : served_) {
      queues.insert(queue);
      if (worker != kNone) replay_.queues_of_workers[trace_.workers[worker]].push_back(queue);
    }
    replay_.queues.assign(queues.begin(), queues.end());
  }

  void add_notes() {
    std::vector<std::string>& notes = replay_.notes;
    if (trace_.runs.size() > 1)
      notes.push_back(fmt::format("the scenario replays the first of the {} runs", trace_.runs.size()));
    if (!trace_.coverage.published) {
      notes.emplace_back(
          "the trace has no publish times, so each message arrives when a worker first had it, and any "
          "backlog in the broker is missing; record events with task_send_sent_event for true arrivals");
    }
    if (const auto unnamed =
            std::ranges::count_if(traced_.order(), [&](auto number) { return traced_.is_unnamed(number); });
        unnamed > 0) {
      notes.push_back(fmt::format(
          "no event names the task of {} that workers already held; the task `unnamed` stands in, on a queue "
          "of the worker that ran each",
          text::counted(unnamed, "message")));
    }
    work_.add_notes(notes);
    message_options_.add_notes(notes);
    const MeasuredRun& run = traced_.run();
    if (const auto older = std::ranges::count_if(
            run.traces, [](const MessageTrace& trace) { return trace.carried_over != kNever; });
        older > 0) {
      notes.push_back(fmt::format("{} published before the recording began, and so {}",
                                  text::counted(older, "message was", "messages were"),
                                  by_rates_ ? "left out of the rates" : "in line when the replay begins"));
    }
    if (const auto killed = std::ranges::count(run.attempts, Outcome::Killed, &Attempt::outcome);
        killed > 0 && run.traces.empty()) {
      notes.push_back(
          fmt::format("{} killed in the trace, which does not say how; the replay has no faults "
                      "until you add them",
                      text::counted(killed, "execution was", "executions were")));
    }
  }

  const Measurements& trace_;
  const TracedRun& traced_;
  const SystemFacts& facts_;
  bool celery_;
  bool by_rates_;
  std::vector<Publishable> kinds_;
  PoolFacts pool_;
  TracedWork work_;
  MessageOptions message_options_;
  Lists lists_;
  TraceArrivals arrivals_;
  std::vector<std::string> names_;  // Of `kinds_`.
  MessageNumbers numbers_;          // In the scenario, by those in the trace. Empty if they are not fixed.
  std::set<std::pair<WorkerId, std::string>> served_;
  std::string routed_;  // Of the task at hand, whose lists may refer to it.
  Replay replay_;
};

}  // namespace

Replay replay_of(const Measurements& trace, const SystemFacts& facts, const Fleet& fleet, bool celery,
                 const ImportOptions& options) {
  if (trace.is_dashboard()) return load_of_dashboards(trace, facts, celery);
  const TracedRun traced{trace, options.rates};
  if (traced.order().empty())
    throw InputError{{trace.files.front().string()},
                     "it holds no message with a time, so there is nothing to replay",
                     "record a longer stretch"};
  if (!options.rates && options.sample_stem.empty() && traced.order().size() > kMostWithoutFiles) {
    throw InputError{{trace.files.front().string()},
                     "it has too many messages for one scenario file",
                     "add --rates; or --output FILE.toml --samples NAME, which puts the lists in NAME-1.csv "
                     "and so on"};
  }
  return ReplayMaker{trace, traced, facts, fleet, celery, options}.make();
}

}  // namespace acksim::validation
