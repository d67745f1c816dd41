#include <algorithm>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/memory/rules.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/frameworks/celery/translation/names.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::celery {
namespace {

using reading::Input, reading::Output, reading::Shape, reading::Written;

struct ModelledFlag {
  std::string_view name;
  bool Launch::* member;
};

constexpr auto kModelledFlags =
    std::to_array<ModelledFlag>({{"--without-heartbeat", &Launch::without_heartbeat},
                                 {"--without-gossip", &Launch::without_gossip},
                                 {"--without-mingle", &Launch::without_mingle},
                                 {"--beat", &Launch::beat}});

/// A key that `translate` has read and checked already.
struct TranslatedForm {
  const char* words;
  const char* schema;

  friend void read(TranslatedForm /*form*/, const Input& /*input*/, auto& /*object*/) {}
  friend Written write(TranslatedForm /*form*/, const auto& /*object*/, const Output& /*output*/) {
    return std::nullopt;
  }
  friend Shape shape(TranslatedForm form) { return {form.words, form.schema}; }
};

struct TranslatedKey {
  std::string_view name;
  TranslatedForm form;
  std::string_view help;
  std::string_view unset;
};

constexpr TranslatedForm kName{"a name", R"({"type": "string"})"};
constexpr TranslatedForm kPriority{"a whole number", R"({"type": ["integer", "string"]})"};
constexpr TranslatedForm kTables{"a table, or a list", R"({"type": ["object", "array", "string"]})"};
constexpr TranslatedForm kTable{"a table", R"({"type": ["object", "string"]})"};
constexpr TranslatedForm kQueueType{R"("classic" or "quorum")", R"({"enum": ["classic", "quorum", "none"]})"};
constexpr TranslatedForm kExchangeType{R"("direct" or "topic")", R"({"enum": ["direct", "topic", "none"]})"};

constexpr auto kTranslatedOptions = std::to_array<TranslatedKey>({
    {"queue", kName, "Where its messages go, unless the task states its `queue`.", "its route"},
    {"priority", kPriority, "The priority of its messages, unless the task has a `priority`.",
     "`task_default_priority`"},
    {"expires",
     {"seconds or a time", R"({"type": ["number", "string"]})"},
     "When its messages expire, unless the task has an `expires`."},
    {"retry_kwargs", kTable,
     "The `max_retries`, `countdown` and `queue` of the retries that `autoretry_for` makes."},
});

constexpr auto kTranslatedSettings = std::to_array<TranslatedKey>({
    {"worker_pool", kName, "The worker's `pool`."},
    {"task_routes", kTables, "The queue and priority of each task, by its name or a pattern with `*`."},
    {"task_queues", kTables, "Declares queues. A worker without `queues` or `-Q` consumes them all."},
    {"task_annotations", kTables,
     "Options for each task by its name, and for all under `*`. They outrank the task's own."},
    {"task_default_queue", kName, "For a task without a route, and a worker without `task_queues`.",
     R"(`"celery"`, or the only queue)"},
    {"task_default_priority", kPriority, "For a task without a priority. It outranks that of a route."},
    {"task_queue_max_priority", kPriority, "The `x-max-priority` of every queue that has none."},
    {"task_default_queue_type", kQueueType, "From 5.5, the `type` of the default queue."},
    {"task_default_exchange_type", kExchangeType, "Its `exchange_type`."},
    {"task_create_missing_queues",
     {"true or false", R"({"type": "boolean"})"},
     "Otherwise a queue that `task_queues` lacks is refused.",
     "`true`"},
    {"task_create_missing_queue_type", kQueueType, "From 5.6, the `type` of such a queue."},
    {"task_create_missing_queue_exchange_type", kExchangeType, "From 5.6, its `exchange_type`."},
    {"beat_schedule", kTable,
     "Gives each task without `arrivals` the `schedule` and `options` of its entries."},
});

template <class Struct>
void declare_translated(reading::Declarer<Struct>& key, std::span<const TranslatedKey> keys) {
  for (const TranslatedKey& each : keys) key(each.name, each.form, each.help).translated().unset(each.unset);
}

constexpr form::Span kResultExpiry{.or_never = true, .bare = 1s, .zero_is_never = true};

}  // namespace

static void read(BackoffForm /*form*/, const Input& input, double& factor) {
  if (input->is(Value::Kind::Boolean)) {
    factor = input->boolean() ? 1 : 0;
  } else {
    factor = seconds(reading::read_as<Time>(kSeconds, input));
  }
}

static Written write(BackoffForm /*form*/, double factor, const Output& output) {
  return write(form::Number{}, factor, output);
}

static Shape shape(BackoffForm /*form*/) {
  return {"seconds, or true for 1",
          fmt::format(R"({{"anyOf": [{{"type": "boolean"}}, {}]}})", reading::shape(kSeconds).schema)};
}

static void read(ExceptionsForm /*form*/, const Input& input, std::vector<std::string>& names) {
  names.clear();
  if (input.is_none()) return;
  input.expect(Value::Kind::List, R"(a list of exceptions such as ["ConnectionError"])");
  for (std::size_t index = 0; index < input->items().size(); ++index) {
    input.item(index).expect(Value::Kind::Text, "the name of an exception");
    std::string_view name = trimmed(input->items()[index].text());
    // As Python prints a class.
    if (constexpr std::string_view kClass = "<class '"; name.starts_with(kClass))
      name = name.substr(kClass.size(), name.rfind('\'') - kClass.size());
    names.emplace_back(name);
  }
}

static Written write(ExceptionsForm /*form*/, const std::vector<std::string>& names,
                     const Output& /*output*/) {
  return Value::list({names.begin(), names.end()});
}

static Shape shape(ExceptionsForm /*form*/) {
  return {"a list of exceptions",
          R"({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"const": "none"}]})"};
}

static void read(ResultBackendForm /*form*/, const Input& input, std::string& scheme) {
  scheme = backend_scheme(reading::read_as<std::string>(form::Text{}, input));
}

static Written write(ResultBackendForm /*form*/, const std::string& scheme, const Output& /*output*/) {
  return scheme.empty() ? std::nullopt : Written{scheme};
}

static Shape shape(ResultBackendForm /*form*/) {
  return {R"(an address, or "none")", reading::shape(form::Text{}).schema};
}

static void read(ResultExpiryForm /*form*/, const Input& input, Time& time) {
  if (input->is(Value::Kind::Text) && std::ranges::count(input->text(), ':') == 2) {
    time = input.parsed([&] { return parse_time(as_time(*input).text()); });
    if (time == 0s) time = kNever;
  } else {
    read(kResultExpiry, input, time);
  }
}

static Written write(ResultExpiryForm /*form*/, Time time, const Output& output) {
  return write(kResultExpiry, time, output);
}

static Shape shape(ResultExpiryForm /*form*/) {
  return {reading::shape(kResultExpiry).words, R"({"type": ["string", "number"]})"};
}

static void read(RateLimitForm /*form*/, const Input& input, double& rate) {
  if (input.is_none()) {
    rate = 0;
  } else if (input->is(Value::Kind::Text)) {
    // Celery takes "10" as ten a second.
    const std::string text = parse_number(input->text()) ? input->text() + "/s" : input->text();
    rate = input.parsed([&] { return parse_rate(text); });
  } else {
    read(form::Number{}, input, rate);
  }
}

static Written write(RateLimitForm /*form*/, double rate, const Output& output) {
  return output.resolved || rate == 0 ? write(form::Number{}, rate, output) : spell_rate(rate);
}

static Shape shape(RateLimitForm /*form*/) {
  return {R"(a rate such as "100/m")", R"({"type": ["string", "number"]})"};
}

static void read(EnvironmentForm /*form*/, const Input& input, Launch& launch) {
  input.expect(Value::Kind::Table, R"(a table such as { REMAP_SIGTERM = "SIGQUIT" })");
  for (const Value::Entry& entry : input->entries()) {
    if (entry.key == "REMAP_SIGTERM") {
      launch.term_means_quit = read_choice({{"SIGTERM", "SIGQUIT"}}, input.entry(entry)) == 1;
    } else {
      pasted_environment().check(input.entry(entry), entry.key, to_text(entry.value), {"REMAP_SIGTERM"});
    }
  }
}

static Written write(EnvironmentForm /*form*/, const Launch& launch, const Output& /*output*/) {
  if (!launch.term_means_quit) return Value{};
  return Value::table({{"REMAP_SIGTERM", "SIGQUIT"}});
}

static Shape shape(EnvironmentForm /*form*/) {
  return {"a table",
          R"({"type": "object", "properties": {"REMAP_SIGTERM": {"enum": ["SIGQUIT", "SIGTERM"]}}})"};
}

static void read(FlagsForm /*form*/, const Input& input, Launch& launch) {
  const std::shared_ptr<const CommandLine> line = command_line(*input);
  if (line->problem) input.fail(line->problem->cause(), line->problem->fix());
  for (const Flag& flag : line->flags) {
    if (!key_of_flag(flag.name).empty()) continue;
    const Input place = input->is(Value::Kind::List) ? input.item(flag.item) : input;
    const auto* modelled =
        std::ranges::find(kModelledFlags, flag.name == "-B" ? "--beat" : flag.name, &ModelledFlag::name);
    input.context().attempt([&] {
      if (modelled == kModelledFlags.end()) {
        std::vector<std::string_view> known = flags_with_keys();
        std::ranges::transform(kModelledFlags, std::back_inserter(known), &ModelledFlag::name);
        pasted_flags().check(place, flag.name, flag.value, std::move(known));
      } else if (flag.value.empty()) {
        launch.*modelled->member = true;
      } else {
        place.fail(fmt::format("{} takes no value", flag.name), "remove the value, or the whole flag");
      }
    });
  }
}

static Written write(FlagsForm /*form*/, const Launch& launch, const Output& /*output*/) {
  Value::List flags;
  for (const auto& [name, member] : kModelledFlags) {
    if (launch.*member) flags.emplace_back(name);
  }
  return Value::list(std::move(flags));
}

static Shape shape(FlagsForm /*form*/) {
  return {"text, or a list of words",
          R"({"type": ["string", "array"], "items": {"type": ["string", "number"]}})"};
}

std::span<const std::string_view> declared_settings() {
  static const std::vector<std::string_view> kNames = [] {
    static const Settings kDefaults;
    reading::Section section{&kDefaults};
    reading::Declarer<Settings> key{section, kDefaults, {&kDefaults}};
    Settings::declare(key);
    std::vector<std::string_view> names{"worker_concurrency", "broker_transport_options"};
    std::ranges::transform(section.fields(), std::back_inserter(names), &reading::Field::key);
    std::ranges::transform(kTranslatedSettings, std::back_inserter(names), &TranslatedKey::name);
    return names;
  }();
  return kNames;
}

static const reading::Section& pool_autoscale_keys() {
  static const PoolAutoscale kDefaults;
  static const reading::Section kSection = [] {
    reading::Section section{&kDefaults};
    reading::Declarer<PoolAutoscale> key{section, kDefaults, {&kDefaults}};
    PoolAutoscale::declare(key);
    return section;
  }();
  return kSection;
}

static void read(PoolAutoscaleForm /*form*/, const Input& input, PoolAutoscale& limits) {
  pool_autoscale_keys().read(input, &limits);
}

static Written write(PoolAutoscaleForm /*form*/, const PoolAutoscale& limits, const Output& output) {
  return pool_autoscale_keys().write(&limits, output);
}

static void nest(PoolAutoscaleForm /*form*/, std::type_identity<PoolAutoscale> /*held*/,
                 reading::Field& field) {
  field.nesting = reading::Nesting::Table;
  field.section = &pool_autoscale_keys();
}

void Kind::declare(reading::Declarer<Task>& key) const {
  key("retry_queue", &Task::retry_queue, form::Name::Queue,
      "Where Celery publishes its retries, as with `self.retry(queue=...)`.")
      .unset("the queue that the message came from");
  declare_memory(key);
  key.table("options", "Celery's task options. A bare number is seconds.",
            [](reading::Declarer<Task>& option) {
              option.include<TaskOptions>();
              declare_translated(option, kTranslatedOptions);
              option.accept(pasted_options());
            });
}

void Kind::declare(reading::Declarer<WorkerGroup>& key, std::span<const BrokerKind* const> brokers) const {
  using Keys = reading::Declarer<WorkerGroup>;
  form::Choice pools;
  std::ranges::transform(pools_, pools.words.begin(), &PoolTraits::name);
  auto launch = key.only(*this).of_model<Launch>();
  launch("version", &Launch::version, form::Release{5, 0}, "The release of Celery, whose rules then apply.");
  launch("pool", &Launch::pool, pools,
         "Where its tasks run. `solo` has one slot: a higher concurrency multiplies its window instead.");
  launch("pool_autoscale", &Launch::pool_autoscale, PoolAutoscaleForm{},
         "Celery's `--autoscale`, which forks and ends the children of prefork. It replaces `concurrency`.");
  launch("command", FlagsForm{},
         "Its whole command line, such as `celery -A shop worker -c 8`. It implies `kind`, and outranks the "
         "settings.")
      .translated();
  launch("flags", FlagsForm{}, "The same, or only the flags of `celery worker`.").pasted = &pasted_flags();
  launch("environment", EnvironmentForm{},
         "Its variables. `REMAP_SIGTERM = \"SIGQUIT\"` makes TERM a cold shutdown.")
      .pasted = &pasted_environment();
  declare_memory(key, *this);
  key.only(*this).table(
      "settings", "Celery's own settings, also by their old names and Django's. A bare number is seconds.",
      [&](Keys& setting) {
        setting.include<Settings>();
        setting("worker_concurrency", &WorkerGroup::concurrency, WorkerGroup::kSlots,
                "The number of child processes.")
            .alias_of("concurrency");
        setting.table("broker_transport_options", "Those of Redis and SQS.", [&](Keys& option) {
          for (const BrokerKind* broker : brokers) broker->declare_client_options(option);
          option.accept(pasted_transport_options());
        });
        declare_translated(setting, kTranslatedSettings);
        setting.accept(pasted_settings());
        setting.accept_translated("^[A-Z]");
      });
}

std::string_view Kind::own_key_for(std::string_view foreign_key) const {
  if (foreign_key == "prefetch") return "settings.worker_prefetch_multiplier";
  if (foreign_key == "ack") return "settings.task_acks_late";
  return foreign_key == "heartbeat" ? "settings.broker_heartbeat" : "";
}

}  // namespace acksim::celery
