#include "validation/import/scenario/scenario_maker.hpp"

#include <algorithm>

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
#include "validation/import/scenario/questions.hpp"
#include "validation/import/scenario/queue_table.hpp"
#include "validation/import/scenario/registered_tasks.hpp"
#include "validation/import/scenario/worker_groups.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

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
    const bool is_plain = answers_.prefetch || !answers_.client.empty();
    if (is_plain && answers_.prefetch_multiplier) {
      throw InputError{
          "--client and --prefetch are for plain consumers, and --prefetch-multiplier for Celery",
          "give the options of one kind"};
    }
    celery_ = !is_plain && (!facts_.workers.empty() || !facts_.commands.empty() || facts_.application ||
                            answers_.prefetch_multiplier || (trace != nullptr && trace->from_celery));
    if (celery_ && answers_.ack == "auto")
      throw InputError{"a Celery worker has no automatic ack", "give --ack late or --ack early"};
    if (trace_ == nullptr && options_.rates)
      throw InputError{"--rates needs measurements", "import a trace too"};
  }

  void make(Imported& imported) {
    workers_ = fleet_of(facts_, trace_, answers_, celery_);
    choose_broker();
    take_answered_sizes(options_, workers_);
    ask_about_workers(workers_, trace_, answers_, celery_);
    if (!celery_) settle_default_queue(workers_, trace_, options_, facts_);
    settle_routes(workers_, trace_, options_, facts_);
    if (trace_ != nullptr) replay_ = replay_of(*trace_, facts_, workers_, celery_, options_);
    if (celery_) registered_ = registered_tasks(facts_, trace_, answers_);
    const WorkerGroups groups =
        worker_groups({workers_, trace_, replay_, registered_, answers_, celery_}, facts_);
    Value::Table root = trace_ != nullptr ? workload_of(replay_, groups.names) : Value::Table{};
    if (!facts_.broker.empty()) root.push_back({"broker", table_of(facts_.broker)});
    root.push_back({"queues", queue_table(groups.queues, trace_ == nullptr, facts_)});
    if (!groups.table.entries().empty()) root.push_back({"workers", groups.table});
    Value tree = Value::table(std::move(root));
    if (celery_) tree = with_registered_tasks(tree, registered_, facts_);
    if (facts_.schedulers > 1 || (facts_.schedulers == 1 && has_embedded_beat(workers_)))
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
    std::vector<std::string> notes = trace_ != nullptr ? trace_->notes : std::vector<std::string>{};
    notes.insert(notes.end(), facts_.notes.begin(), facts_.notes.end());
    for (const std::string& note : notes) {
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
    if (facts_.describe_queue && !facts_.broker.contains("consumer_timeout"))
      facts_.note(
          "a definitions export does not hold consumer_timeout; if rabbitmq.conf sets it, add it under "
          "[broker]");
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

  void note_unknown_memory(const Value& tree) {
    const auto is_limited = [](const auto& entry) {
      constexpr const char* kLimit = "worker_max_memory_per_child";
      return entry.second.overridden.contains(kLimit) ||
             (entry.second.settings && entry.second.settings->contains(kLimit));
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
  Replay replay_;
  RegisteredTasks registered_;
  Fleet workers_;
};

}  // namespace

void make_scenario(SystemFacts facts, const Measurements* trace, const ImportOptions& options,
                   Imported& imported) {
  ScenarioMaker{std::move(facts), trace, options}.make(imported);
}

}  // namespace acksim::validation
