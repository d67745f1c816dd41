#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/forms.hpp"
#include "models/reading/sample_file.hpp"

namespace acksim::reading {
namespace {

using workload::ArrivalKind;
using workload::ArrivalStage;

constexpr double kNoArrivals = std::numeric_limits<double>::infinity();

double read_poisson_gap(const Input& input) {
  const auto rate = read_as<double>(form::Rate{}, input);
  return rate > 0 ? 1e9 / rate : kNoArrivals;
}

std::vector<Time> read_listed_times(const Input& input) {
  if (input->is(Value::Kind::Table)) input.expect_keys(syntax::kFileKeys);
  std::vector<Time> times =
      input->is(Value::Kind::Table)
          ? read_time_column(input, input.require("file", R"("trace.csv")"), Blanks::Refuse)
          : read_as<std::vector<Time>>(form::Spans{}, input);
  // Sorting them here would part each from the duration that is listed in the same place.
  if (const auto early = std::ranges::is_sorted_until(times); early != times.end()) {
    input.fail(fmt::format("time number {}, {}, is earlier than the one before it", early - times.begin() + 1,
                           spell_time(*early)),
               "list the messages in order of arrival");
  }
  return times;
}

ArrivalStage read_stage(const Input& input) {
  ArrivalStage stage;
  if (input->is(Value::Kind::Text) && same_letters(input->text(), "burst")) return stage;
  input.expect(Value::Kind::Table,
               R"("burst", { every = "10ms" }, { poisson = "24/s" } or { at = ["0s", "1s"] })");
  input.expect_keys(syntax::kArrivalKinds, syntax::words("for", "count", "profile"));
  const Input kind = input.one_of(syntax::kArrivalKinds);
  if (const auto count = input.find("count")) read(form::Whole{}, *count, stage.count);
  if (const auto length = input.find("for")) read(form::Span{.or_never = true}, *length, stage.length);
  if (kind.key() == "burst") {
    if (input.has("count")) input.fail_at({"count"}, "a burst has its count already", "remove it");
    read(form::Whole{.or_none = true}, kind, stage.count);
  } else if (kind.key() == "every") {
    stage.kind = ArrivalKind::Every;
    stage.gap = static_cast<double>(read_as<Time>(form::Span{.least = 1ns}, kind).count());
  } else if (kind.key() == "poisson") {
    stage.kind = ArrivalKind::Poisson;
    stage.gap = read_poisson_gap(kind);
    if (stage.gap == kNoArrivals && stage.length == kNever) {
      kind.fail("at this rate no message ever comes",
                R"(use a rate above 0, or make it a stage with for = "10s")");
    }
  } else if (kind.key() == "schedule") {
    if (input->entries().size() > 1 || input.parent()->is(Value::Kind::List)) {
      kind.fail("a schedule is the only stage, and takes no other key",
                "give the task a count to end it, and state other messages as another task");
    }
    stage.kind = ArrivalKind::At;
    stage.schedule =
        std::make_shared<workload::BeatSchedule>(read_as<workload::BeatSchedule>(form::BeatSchedule{}, kind));
  } else if (kind.key() == "pause") {
    if (input->entries().size() > 1) kind.fail("a pause takes no other key", R"(write { pause = "10s" })");
    stage = {.kind = ArrivalKind::Every, .gap = kNoArrivals, .length = read_as<Time>(form::Span{}, kind)};
  } else {
    stage.kind = ArrivalKind::At;
    stage.times = kind->remembered([&] { return read_listed_times(kind); });
  }
  return stage;
}

/// Adds the stage, with the scenario's scale and its own profile worked in.
void add_stage(const Input& input, std::vector<ArrivalStage>& stages) {
  ArrivalStage stage = read_stage(input);
  stage.gap /= input.scenario().traffic_scale;
  const std::optional<Input> profile = input->is(Value::Kind::Table) ? input.find("profile") : std::nullopt;
  if (!profile) return stages.push_back(std::move(stage));
  if (stage.kind != ArrivalKind::Poisson)
    profile->fail("it shapes only poisson arrivals", R"(write { poisson = "5/s", profile = "NAME" })");
  if (stage.count != kUnlimited)
    input.fail_at({"count"}, "a stage with a profile ends by time",
                  R"(use for = "1h", or the task's own count)");
  Time begin{};
  for (const ArrivalStage& earlier : stages) {
    if (earlier.length == kNever)
      profile->fail("the stages before it do not say when it begins", R"(give each of them for = "1m")");
    begin = std::min(begin + earlier.length, kLongestTime);
  }
  add_profiled(*profile, stage, begin, stages);
}

/// The rate that reads back as exactly this gap, if one does; of several, the shortest.
std::string spell_gap_as_rate(double gap) {
  const double rate = 1e9 / gap;
  std::string best;
  for (const double candidate : {rate, std::nextafter(rate, 0.0), std::nextafter(rate, kNoArrivals)}) {
    const std::string text = spell_rate(candidate);
    if (1e9 / candidate == gap && (best.empty() || text.size() < best.size())) best = text;
  }
  return best.empty() ? spell_rate(rate) : best;
}

Value write_stage(const ArrivalStage& stage, const Output& output) {
  if (stage.schedule)
    return Value::table(
        {{"schedule", write(form::BeatSchedule{}, *stage.schedule, output).value_or(Value{})}});
  const bool has_count = stage.count != kUnlimited;
  if (stage.gap == kNoArrivals) return Value::table({{"pause", output.time(stage.length)}});
  if (stage.kind == ArrivalKind::Burst && !has_count && stage.length == kNever) return "burst";
  Value::Table entries;
  switch (stage.kind) {
    case ArrivalKind::Burst:
      entries.push_back({"burst", has_count ? Value{stage.count} : output.none()});
      break;
    case ArrivalKind::Every: entries.push_back({"every", output.time(from_nanoseconds(stage.gap))}); break;
    case ArrivalKind::At: entries.push_back({"at", output.times(stage.times)}); break;
    case ArrivalKind::Poisson:
      entries.push_back(
          {"poisson", output.resolved ? Value{1e9 / stage.gap} : Value{spell_gap_as_rate(stage.gap)}});
  }
  if (has_count && stage.kind != ArrivalKind::Burst) entries.push_back({"count", stage.count});
  if (stage.length != kNever) entries.push_back({"for", output.time(stage.length)});
  return Value::table(std::move(entries));
}

}  // namespace

void read(form::Arrivals /*form*/, const Input& input, std::vector<ArrivalStage>& stages) {
  stages.clear();
  std::size_t items = 0;
  for_one_or_each(input, [&](const Input& item) {
    if (!stages.empty()) {
      const ArrivalStage& last = stages.back();
      const Input before = input.item(items - 1);
      const bool has_an_end = last.kind == ArrivalKind::At || last.count != kUnlimited ||
                              (last.length != kNever && last.kind != ArrivalKind::Burst &&
                               (!before.has("profile") || before.has("for")));
      if (!has_an_end) {
        before.fail("this stage never ends, so the next one never begins",
                    R"(give it for = "1m" or count = 100; a burst is { burst = 100 })");
      }
    }
    add_stage(item, stages);
    ++items;
  });
}

Written write(form::Arrivals /*form*/, const std::vector<ArrivalStage>& stages, const Output& output) {
  Value::List items;
  for (const ArrivalStage& stage : stages) items.push_back(write_stage(stage, output));
  return items.size() == 1 ? items.front() : Value::list(std::move(items));
}

Shape shape(form::Arrivals /*form*/) {
  return {
      "a stage or a list",
      R"({"anyOf": [{"$ref": "#/$defs/stage"}, {"type": "array", "items": {"$ref": "#/$defs/stage"}, "minItems": 1}]})"};
}

}  // namespace acksim::reading
