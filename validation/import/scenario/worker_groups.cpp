#include "validation/import/scenario/worker_groups.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

/// Workers that are alike.
struct Team {
  Value::Table keys;
  std::vector<std::string> names;
};

/// A value that the reader refuses is then blamed on the option that gave it.
Value answered(std::int64_t answer, const char* option) { return {answer, Value::Place::of(option)}; }

class GroupMaker {
 public:
  GroupMaker(const WorkerSources& sources, SystemFacts& facts) : in_(sources), facts_(facts) {}

  WorkerGroups make() {
    made_.queues.insert(in_.replay.queues.begin(), in_.replay.queues.end());
    for (const auto& [name, task] : in_.registered.unmeasured)
      made_.queues.insert(to_text(*task.find("queue")));
    made_.table = workers_table();
    return std::move(made_);
  }

 private:
  [[nodiscard]] std::vector<std::string> queues_of(const std::string& name, const FleetWorker& worker) const {
    std::vector<std::string> queues = worker.queues;
    if (const auto seen = in_.replay.queues_of_workers.find(name);
        queues.empty() && seen != in_.replay.queues_of_workers.end())
      queues = seen->second;
    if (queues.empty()) queues = in_.replay.queues;
    if (const Value* declared = setting_of(facts_, "task_queues"); queues.empty() && declared != nullptr)
      std::ranges::transform(declared->items(), std::back_inserter(queues), declared_name);
    if (const Value* usual = setting_of(facts_, "task_default_queue"); queues.empty())
      queues = {usual != nullptr ? to_text(*usual) : queue_of_task(facts_, "")};
    std::ranges::sort(queues);
    return queues;
  }

  [[nodiscard]] Keys settings_of(const FleetWorker& worker) const {
    Keys settings = worker.overridden;
    if (worker.settings) settings.insert(worker.settings->begin(), worker.settings->end());
    if (in_.answers.prefetch_multiplier)
      settings.insert_or_assign("worker_prefetch_multiplier",
                                answered(*in_.answers.prefetch_multiplier, "--prefetch-multiplier"));
    if (!in_.answers.ack.empty()) settings.insert_or_assign("task_acks_late", in_.answers.ack == "late");
    annotate_absent_tasks(in_.registered, settings);
    // The export has told where dead letters go.
    if (const Value* declared = stated_in(settings, "task_queues");
        declared != nullptr && facts_.describe_queue) {
      Value::List queues = declared->items();
      for (Value& queue : queues) {
        for (const char* key : {"x-dead-letter-exchange", "x-dead-letter-routing-key"})
          celery::drop(queue, {"queue_arguments", key});
      }
      settings.insert_or_assign("task_queues", Value::list(std::move(queues)));
    }
    return settings;
  }

  void add_plain_keys(const FleetWorker& worker, Keys own, Value::Table& keys) {
    if (in_.answers.prefetch) own.insert_or_assign("prefetch", answered(*in_.answers.prefetch, "--prefetch"));
    if (!in_.answers.ack.empty() && (worker.acks_by_hand || !own.contains("ack")))
      own.insert_or_assign("ack", in_.answers.ack);
    if (const auto client = own.extract("client")) {
      keys.insert(keys.begin(), {"client", client.mapped()});
      facts_.note(
          fmt::format("what no file shows of the consumers, such as their retries, is the default of {}; "
                      "state what your code changes",
                      excerpt(to_text(client.mapped()))));
    } else if (!worker.product.empty()) {
      facts_.note(
          fmt::format("consumers that call themselves {} are taken to be bare ones, which ack after an "
                      "exception and never retry; --client NAME says otherwise",
                      excerpt(worker.product)));
    }
    for (const auto& [key, value] : own) keys.push_back({key, value});
  }

  Value::Table keys_of(const std::string& name, const FleetWorker& worker) {
    const std::vector<std::string> queues = queues_of(name, worker);
    made_.queues.insert(queues.begin(), queues.end());
    Keys own = worker.keys;
    if (in_.answers.concurrency) {
      own.erase("pool_autoscale");
      own.insert_or_assign("concurrency", answered(*in_.answers.concurrency, "--concurrency"));
    }
    Value::Table keys{{"queues", Value::list({queues.begin(), queues.end()})}};
    if (!in_.celery) {
      add_plain_keys(worker, std::move(own), keys);
      return keys;
    }
    keys.insert(keys.begin(), {"kind", "celery"});
    if (in_.trace != nullptr) {
      for (const auto& [key, value] : worker_keys_of(*in_.trace, in_.replay, name)) own.emplace(key, value);
    }
    const Keys settings = settings_of(worker);
    if (!facts_.celery_version.empty()) own.emplace("version", facts_.celery_version);
    if (settings.contains("task_acks_on_failure") || settings.contains("task_acks_on_timeout"))
      own.emplace("version", "5.7");  // The first release that has them.
    for (const auto& [key, value] : own) keys.push_back({key, value});
    if (!settings.empty()) keys.push_back({"settings", table_of(settings)});
    return keys;
  }

  Value workers_table() {
    std::map<std::string, Team> teams;
    for (const auto& [name, worker] : in_.fleet) {
      Value::Table keys = keys_of(name, worker);
      Team& team = teams[to_text(Value::table(keys))];
      team.keys = std::move(keys);
      team.names.push_back(name);
    }
    Keys groups;
    for (auto& [likeness, team] : teams) {
      // Several groups take the names of their first workers, without the host where that tells them apart.
      const std::string& first = team.names.front();
      std::string name = teams.size() == 1 ? "w" : first.substr(0, first.find('@'));
      if (name.empty() || name == "celery") name = first.substr(first.find('@') + 1);
      const bool has_count = team.names.size() > 1 || teams.size() == 1;
      if (has_count) {
        team.keys.insert(team.keys.begin(),
                         {"count", in_.answers.workers ? answered(*in_.answers.workers, "--workers")
                                                       : Value{team.names.size()}});
      }
      if (has_count && teams.size() > 1) name += '-';
      if (groups.contains(name)) name = first;
      groups.emplace(name, Value::table(team.keys));
      for (std::size_t index = 0; index < team.names.size(); ++index)
        made_.names[team.names[index]] = has_count ? name + std::to_string(index + 1) : name;
    }
    const bool by_sight =
        std::ranges::any_of(in_.fleet, [](const auto& entry) { return entry.second.queues.empty(); });
    if (by_sight && made_.queues.size() > 1) {
      facts_.note(
          fmt::format("each worker consumes {}; `celery inspect active_queues --json` tells them for certain",
                      in_.trace != nullptr ? "the queues that it was seen to serve"
                                           : "every declared queue, as it does without -Q"));
    }
    return table_of(groups);
  }

  const WorkerSources& in_;
  SystemFacts& facts_;
  WorkerGroups made_;
};

}  // namespace

WorkerGroups worker_groups(const WorkerSources& sources, SystemFacts& facts) {
  return GroupMaker{sources, facts}.make();
}

}  // namespace acksim::validation
