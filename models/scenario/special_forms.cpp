#include <algorithm>
#include <regex>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/reading/forms.hpp"
#include "models/scenario/pasted.hpp"

namespace acksim::reading {
namespace {

struct ModelledFlag {
  std::string_view name;
  bool celery::Launch::* member;
};

constexpr std::array<ModelledFlag, 3> kModelledFlags{
    {{"--without-heartbeat", &celery::Launch::without_heartbeat},
     {"--without-gossip", &celery::Launch::without_gossip},
     {"--without-mingle", &celery::Launch::without_mingle}}};

constexpr form::Span kResultExpiry{.or_never = true, .bare = 1s, .zero_is_never = true};

}  // namespace

void read(form::Backoff /*form*/, const Input& input, double& factor) {
  if (input->is(Value::Kind::Boolean)) {
    factor = input->boolean() ? 1 : 0;
  } else {
    factor = seconds(read_as<Time>(celery::kSeconds, input));
  }
}

Written write(form::Backoff /*form*/, double factor, const Output& output) {
  return write(form::Number{}, factor, output);
}

Shape shape(form::Backoff /*form*/) {
  return {"seconds, or true for 1",
          fmt::format(R"({{"anyOf": [{{"type": "boolean"}}, {}]}})", shape(celery::kSeconds).schema)};
}

void read(form::CostValue /*form*/, const Input& input, CostCurve& cost) {
  const auto times = read_as<std::vector<Time>>(form::Spans{}, input);
  if (times.size() == 1) {
    cost = CostCurve::flat(times.front());
  } else if (times.size() == cost.values.size()) {
    std::ranges::copy(times, cost.values.begin());
  } else {
    input.fail(fmt::format("a cost has one time or four, not {}", times.size()),
               "give one, or its values after a sleep of 0, 1, 5 and 50 ms");
  }
}

Written write(form::CostValue /*form*/, const CostCurve& cost, const Output& output) {
  const bool is_flat = cost.values == CostCurve::flat(cost.values.front()).values;
  return is_flat ? output.time(cost.values.front()) : output.times(cost.values);
}

Shape shape(form::CostValue /*form*/) { return {"one time or four", shape(form::Spans{}).schema}; }

void read(form::Exceptions /*form*/, const Input& input, std::vector<std::string>& names) {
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

Written write(form::Exceptions /*form*/, const std::vector<std::string>& names, const Output& /*output*/) {
  return Value::list({names.begin(), names.end()});
}

Shape shape(form::Exceptions /*form*/) {
  return {"a list of exceptions",
          R"({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"const": "none"}]})"};
}

void read(form::ResultBackend /*form*/, const Input& input, std::string& scheme) {
  scheme = backend_scheme(read_as<std::string>(form::Text{}, input));
}

Written write(form::ResultBackend /*form*/, const std::string& scheme, const Output& /*output*/) {
  return scheme.empty() ? std::nullopt : Written{scheme};
}

Shape shape(form::ResultBackend /*form*/) { return {R"(an address, or "none")", shape(form::Text{}).schema}; }

void read(form::ResultExpiry /*form*/, const Input& input, Time& time) {
  // As Python prints a timedelta.
  static const std::regex kTimedelta{R"((?:(\d+) days?, )?(\d+):(\d+):([\d.]+))"};
  std::smatch parts;
  if (input->is(Value::Kind::Text) && input->text().size() < 40 &&
      std::regex_match(input->text(), parts, kTimedelta)) {
    time = input.parsed([&] {
      return parse_time(fmt::format("0{}d{}h{}m{}s", parts.str(1), parts.str(2), parts.str(3), parts.str(4)));
    });
    if (time == 0s) time = kNever;
  } else {
    read(kResultExpiry, input, time);
  }
}

Written write(form::ResultExpiry /*form*/, Time time, const Output& output) {
  return write(kResultExpiry, time, output);
}

Shape shape(form::ResultExpiry /*form*/) {
  return {shape(kResultExpiry).words, R"({"type": ["string", "number"]})"};
}

void read(form::RateLimit /*form*/, const Input& input, double& rate) {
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

Written write(form::RateLimit /*form*/, double rate, const Output& output) {
  return output.resolved || rate == 0 ? write(form::Number{}, rate, output) : spell_rate(rate);
}

Shape shape(form::RateLimit /*form*/) {
  return {R"(a rate such as "100/m")", R"({"type": ["string", "number"]})"};
}

void read(form::DeadLetterExchange /*form*/, const Input& input, rabbitmq::QueueArguments& arguments) {
  if (!read_as<std::string>(form::Text{}, input).empty()) {
    input.fail("exchanges and their bindings are not modelled",
               R"(write "" here, and name the queue that it leads to in x-dead-letter-routing-key)");
  }
  // Without a routing key of its own, a message keeps the one that led it to this queue.
  const Input& queue = input.parent().parent();
  arguments.dead_letter_queue = look_up(form::Name::Queue, input, queue.key());
}

Written write(form::DeadLetterExchange /*form*/, const rabbitmq::QueueArguments& arguments,
              const Output& /*output*/) {
  return arguments.dead_letter_queue != kNone ? Written{""} : std::nullopt;
}

Shape shape(form::DeadLetterExchange /*form*/) { return {R"("")", R"({"const": ""})"}; }

void read(form::DeadLetterKey /*form*/, const Input& input, rabbitmq::QueueArguments& arguments) {
  if (arguments.dead_letter_queue == kNone) {
    input.fail("RabbitMQ refuses it without an exchange", R"(add x-dead-letter-exchange = "")");
  }
  read(form::Name::Queue, input, arguments.dead_letter_queue);
}

Written write(form::DeadLetterKey /*form*/, const rabbitmq::QueueArguments& arguments, const Output& output) {
  return write(form::Name::Queue, arguments.dead_letter_queue, output);
}

Shape shape(form::DeadLetterKey /*form*/) { return shape(form::Name::Queue); }

void read(form::During /*form*/, const Input& input, workload::Failure& failure) {
  if (!input->is(Value::Kind::List) || input->items().size() != 2)
    input.mismatch("[from, to]", R"(write ["10m", "1h"])");
  read(form::Span{.least = -kLongestTime}, input.item(0), failure.from);
  read(form::Span{.or_never = true}, input.item(1), failure.to);
  if (failure.from > failure.to) input.fail("it ends before it begins", "swap the two times");
}

Written write(form::During /*form*/, const workload::Failure& failure, const Output& output) {
  if (failure.from == -kNever && failure.to == kNever) return std::nullopt;
  return output.times(std::array{failure.from == -kNever ? Time{} : failure.from, failure.to});
}

Shape shape(form::During /*form*/) {
  return {"[from, to]", fmt::format(R"({{"type": "array", "items": {}, "minItems": 2, "maxItems": 2}})",
                                    shape(form::Span{.or_never = true}).schema)};
}

void read(form::Environment /*form*/, const Input& input, celery::Launch& launch) {
  input.expect(Value::Kind::Table, R"(a table such as { REMAP_SIGTERM = "SIGQUIT" })");
  for (const Value::Entry& entry : input->entries()) {
    if (entry.key == "REMAP_SIGTERM") {
      launch.term_means_quit = read_choice({{"SIGTERM", "SIGQUIT"}}, input.entry(entry)) == 1;
    } else {
      check_pasted(form::Pasted::Environment, input.entry(entry), entry.key, to_text(entry.value),
                   {"REMAP_SIGTERM"});
    }
  }
}

Written write(form::Environment /*form*/, const celery::Launch& launch, const Output& /*output*/) {
  if (!launch.term_means_quit) return Value{};
  return Value::table({{"REMAP_SIGTERM", "SIGQUIT"}});
}

Shape shape(form::Environment /*form*/) {
  return {"a table",
          R"({"type": "object", "properties": {"REMAP_SIGTERM": {"enum": ["SIGQUIT", "SIGTERM"]}}})"};
}

void read(form::Flags /*form*/, const Input& input, celery::Launch& launch) {
  input.expect(Value::Kind::List, R"(a list such as ["--without-mingle"])");
  for (std::size_t item = 0; item < input->items().size(); ++item)
    input.item(item).expect(Value::Kind::Text, R"(a flag such as "--without-mingle")");
  for (const auto& [name, value, item] : split_flags(*input)) {
    const auto* modelled = std::ranges::find(kModelledFlags, name, &ModelledFlag::name);
    if (modelled == kModelledFlags.end()) {
      check_pasted(form::Pasted::Flags, input.item(item), name, value,
                   {kModelledFlags[0].name, kModelledFlags[1].name, kModelledFlags[2].name});
    } else if (value.empty()) {
      launch.*modelled->member = true;
    } else {
      input.item(item).fail(fmt::format("{} takes no value", name), "remove the value, or the whole flag");
    }
  }
}

Written write(form::Flags /*form*/, const celery::Launch& launch, const Output& /*output*/) {
  Value::List flags;
  for (const auto& [name, member] : kModelledFlags) {
    if (launch.*member) flags.emplace_back(name);
  }
  return Value::list(std::move(flags));
}

Shape shape(form::Flags /*form*/) {
  return {"a list of flags", R"({"type": "array", "items": {"type": "string"}})"};
}

}  // namespace acksim::reading
