// The forms of values that may differ from one message to the next.
#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "models/formats/syntax.hpp"
#include "models/reading/forms.hpp"
#include "models/reading/sample_file.hpp"

namespace acksim::reading {
namespace {

using Kind = Value::Kind;

constexpr auto kColumnKeys = syntax::words("file", "column");

Time read_time(form::Times form, const Input& input) {
  return read_as<Time>(form::Span{.or_never = form.or_never}, input);
}

Distribution read_uniform(const Input& input) {
  if (!input->is(Kind::List) || input->items().size() != 2)
    input.mismatch("two times", R"(write ["1s", "3s"])");
  const auto ends = read_as<std::vector<Time>>(form::Spans{}, input);
  if (ends[0] > ends[1]) input.fail("the first time is the longer", "swap the two");
  return Distribution::uniform(ends[0], ends[1]);
}

Distribution read_lognormal(const Input& input) {
  input.expect_keys(syntax::words("median", "p95"));
  const auto median = read_as<Time>(form::Span{.least = 1ns}, input.require("median", R"("100ms")"));
  const auto p95 = read_as<Time>(form::Span{}, input.require("p95", R"("1s")"));
  if (p95 < median) input.fail_at({"p95"}, "it is below the median", "make p95 at least the median");
  return Distribution::lognormal(median, p95);
}

Distribution read_kind(form::Times form, const Input& table, const Input& kind);

Distribution read_mixture(form::Times form, const Input& input) {
  static const std::vector<std::string_view> kKinds = [] {
    std::vector<std::string_view> kinds{"time"};
    kinds.insert(kinds.end(), syntax::kDistributionKinds.begin(), syntax::kDistributionKinds.end());
    return kinds;
  }();
  input.expect(Kind::List,
               R"(a list such as [{ weight = 9, time = "1s" }, { weight = 1, exponential = "5s" }])");
  std::vector<Distribution> parts;
  std::vector<double> weights;
  for_one_or_each(input, [&](const Input& part) {
    part.expect_keys(kKinds, syntax::words("weight", "column", "unit"));
    weights.push_back(read_as<double>(form::Number{}, part.require("weight", "1")));
    parts.push_back(read_kind(form, part, part.one_of(kKinds)));
  });
  if (std::ranges::max(weights) == 0) input.fail("every weight is 0", "give some part a weight");
  return Distribution::mixture(std::move(parts), std::move(weights));
}

Distribution read_kind(form::Times form, const Input& table, const Input& kind) {
  if (kind.key() == "file") {
    return Distribution::list(read_time_column(table, kind, form.or_never ? Blanks::Never : Blanks::Refuse));
  }
  if (kind.key() == "samples" && !kind->is(Kind::List)) {
    return Distribution::samples(read_time_column(table, kind, Blanks::Skip));
  }
  for (const std::string_view key : {"column", "unit"}) {
    if (table.has(key)) table.fail_at({key}, "it applies only to a file", "remove it");
  }
  if (kind.key() == "time") return read_as<Distribution>(form, kind);
  if (kind.key() == "exponential") return Distribution::exponential(read_time({}, kind));
  if (kind.key() == "uniform") return read_uniform(kind);
  if (kind.key() == "lognormal") return read_lognormal(kind);
  if (kind.key() == "histogram") return read_histogram(kind);
  if (kind.key() == "mixture") return read_mixture(form, kind);
  return Distribution::samples(read_as<std::vector<Time>>(form::Spans{}, kind));
}

Distribution read_composite(form::Times form, const Input& input) {
  if (input->is(Kind::Table)) {
    input.expect_keys(syntax::kDistributionKinds, syntax::words("column", "unit"));
    return read_kind(form, input, input.one_of(syntax::kDistributionKinds));
  }
  if (std::ranges::any_of(input->items(), [](const Value& item) { return item.is(Kind::Table); })) {
    std::vector<Distribution> parts;
    for_one_or_each(input, [&](const Input& item) { parts.push_back(read_as<Distribution>(form, item)); });
    return Distribution::rotation(std::move(parts));
  }
  std::vector<Time> times;
  for_one_or_each(input, [&](const Input& item) { times.push_back(read_time(form, item)); });
  return Distribution::list(std::move(times));
}

Value write_times(const Distribution& times, const Output& output);

Value write_mixture(const Distribution& mixture, const Output& output) {
  Value::List parts;
  for (std::size_t index = 0; index < mixture.parts().size(); ++index) {
    const Value part = write_times(mixture.parts()[index], output);
    const Value::Entry kind = part.is(Kind::Table) ? part.entries().front() : Value::Entry{"time", part};
    parts.push_back(Value::table({{"weight", mixture.shares()[index]}, kind}));
  }
  return Value::table({{"mixture", Value::list(std::move(parts))}});
}

Value write_times(const Distribution& times, const Output& output) {
  const auto [first, second] = times.parameters();
  switch (times.kind()) {
    case Distribution::Kind::Fixed: return output.time(first);
    case Distribution::Kind::Exponential: return Value::table({{"exponential", output.time(first)}});
    case Distribution::Kind::Uniform:
      return Value::table({{"uniform", output.times(std::array{first, second})}});
    case Distribution::Kind::Lognormal:
      return Value::table(
          {{"lognormal", Value::table({{"median", output.time(first)}, {"p95", output.time(second)}})}});
    case Distribution::Kind::List: return output.times(times.values());
    case Distribution::Kind::Samples: return Value::table({{"samples", output.times(times.values())}});
    case Distribution::Kind::Mixture: return write_mixture(times, output);
    case Distribution::Kind::Rotation: break;
  }
  Value::List parts;
  for (const Distribution& part : times.parts()) parts.push_back(write_times(part, output));
  return Value::list(std::move(parts));
}

std::string one_or_list(const std::string& each, bool or_file) {
  return fmt::format(R"({{"anyOf": [{0}, {{"type": "array", "items": {0}, "minItems": 1}}{1}]}})", each,
                     or_file ? R"(, {"$ref": "#/$defs/column"})" : "");
}

}  // namespace

void read(form::Times form, const Input& input, Distribution& times) {
  if (input->is(Kind::Table) || input->is(Kind::List)) {
    times = input->remembered([&] { return read_composite(form, input); });
  } else {
    times = Distribution::fixed(read_time(form, input));
  }
}

Written write(form::Times /*form*/, const Distribution& times, const Output& output) {
  return write_times(times, output);
}

Shape shape(form::Times form) {
  return {form.or_never ? R"(times, each of which may be "never")" : "times", R"({"$ref": "#/$defs/times"})"};
}

void read(form::Spans /*form*/, const Input& input, std::vector<Time>& times) {
  for_one_or_each(input, [&](const Input& item) { times.push_back(read_time({}, item)); });
}

Written write(form::Spans /*form*/, const std::vector<Time>& times, const Output& output) {
  if (times.empty()) return std::nullopt;
  return times.size() == 1 && !output.resolved ? output.time(times.front()) : output.times(times);
}

Shape shape(form::Spans /*form*/) {
  return {"a time or a list", one_or_list(shape(form::Span{}).schema, false)};
}

void read(const form::Wholes& form, const Input& input, std::vector<std::int64_t>& numbers) {
  numbers = input->remembered([&] {
    if (input->is(Kind::Table)) {
      input.expect_keys(kColumnKeys);
      return read_whole_column(input, input.require("file", R"("trace.csv")"), form.each);
    }
    std::vector<std::int64_t> listed;
    for_one_or_each(input,
                    [&](const Input& item) { listed.push_back(read_as<std::int64_t>(form.each, item)); });
    return listed;
  });
}

Written write(const form::Wholes& /*form*/, const std::vector<std::int64_t>& numbers,
              const Output& /*output*/) {
  if (numbers.empty()) return std::nullopt;
  return Value::list(Value::List(numbers.begin(), numbers.end()));
}

Shape shape(const form::Wholes& form) {
  const Shape each = shape(form.each);
  return {each.words + ", or a list", one_or_list(each.schema, true)};
}

void read(form::QueueNames /*form*/, const Input& input, std::vector<QueueId>& queues) {
  if (!input->is(Kind::Table)) {
    for_one_or_each(input,
                    [&](const Input& item) { queues.push_back(read_as<QueueId>(form::Name::Queue, item)); });
    return;
  }
  // The indices are not remembered, since another cell may have other queues.
  const auto labels = input->remembered([&] {
    input.expect_keys(kColumnKeys);
    return std::make_shared<const Labels>(read_label_column(input, input.require("file", R"("trace.csv")")));
  });
  std::vector<QueueId> ids;
  for (const std::string& name : labels->names) ids.push_back(look_up(form::Name::Queue, input, name));
  queues.reserve(labels->rows.size());
  for (const std::uint32_t label : labels->rows) queues.push_back(ids[label]);
}

Written write(form::QueueNames /*form*/, const std::vector<QueueId>& queues, const Output& output) {
  if (queues.empty() || (!output.resolved && queues.size() == 1 && output.scenario.queues.size() == 1))
    return std::nullopt;
  Value::List names;
  for (const QueueId queue : queues) names.emplace_back(output.scenario.queues.at(queue).name);
  const bool is_of_a_task = output.group == nullptr;
  return is_of_a_task && names.size() == 1 && !output.resolved ? names.front()
                                                               : Value::list(std::move(names));
}

Shape shape(form::QueueNames /*form*/) {
  return {"the name of a queue, or a list", one_or_list(shape(form::Name::Queue).schema, true)};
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

void read(form::During /*form*/, const Input& input, Time& from, Time& to) {
  if (!input->is(Value::Kind::List) || input->items().size() != 2)
    input.mismatch("[from, to]", R"(write ["10m", "1h"])");
  read(form::Span{.least = -kLongestTime}, input.item(0), from);
  read(form::Span{.or_never = true}, input.item(1), to);
  if (from > to) input.fail("it ends before it begins", "swap the two times");
}

Written write(form::During /*form*/, Time from, Time to, const Output& output) {
  if (from == -kNever && to == kNever) return std::nullopt;
  return output.times(std::array{from == -kNever ? Time{} : from, to});
}

Shape shape(form::During /*form*/) {
  return {"[from, to]", fmt::format(R"({{"type": "array", "items": {}, "minItems": 2, "maxItems": 2}})",
                                    shape(form::Span{.or_never = true}).schema)};
}

}  // namespace acksim::reading
