#include "validation/import/scenario/questions.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/path.hpp"
#include "study/text/words.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

void refuse_open_flags(const Fleet& fleet, const Answers& answers) {
  for (const auto& [name, worker] : fleet) {
    for (const auto& [key, error] : worker.open) {
      const bool is_size = key == "concurrency" || key == "pool_autoscale";
      const bool is_multiplier = key == "worker_prefetch_multiplier";
      if ((is_size && answers.concurrency) || (is_multiplier && answers.prefetch_multiplier)) continue;
      throw InputError{{error.file(), error.line()},
                       error.cause(),
                       error.fix() + (is_size         ? ", or give --concurrency N"
                                      : is_multiplier ? ", or give --prefetch-multiplier N"
                                                      : "")};
    }
  }
}

bool lacks_concurrency(const FleetWorker& worker) {
  const Value* pool = stated_in(worker.keys, "pool");
  return !worker.keys.contains("concurrency") && !worker.keys.contains("pool_autoscale") &&
         !worker.keys.contains("client") && (pool == nullptr || *pool != Value{"solo"});
}

/// The tasks that the scenario will have, and whose queue the trace does not show.
std::set<std::string> tasks_to_route(const Measurements* trace, const Answers& answers,
                                     const SystemFacts& facts) {
  std::set<std::string> tasks =
      trace == nullptr || !answers.duration.empty() ? known_tasks(facts) : std::set<std::string>{};
  if (trace == nullptr) return tasks;
  std::vector<bool> is_shown(trace->tasks.size());
  std::size_t unshown = is_shown.size();
  for (const Attempt& row : trace->runs.front().attempts) {
    if (row.task == kNone || row.queue == kNone || is_shown[row.task]) continue;
    is_shown[row.task] = true;
    if (--unshown == 0) break;
  }
  for (std::size_t task = 0; task < is_shown.size(); ++task) {
    if (is_shown[task]) {
      tasks.erase(trace->tasks[task]);
    } else {
      tasks.insert(trace->tasks[task]);
    }
  }
  return tasks;
}

/// The queues that every worker is known to consume, if none consumes another.
std::vector<std::string> queues_of_all(const Fleet& fleet) {
  if (fleet.empty()) return {};
  const std::vector<std::string>& first = fleet.begin()->second.queues;
  return std::ranges::all_of(fleet, [&](const auto& entry) { return entry.second.queues == first; })
             ? first
             : std::vector<std::string>{};
}

}  // namespace

void take_answered_sizes(const ImportOptions& options, Fleet& fleet) {
  for (const auto& [written, value] : options.overrides) {
    const Path path = parse_path(written);
    if (path.size() != 3 || path[0] != "workers" || path[2] != "concurrency") continue;
    for (auto& [name, worker] : fleet) {
      const bool is_meant =
          path[1] == name.substr(0, name.find('@')) || (path[1] == "w" && fleet.size() == 1);
      if (!is_meant || !lacks_concurrency(worker)) continue;
      worker.keys.emplace("concurrency", value);
      worker.open.erase("concurrency");
    }
  }
}

void ask_about_workers(const Fleet& fleet, const Measurements* trace, const Answers& answers, bool celery) {
  refuse_open_flags(fleet, answers);
  const auto any = [&](auto test) {
    return std::ranges::any_of(fleet, [&](const auto& entry) { return test(entry.second); });
  };
  std::vector<std::string> missing;
  std::vector<std::string> options;
  std::vector<std::string> exports;
  const auto ask = [&](std::string what, std::string option) {
    missing.push_back(std::move(what));
    options.push_back(std::move(option));
  };
  if (fleet.contains("") && !answers.workers) ask("how many workers there are", "--workers N");
  if (!answers.concurrency && any(lacks_concurrency)) {
    const std::int64_t seen = trace != nullptr ? most_at_once(trace->runs.front().attempts) : 1;
    ask(seen > 1 && trace->coverage.worker ? fmt::format("their concurrency (one ran {} jobs at once)", seen)
                                           : "the workers' concurrency",
        "--concurrency N");
    if (celery) exports.emplace_back("`celery inspect stats`");
  }
  const auto lacks_settings = [&](const FleetWorker& worker) {
    return celery ? !worker.settings : !knows_when_it_acks(worker);
  };
  const auto lacks_prefetch = [&](const FleetWorker& worker) {
    return celery ? !worker.settings && !worker.overridden.contains("worker_prefetch_multiplier")
                  : !worker.keys.contains("prefetch") && !worker.keys.contains("client");
  };
  if (!answers.prefetch && !answers.prefetch_multiplier && any(lacks_prefetch))
    ask("the prefetch",
        celery ? "--prefetch-multiplier N" : "--prefetch N (for Celery, --prefetch-multiplier N)");
  if (answers.ack.empty() && any(lacks_settings)) ask("the ack policy", "--ack late or early");
  if (celery && any(lacks_settings)) exports.emplace_back("`celery inspect conf`");
  if (missing.empty()) return;
  throw InputError{
      "a scenario needs what these files do not say: " + text::listed(missing),
      fmt::format("add {}{}", text::listed(options),
                  !exports.empty() ? "; or import the output of " + text::listed(exports) + " too"
                  : !celery && answers.client.empty() ? "; or name the consumers' library with --client NAME"
                                                      : "")};
}

void settle_default_queue(const Fleet& fleet, const Measurements* trace, const ImportOptions& options,
                          SystemFacts& facts) {
  std::set<std::string> consumed;
  for (const auto& [name, worker] : fleet) consumed.insert(worker.queues.begin(), worker.queues.end());
  facts.default_queue = consumed.empty() ? "jobs" : *consumed.begin();
  const auto names_queue = [](const Parameter& parameter) { return parameter.path.ends_with(".queue"); };
  if (consumed.size() < 2 || trace == nullptr || trace->coverage.queue || trace->is_dashboard()) return;
  if (std::ranges::count_if(options.overrides, names_queue) <
      std::max<std::ptrdiff_t>(1, std::ssize(trace->tasks))) {
    throw InputError{"the consumers have several queues, and the trace does not show where its messages went",
                     "give it a `queue` column, or add --set tasks.NAME.queue=QUEUE for each task"};
  }
}

void settle_routes(const Fleet& fleet, const Measurements* trace, const ImportOptions& options,
                   SystemFacts& facts) {
  const std::vector<std::string> shared = queues_of_all(fleet);
  const Value* stated = setting_of(facts, "task_default_queue");
  std::string stand_in = stated != nullptr ? to_text(*stated) : facts.default_queue;
  if (!shared.empty() && std::ranges::count(shared, stand_in) == 0) stand_in = shared.front();

  std::vector<std::string> by_router;
  std::vector<std::string> assumed;
  std::vector<std::string> asked;
  for (const std::string& task : tasks_to_route(trace, options.answers, facts)) {
    const auto answer = std::ranges::find_if(options.overrides, [&](const Parameter& parameter) {
      const Path path = parse_path(parameter.path);
      return fmt::format("{}", fmt::join(path, ".")) == fmt::format("tasks.{}.queue", task) &&
             parameter.value.is(Value::Kind::Text);
    });
    const bool ran_on_shared =
        !shared.empty() && trace != nullptr && std::ranges::count(trace->tasks, task) > 0;
    const std::optional<std::string> route = route_of_task(facts, task);
    // If it ran although nobody consumes that queue, its callers name another.
    const bool is_overruled = route && ran_on_shared && std::ranges::count(shared, *route) == 0;
    if (answer != options.overrides.end()) {
      facts.answered_queues[task] = answer->value.text();
    } else if (route && !is_overruled) {
      continue;
    } else if (const auto captured = facts.tasks.find(task);
               !is_overruled && captured != facts.tasks.end() && !captured->second.queue.empty()) {
      facts.answered_queues[task] = captured->second.queue;
      by_router.push_back(task);
    } else if (ran_on_shared) {
      // It ran, so it is on one of these, and the same workers serve it on any.
      facts.answered_queues[task] = stand_in;
      if (shared.size() > 1 || is_overruled) assumed.push_back(task);
    } else {
      asked.push_back(task);
    }
  }
  const auto answer_for = [](const std::string& task) {
    return "--set " + text::shell_word(spell_path(Path{"tasks", task, "queue"}) + "=QUEUE");
  };
  if (!asked.empty()) {
    throw InputError{
        fmt::format(
            "these files do not show the queue of {}: code decides it, or `celery inspect` hides the route",
            some_names(asked)),
        fmt::format("add {}{}; or import what `acksim-lab capture` collects", answer_for(asked.front()),
                    asked.size() > 1 ? " and so on" : "")};
  }
  if (!by_router.empty() && setting_of(facts, "task_routes") != nullptr) {
    facts.note(
        fmt::format("the queue of {} is the one that the application's router gives a call without arguments",
                    some_names(by_router)));
  }
  if (!assumed.empty()) {
    facts.note(fmt::format(
        "no file shows the queue of {}: the caller, a router or a route that Celery hides decides it. Every "
        "worker consumes the same queues, so {} stands in. If they go to different ones, say which with {}",
        some_names(assumed), excerpt(stand_in), answer_for(assumed.front())));
  }
}

}  // namespace acksim::validation
