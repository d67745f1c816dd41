#include "validation/import/scenario_maker.hpp"

#include <algorithm>
#include <set>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/catalog/kinds.hpp"
#include "models/formats/path.hpp"
#include "models/formats/syntax.hpp"
#include "models/formats/version_text.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "models/scenario/overrides.hpp"
#include "study/text/words.hpp"
#include "validation/import/load/workload.hpp"
#include "validation/import/questions.hpp"
#include "validation/import/registered_tasks.hpp"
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

/// Plain keys come first, and the system before its load.
std::ptrdiff_t place_in_file(const Value::Entry& entry) {
  constexpr auto kOrder = syntax::words("broker", "timing", "queues", "workers", "beat", "tasks");
  if (!entry.value.is(Value::Kind::Table) && !entry.value.is(Value::Kind::List)) return -1;
  return std::ranges::find(kOrder, entry.key) - kOrder.begin();
}

class ScenarioMaker {
 public:
  ScenarioMaker(SystemFacts facts, const Measurements* trace, const ImportOptions& options)
      : facts_(std::move(facts)), trace_(trace), options_(options), answers_(options.answers) {
    if (answers_.prefetch && answers_.prefetch_multiplier) {
      throw InputError{"--prefetch is for plain consumers, and --prefetch-multiplier for Celery",
                       "give one of them"};
    }
    celery_ =
        !answers_.prefetch && (!facts_.workers.empty() || !facts_.commands.empty() || facts_.application ||
                               answers_.prefetch_multiplier || (trace != nullptr && trace->from_celery));
    if (celery_ && answers_.ack == "auto")
      throw InputError{"a Celery worker has no automatic ack", "give --ack late or --ack early"};
    if (!celery_) facts_.default_queue = "jobs";
    if (trace_ == nullptr && options_.rates)
      throw InputError{"--rates needs measurements", "import a trace too"};
  }

  void make(Imported& imported) {
    workers_ = fleet_of(facts_, trace_, answers_);
    choose_broker();
    take_answered_sizes(options_, workers_);
    ask_about_workers(workers_, trace_, answers_, celery_);
    settle_routes(workers_, trace_, options_, facts_);
    if (trace_ != nullptr) replay_ = replay_of(*trace_, facts_, workers_, celery_, options_);
    if (celery_) registered_ = registered_tasks(facts_, trace_, answers_);
    used_queues_.insert(replay_.queues.begin(), replay_.queues.end());
    for (const auto& [name, task] : registered_.unmeasured) used_queues_.insert(to_text(*task.find("queue")));

    const Value workers = workers_table();
    Value::Table root = trace_ != nullptr ? workload_of(replay_, names_) : Value::Table{};
    if (!facts_.broker.empty()) root.push_back({"broker", table_of(facts_.broker)});
    root.push_back({"queues", queues_table()});
    if (!workers.entries().empty()) root.push_back({"workers", workers});
    Value tree = Value::table(std::move(root));
    if (celery_) tree = with_registered_tasks(tree, registered_, facts_);
    if (facts_.schedulers > 1 || (facts_.schedulers == 1 && has_embedded_beat_))
      celery::put(tree, {"beat", "count"}, facts_.schedulers);
    root = tree.entries();
    std::ranges::stable_sort(root, {}, place_in_file);
    tree = Value::table(std::move(root));
    for (const auto& [written, value] : options_.overrides) {
      const Path path = parse_path(written);
      const bool may_add = path.size() > 2 && is_among(path[2], syntax::words("kind", "queues"));
      if (path[0] == "workers" && !workers_.empty() && !may_add)
        reading::check_name_exists(tree, path, value);
      tree = reading::overridden(tree, path, value);
    }
    for (const std::string& note : replay_.notes) facts_.note(note);
    note_unknown_memory(tree);
    check(tree);

    std::string text;
    for (const std::string& note : facts_.notes) {
      for (const std::string& line : text::lines_of(text::printable("Note: " + note + "."), text::kPageWidth))
        text += "# " + line + "\n";
    }
    text += (text.empty() ? "" : "\n") + to_toml(tree);
    if (boost::locale::conv::utf_to_utf<char>(text) != text)
      throw InputError{"a name in these files is not UTF-8, which a scenario must be", "save them as UTF-8"};
    imported.scenario = std::move(text);
    imported.samples = std::move(replay_.samples);
    imported.notes.insert(imported.notes.end(), facts_.notes.begin(), facts_.notes.end());
  }

 private:
  void choose_broker() {
    const auto brokers = catalog::broker_kinds();
    if (facts_.transports.empty()) {
      const auto sets_it = [](const Parameter& parameter) { return parameter.path.starts_with("broker"); };
      if (celery_ && !facts_.describe_queue && std::ranges::none_of(options_.overrides, sets_it))
        facts_.note(
            "no file names the broker, so it is taken to be RabbitMQ; --set broker.kind=redis says "
            "otherwise");
    } else if (const Value& transport = facts_.transports.rbegin()->second;
               const BrokerKind* kind = reading::broker_at(transport.text() + "://", brokers)) {
      if (kind != brokers.front()) facts_.broker.emplace("kind", kind->key());
      if (kind != brokers.front() && facts_.describe_queue) {
        throw InputError{
            transport.origin(),
            fmt::format("these workers use {}, but a definitions export is RabbitMQ's", kind->name()),
            "leave the export out"};
      }
    } else {
      std::vector<std::string> names;
      for (const BrokerKind* known : brokers) names.emplace_back(known->name());
      throw InputError{transport.origin(),
                       fmt::format("the broker is {}, and only {} are modelled", excerpt(transport.text()),
                                   text::listed(names)),
                       "import the measurements alone"};
    }
    if (celery_) permit_control_queues();
  }

  /// No export tells this, but the workers did run.
  void permit_control_queues() {
    const Value* stated = stated_in(facts_.broker, "version");
    if (stated == nullptr || (facts_.workers.empty() && trace_ == nullptr)) return;
    const std::optional<Version> version = parse_version(stated->text());
    if (!version || rabbitmq::release_for(*version).permits_transient_queues) return;
    facts_.broker.emplace("permit_transient_nonexcl_queues", true);
    facts_.note(
        "this RabbitMQ refuses transient control queues by default, but the workers ran, so it is taken to "
        "permit any that they declare");
  }

  [[nodiscard]] std::vector<std::string> queues_of(const std::string& name, const FleetWorker& worker) const {
    std::vector<std::string> queues = worker.queues;
    if (const auto seen = replay_.queues_of_workers.find(name);
        queues.empty() && seen != replay_.queues_of_workers.end())
      queues = seen->second;
    if (queues.empty()) queues = replay_.queues;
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
    if (answers_.prefetch_multiplier)
      settings.insert_or_assign("worker_prefetch_multiplier",
                                answered(*answers_.prefetch_multiplier, "--prefetch-multiplier"));
    if (!answers_.ack.empty()) settings.insert_or_assign("task_acks_late", answers_.ack == "late");
    annotate_absent_tasks(registered_, settings);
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

  Value::Table keys_of(const std::string& name, const FleetWorker& worker) {
    const std::vector<std::string> queues = queues_of(name, worker);
    used_queues_.insert(queues.begin(), queues.end());
    Keys own = worker.keys;
    if (answers_.concurrency) {
      own.erase("pool_autoscale");
      own.insert_or_assign("concurrency", answered(*answers_.concurrency, "--concurrency"));
    }
    Value::Table keys{{"queues", Value::list({queues.begin(), queues.end()})}};
    if (!celery_) {
      keys.insert(keys.end(), {{"concurrency", own.try_emplace("concurrency", 1).first->second},
                               {"prefetch", answered(answers_.prefetch.value_or(0), "--prefetch")},
                               {"ack", answers_.ack}});
      return keys;
    }
    keys.insert(keys.begin(), {"kind", "celery"});
    if (const Value* flags = stated_in(own, "flags")) {
      has_embedded_beat_ = has_embedded_beat_ || std::ranges::any_of(flags->items(), [](const Value& flag) {
                             return flag.text() == "-B" || flag.text() == "--beat";
                           });
    }
    if (trace_ != nullptr) {
      for (const auto& [key, value] : worker_keys_of(*trace_, replay_, name)) own.emplace(key, value);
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
    for (const auto& [name, worker] : workers_) {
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
                         {"count", answers_.workers ? answered(*answers_.workers, "--workers")
                                                    : Value{team.names.size()}});
      }
      if (has_count && teams.size() > 1) name += '-';
      if (groups.contains(name)) name = first;
      groups.emplace(name, Value::table(team.keys));
      for (std::size_t index = 0; index < team.names.size(); ++index)
        names_[team.names[index]] = has_count ? name + std::to_string(index + 1) : name;
    }
    const bool by_sight =
        std::ranges::any_of(workers_, [](const auto& entry) { return entry.second.queues.empty(); });
    if (by_sight && used_queues_.size() > 1) {
      facts_.note(
          fmt::format("each worker consumes {}; `celery inspect active_queues --json` tells them for certain",
                      trace_ != nullptr ? "the queues that it was seen to serve"
                                        : "every declared queue, as it does without -Q"));
    }
    return table_of(groups);
  }

  /// What the broker makes of a queue: one of its export, or one that Celery would declare there.
  [[nodiscard]] QueueFacts queue_called(const std::string& name) const {
    if (const auto exported = facts_.queues.find(name); exported != facts_.queues.end())
      return exported->second;
    if (!facts_.describe_queue) return {};
    const Keys* settings = facts_.usual_settings();
    const Translated declared =
        translate_celery({{"flags", Value::list({"-Q", name})},
                          {"settings", table_of(settings != nullptr ? *settings : Keys{})}});
    const Value* queue = celery::at(declared.root, {"queues", name});
    return facts_.describe_queue(name, queue != nullptr ? *queue : Value{});
  }

  /// Those that are consumed or published to, and those that their dead letters reach; all, without a trace.
  Value queues_table() {
    std::vector<std::string> open{used_queues_.begin(), used_queues_.end()};
    if (trace_ == nullptr) {
      for (const auto& [name, queue] : facts_.queues) open.push_back(name);
    }
    if (const Value* declared = setting_of(facts_, "task_queues"))
      std::ranges::transform(declared->items(), std::back_inserter(open), declared_name);
    Keys queues;
    while (!open.empty()) {
      const std::string name = std::move(open.back());
      open.pop_back();
      if (queues.contains(name)) continue;
      QueueFacts queue = queue_called(name);
      if (const Value* target = stated_in(queue.arguments, "x-dead-letter-routing-key"))
        open.push_back(to_text(*target));
      if (!queue.arguments.empty()) queue.keys.emplace("arguments", table_of(queue.arguments));
      queues.emplace(name, table_of(queue.keys));
      facts_.notes.insert(facts_.notes.end(), queue.notes.begin(), queue.notes.end());
    }
    return table_of(queues);
  }

  void note_unknown_memory(const Value& tree) {
    const auto is_limited = [&](const auto& entry) {
      return settings_of(entry.second).contains("worker_max_memory_per_child");
    };
    const auto has_memory = [](const Value::Entry& task) { return task.value.find("memory") != nullptr; };
    const Value* tasks = tree.find("tasks");
    if (std::ranges::any_of(workers_, is_limited) && celery::is_table(tasks) &&
        std::ranges::none_of(tasks->entries(), has_memory))
      facts_.note(
          "no file shows the memory that tasks take, which worker_max_memory_per_child acts on; state it as "
          "tasks.NAME.memory");
  }

  /// What the reader will refuse is the user's to decide, so it stays in the file and is pointed out.
  void check(Value tree) {
    const bool has_tasks = tree.find("tasks") != nullptr;
    if (!has_tasks) {
      facts_.note(
          tree.find("workers") == nullptr
              ? "these files describe neither workers nor load: add [workers.NAME] and [tasks.NAME], or "
                "import a trace too"
              : "these files describe no load: add [tasks.NAME] with its arrivals and duration, or "
                "import a trace too");
    }
    // The rest is checked with stand-ins for a load that is missing, or in files that are not written yet.
    const Value queues = *tree.find("queues");
    if ((!has_tasks || !replay_.samples.empty()) && celery::is_table(&queues) && !queues.entries().empty()) {
      for (const char* key : {"tasks", "workflows"}) celery::drop(tree, {key});
      celery::put(tree, {"tasks", "stand-in"},
                  Value::table({{"queue", queues.entries().front().key}, {"count", 1}, {"duration", 1s}}));
    }
    for (const auto& [name, task] : registered_.unmeasured) {
      if (const Value* kept = celery::at(tree, {"tasks", name});
          kept == nullptr || kept->find("duration") != nullptr)
        continue;
      celery::put(tree, {"tasks", name, "duration"}, 1s);
      celery::put(tree, {"tasks", name, "count"}, 1);
    }
    try {
      Document{tree}.check();
    } catch (const InputError& first) {
      std::vector<InputError> errors = first.others();
      errors.insert(errors.begin(), first);
      for (const InputError& error : errors) {
        if (error.file().starts_with("--")) throw InputError{error};
        facts_.note(
            fmt::format("the scenario needs an edit before it runs: {} ({})", error.cause(), error.fix()));
      }
    }
  }

  SystemFacts facts_;
  const Measurements* trace_;
  const ImportOptions& options_;
  const Answers& answers_;
  bool celery_ = false;
  bool has_embedded_beat_ = false;
  Replay replay_;
  RegisteredTasks registered_;
  Fleet workers_;
  WorkerNames names_;
  std::set<std::string> used_queues_;
};

}  // namespace

void make_scenario(SystemFacts facts, const Measurements* trace, const ImportOptions& options,
                   Imported& imported) {
  ScenarioMaker{std::move(facts), trace, options}.make(imported);
}

}  // namespace acksim::validation
