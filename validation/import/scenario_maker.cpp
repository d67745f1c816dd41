#include "validation/import/scenario_maker.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/formats/path.hpp"
#include "models/formats/syntax.hpp"
#include "models/formats/version_text.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/text/words.hpp"
#include "validation/import/workload.hpp"

namespace acksim::validation {
namespace {

/// Workers that are alike.
struct Team {
  Value::Table keys;
  std::vector<std::string> names;
};

/// A value that the reader refuses is then blamed on the option, if that gave it.
Value answered(std::optional<std::int64_t> answer, const char* option, std::int64_t otherwise) {
  return answer ? Value{*answer, Value::Place::of(option)} : Value{otherwise};
}

/// Plain keys come first, and the system before its load.
std::ptrdiff_t place_in_file(const Value::Entry& entry) {
  constexpr auto kOrder = syntax::words("broker", "timing", "queues", "workers", "tasks");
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
    celery_ = !answers_.prefetch && (!facts_.workers.empty() || answers_.prefetch_multiplier ||
                                     (trace != nullptr && trace->from_celery));
    if (celery_ && answers_.ack == "auto")
      throw InputError{"a Celery worker has no automatic ack", "give --ack late or --ack early"};
    if (!celery_ && facts_.default_queue == "celery") facts_.default_queue = "jobs";
  }

  void make(Imported& imported) {
    if (trace_ != nullptr) replay_ = replay_of(*trace_, facts_, celery_, options_);
    if (trace_ == nullptr && options_.rates)
      throw InputError{"--rates needs measurements", "import a trace too"};
    list_workers();
    ask_for_what_is_missing();
    const Value workers = workers_table();

    if (celery_) permit_control_queues();
    Value::Table root = trace_ != nullptr ? workload_of(replay_, names_) : Value::Table{};
    if (!facts_.broker.empty()) root.push_back({"broker", table_of(facts_.broker)});
    root.push_back({"queues", queues_table()});
    if (!workers.entries().empty()) root.push_back({"workers", workers});
    std::ranges::stable_sort(root, {}, place_in_file);

    Value tree = Value::table(std::move(root));
    for (const Parameter& parameter : options_.overrides)
      tree = with_value(tree, parse_path(parameter.path), parameter.value);
    notes_.insert(notes_.end(), facts_.notes.begin(), facts_.notes.end());
    notes_.insert(notes_.end(), replay_.notes.begin(), replay_.notes.end());
    check(tree);

    std::string text;
    for (const std::string& note : notes_) {
      for (const std::string& line : text::lines_of(text::printable("Note: " + note + "."), text::kPageWidth))
        text += "# " + line + "\n";
    }
    text += (text.empty() ? "" : "\n") + to_toml(tree);
    if (boost::locale::conv::utf_to_utf<char>(text) != text)
      throw InputError{"a name in these files is not UTF-8, which a scenario must be", "save them as UTF-8"};
    imported.scenario = std::move(text);
    imported.samples = std::move(replay_.samples);
    imported.notes.insert(imported.notes.end(), notes_.begin(), notes_.end());
  }

 private:
  /// Those of the trace, or else those that replied. What one reply says goes for any that did not.
  void list_workers() {
    std::optional<Keys> common;
    std::set<std::tuple<std::optional<std::int64_t>, std::string, std::string>> sizes;
    for (const auto& [name, worker] : facts_.workers) {
      if (!common) common = worker.settings;
      sizes.emplace(worker.concurrency, worker.pool,
                    to_text(table_of(worker.pool_autoscale.value_or(Keys{}))));
    }
    WorkerFacts usual = sizes.size() == 1 ? facts_.workers.begin()->second : WorkerFacts{};
    usual.settings = common;
    usual.queues.clear();
    if (trace_ != nullptr && !trace_->workers.empty()) {
      for (const std::string& name : trace_->workers)
        workers_[name] = facts_.workers.contains(name) ? facts_.workers[name] : usual;
    } else {
      workers_ = facts_.workers;
    }
    if (answers_.workers) {
      workers_ = {{"", usual}};
    } else if (workers_.empty() && (trace_ != nullptr || answers_.concurrency || answers_.prefetch ||
                                    answers_.prefetch_multiplier)) {
      questions_.emplace_back("--workers N");
      workers_ = {{"", usual}};
    }
    for (auto& [name, worker] : workers_) {
      if (answers_.concurrency) worker.concurrency = answers_.concurrency;
      if (!worker.settings) worker.settings = common;
    }
  }

  void ask_for_what_is_missing() {
    const auto any_lacks = [&](auto member) {
      return std::ranges::any_of(workers_, [&](const auto& entry) { return !(entry.second.*member); });
    };
    std::vector<std::string> missing;
    std::string elsewhere;
    if (!questions_.empty()) missing.emplace_back("how many workers there are");
    if (any_lacks(&WorkerFacts::concurrency)) {
      const std::int64_t seen = trace_ != nullptr ? most_at_once(trace_->runs.front().attempts) : 1;
      missing.push_back(seen > 1 && trace_->coverage.worker
                            ? fmt::format("their concurrency (one ran {} jobs at once)", seen)
                            : "the workers' concurrency");
      questions_.emplace_back("--concurrency N");
      if (celery_) elsewhere = "`celery inspect stats`";
    }
    if (!celery_ ? !workers_.empty() : any_lacks(&WorkerFacts::settings)) {
      if (!answers_.prefetch && !answers_.prefetch_multiplier) {
        missing.emplace_back("the prefetch");
        questions_.emplace_back(celery_ ? "--prefetch-multiplier N"
                                        : "--prefetch N (for Celery, --prefetch-multiplier N)");
      }
      if (answers_.ack.empty()) {
        missing.emplace_back("the ack policy");
        questions_.emplace_back("--ack late or early");
      }
      if (celery_) elsewhere += std::string{elsewhere.empty() ? "" : " and "} + "`celery inspect conf`";
    }
    if (missing.empty()) return;
    throw InputError{"a scenario needs what these files do not say: " + text::listed(missing),
                     fmt::format("add {}{}", text::listed(questions_),
                                 elsewhere.empty() ? "" : "; or import the output of " + elsewhere + " too")};
  }

  [[nodiscard]] std::vector<std::string> queues_of(const std::string& name, const WorkerFacts& worker) const {
    std::vector<std::string> queues = worker.queues;
    if (const auto seen = replay_.queues_of_workers.find(name);
        queues.empty() && seen != replay_.queues_of_workers.end())
      queues = seen->second;
    if (queues.empty()) queues = trace_ != nullptr ? replay_.queues : facts_.declared_queues;
    if (queues.empty()) queues = {queue_of_task(facts_, "")};
    std::ranges::sort(queues);
    return queues;
  }

  Value::Table keys_of(const std::string& name, const WorkerFacts& worker) {
    const std::vector<std::string> queues = queues_of(name, worker);
    used_queues_.insert(queues.begin(), queues.end());
    Value::Table keys{
        {"queues", Value::list({queues.begin(), queues.end()})},
        {"concurrency", answered(answers_.concurrency, "--concurrency", worker.concurrency.value_or(1))}};
    if (!celery_) {
      keys.insert(keys.end(),
                  {{"prefetch", answered(answers_.prefetch, "--prefetch", 0)}, {"ack", answers_.ack}});
      return keys;
    }
    keys.insert(keys.begin(), {"kind", "celery"});
    if (trace_ != nullptr)
      std::ranges::copy(worker_keys_of(*trace_, replay_, name), std::back_inserter(keys));
    Keys settings = worker.settings.value_or(Keys{});
    if (std::ranges::count(keys, "version", &Value::Entry::key) == 0 &&
        (settings.contains("task_acks_on_failure") || settings.contains("task_acks_on_timeout")))
      keys.push_back({"version", "5.7"});  // The first release that has them.
    if (answers_.prefetch_multiplier)
      settings.insert_or_assign("worker_prefetch_multiplier",
                                answered(answers_.prefetch_multiplier, "--prefetch-multiplier", 0));
    if (!answers_.ack.empty()) settings.insert_or_assign("task_acks_late", answers_.ack == "late");
    add_pool(worker, keys);
    if (!settings.empty()) keys.push_back({"settings", table_of(settings)});
    return keys;
  }

  void add_pool(const WorkerFacts& worker, Value::Table& keys) const {
    const auto concurrency = std::ranges::find(keys, "concurrency", &Value::Entry::key);
    if (worker.pool_autoscale && !answers_.concurrency)
      *concurrency = {"pool_autoscale", table_of(*worker.pool_autoscale)};
    // Solo reports one slot, so only its window tells the concurrency that it was started with.
    if (worker.pool == "solo" && worker.window && !answers_.concurrency) {
      const Keys settings = worker.settings.value_or(Keys{});
      const auto stated = settings.find("worker_prefetch_multiplier");
      const std::int64_t multiplier = stated != settings.end() && stated->second.is(Value::Kind::Integer)
                                          ? stated->second.integer()
                                          : celery::Settings{}.worker_prefetch_multiplier;
      if (multiplier > 0) concurrency->value = std::max<std::int64_t>(*worker.window / multiplier, 1);
    }
    if (!worker.pool.empty() && worker.pool != "prefork") keys.push_back({"pool", worker.pool});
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
      const std::int64_t count = answers_.workers.value_or(std::ssize(team.names));
      if (count > 1 || teams.size() == 1)
        team.keys.insert(team.keys.begin(), {"count", answered(answers_.workers, "--workers", count)});
      if (count > 1 && teams.size() > 1) name += '-';
      if (groups.contains(name)) name = first;
      groups.emplace(name, Value::table(team.keys));
      for (std::size_t index = 0; index < team.names.size(); ++index)
        names_[team.names[index]] =
            team.keys.front().key == "count" ? name + std::to_string(index + 1) : name;
    }
    if (!facts_.workers.empty()) {
      notes_.emplace_back(
          "options in a task's decorator, such as acks_late or a time limit, are in none of these files; add "
          "them under the task's `options`");
    }
    const bool by_sight =
        std::ranges::any_of(workers_, [](const auto& entry) { return entry.second.queues.empty(); });
    if (by_sight && used_queues_.size() > 1) {
      notes_.emplace_back(trace_ != nullptr
                              ? "each worker consumes the queues that it was seen to serve; `celery inspect "
                                "active_queues --json` tells them for certain"
                              : "each worker consumes every declared queue, as it does without -Q; `celery "
                                "inspect active_queues --json` tells them for certain");
    }
    return table_of(groups);
  }

  /// Those that are consumed or published to, and those that their dead letters reach; all, if none is.
  /// No export tells this, but the workers did run.
  void permit_control_queues() {
    const auto stated = facts_.broker.find("version");
    if (stated == facts_.broker.end() || facts_.broker.contains("kind") || workers_.empty()) return;
    const std::optional<Version> version = parse_version(stated->second.text());
    if (!version || rabbitmq::release_for(*version).permits_transient_queues) return;
    facts_.broker.emplace("permit_transient_nonexcl_queues", true);
    notes_.emplace_back(
        "this RabbitMQ refuses transient control queues by default, but the workers ran, so it is taken to "
        "permit any that they declare");
  }

  Value queues_table() {
    used_queues_.insert(replay_.queues.begin(), replay_.queues.end());
    std::vector<std::string> open{used_queues_.begin(), used_queues_.end()};
    if (trace_ == nullptr) {
      for (const auto& [name, queue] : facts_.queues) open.push_back(name);
    }
    const bool is_redis = facts_.broker.contains("kind");
    Keys queues;
    while (!open.empty()) {
      const std::string name = std::move(open.back());
      open.pop_back();
      if (queues.contains(name)) continue;
      QueueFacts queue = is_redis ? QueueFacts{} : facts_.queues[name];
      if (const auto target = queue.arguments.find("x-dead-letter-routing-key");
          target != queue.arguments.end() && target->second.is(Value::Kind::Text)) {
        open.push_back(target->second.text());
      }
      if (!queue.arguments.empty()) queue.keys.emplace("arguments", table_of(queue.arguments));
      queues.emplace(name, table_of(queue.keys));
      notes_.insert(notes_.end(), queue.notes.begin(), queue.notes.end());
    }
    return table_of(queues);
  }

  /// What the reader will refuse is the user's to decide, so it stays in the file and is pointed out.
  void check(Value tree) {
    const bool has_tasks = tree.find("tasks") != nullptr;
    if (!has_tasks) {
      notes_.emplace_back(tree.find("workers") == nullptr
                              ? "these files describe neither workers nor load: add [workers.NAME] and "
                                "[tasks.NAME], or import a trace too"
                              : "these files describe no load: add [tasks.NAME] with its arrivals and "
                                "duration, or import a trace too");
      for (const auto& [task, options] : facts_.task_options) {
        if (!options.empty())
          notes_.push_back(fmt::format("task_annotations gives {} the options {}", excerpt(task),
                                       to_text(table_of(options))));
      }
    }
    const Value queues = *tree.find("queues");
    if ((!has_tasks || !replay_.samples.empty()) && queues.is(Value::Kind::Table) &&
        !queues.entries().empty()) {
      // The rest is checked with a stand-in, since there are no tasks or their files are not written yet.
      tree =
          with_value(without_value(tree, Path{"tasks"}), Path{"tasks", "job"},
                     Value::table({{"queue", queues.entries().front().key}, {"count", 1}, {"duration", 1s}}));
    }
    try {
      Document{tree}.check();
    } catch (const InputError& error) {
      if (error.file().starts_with("--")) throw;
      notes_.push_back(
          fmt::format("the scenario needs an edit before it runs: {} ({})", error.cause(), error.fix()));
    }
  }

  SystemFacts facts_;
  const Measurements* trace_;
  const ImportOptions& options_;
  const Answers& answers_;
  bool celery_ = false;
  Replay replay_;
  std::map<std::string, WorkerFacts> workers_;
  WorkerNames names_;
  std::set<std::string> used_queues_;
  std::vector<std::string> questions_;
  std::vector<std::string> notes_;
};

}  // namespace

void make_scenario(SystemFacts facts, const Measurements* trace, const ImportOptions& options,
                   Imported& imported) {
  ScenarioMaker{std::move(facts), trace, options}.make(imported);
}

}  // namespace acksim::validation
