#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::celery {
namespace {

using reading::Input, reading::Output, reading::Shape, reading::Written;

struct ModelledFlag {
  std::string_view name;
  bool Launch::* member;
};

constexpr std::array<ModelledFlag, 3> kModelledFlags{{{"--without-heartbeat", &Launch::without_heartbeat},
                                                      {"--without-gossip", &Launch::without_gossip},
                                                      {"--without-mingle", &Launch::without_mingle}}};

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
    // As Python prints a timedelta: "1 day, 2:30:00".
    std::string text = input->text() + 's';
    for (const auto& [from, to] : {std::pair{" days, ", "d"}, {" day, ", "d"}, {":", "h"}, {":", "m"}}) {
      if (const std::size_t at = text.find(from); at != std::string::npos)
        text.replace(at, std::strlen(from), to);
    }
    time = input.parsed([&] { return parse_time(text); });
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
  input.expect(Value::Kind::List, R"(a list such as ["--without-mingle"])");
  for (std::size_t item = 0; item < input->items().size(); ++item)
    input.item(item).expect(Value::Kind::Text, R"(a flag such as "--without-mingle")");
  for (const auto& [name, value, item] : split_flags(*input)) {
    const auto* modelled = std::ranges::find(kModelledFlags, name, &ModelledFlag::name);
    if (modelled == kModelledFlags.end()) {
      pasted_flags().check(input.item(item), name, value,
                           {kModelledFlags[0].name, kModelledFlags[1].name, kModelledFlags[2].name});
    } else if (value.empty()) {
      launch.*modelled->member = true;
    } else {
      input.item(item).fail(fmt::format("{} takes no value", name), "remove the value, or the whole flag");
    }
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
  return {"a list of flags", R"({"type": "array", "items": {"type": "string"}})"};
}

void Kind::declare(reading::Declarer<Task>& key) const {
  key.table("options", "Celery's task options. A bare number is seconds.",
            [](reading::Declarer<Task>& option) {
              option.include<TaskOptions>();
              option.accept(pasted_options());
            });
}

void Kind::declare(reading::Declarer<WorkerGroup>& key, std::span<const BrokerKind* const> brokers) const {
  using Keys = reading::Declarer<WorkerGroup>;
  form::Choice pools;
  std::ranges::transform(pools_, pools.words.begin(), &PoolTraits::name);
  auto launch = key.only(*this).of_model<Launch>();
  launch("version", &Launch::version, form::Release{5, 0},
         "Celery's. It picks the rules that differ between releases.");
  launch("pool", &Launch::pool, pools, "Where its tasks run.");
  launch("flags", FlagsForm{},
         "Of `celery worker`. These matter: `--without-heartbeat`, `--without-gossip`, `--without-mingle`.")
      .pasted = &pasted_flags();
  launch("environment", EnvironmentForm{},
         "Its variables. `REMAP_SIGTERM = \"SIGQUIT\"` makes TERM a cold shutdown.")
      .pasted = &pasted_environment();
  key.only(*this).table("settings", "Celery's own settings. A bare number is seconds.", [&](Keys& setting) {
    setting.include<Settings>();
    setting("worker_concurrency", &WorkerGroup::concurrency, WorkerGroup::kSlots,
            "The number of child processes.")
        .alias_of("concurrency");
    setting.table("broker_transport_options", "Those of Redis. They do nothing on RabbitMQ.",
                  [&](Keys& option) {
                    for (const BrokerKind* broker : brokers) broker->declare_client_options(option);
                    option.accept(pasted_transport_options());
                  });
    setting.accept(pasted_settings());
  });
}

std::string_view Kind::own_key_for(std::string_view foreign_key) const {
  if (foreign_key == "prefetch") return "settings.worker_prefetch_multiplier";
  if (foreign_key == "ack") return "settings.task_acks_late";
  return foreign_key == "heartbeat" ? "settings.broker_heartbeat" : "";
}

}  // namespace acksim::celery
