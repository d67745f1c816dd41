// Profiles of traffic, and the lists of numbers and times that they and histograms are made of.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/forms.hpp"
#include "models/reading/sample_file.hpp"

namespace acksim::reading {
namespace {

using workload::ArrivalStage;
using workload::Profile;

std::string list_or_column(const std::string& each) {
  return fmt::format(
      R"({{"anyOf": [{0}, {{"type": "array", "items": {0}, "minItems": 1}}, {{"$ref": "#/$defs/column"}}]}})",
      each);
}

/// When each step of one pass begins, and then when the last one ends.
std::vector<Time> edges_of(const Profile& profile) {
  std::vector<Time> edges = profile.times;
  const Time step = profile.step.value_or(edges.size() > 1 ? edges.back() - edges[edges.size() - 2] : 1h);
  if (edges.empty()) edges.emplace_back();
  while (edges.size() <= profile.factors.size()) edges.push_back(std::min(edges.back() + step, kLongestTime));
  return edges;
}

}  // namespace

void add_profiled(const Input& name, const ArrivalStage& whole, Time begin,
                  std::vector<ArrivalStage>& stages) {
  const Profile& profile = name.scenario().profiles[read_as<std::uint32_t>(form::Name::Profile, name)];
  if (!name.context().errors.empty()) return stages.push_back(whole);
  const Time until = name.scenario().until;
  const Time end = whole.length == kNever ? until : begin + whole.length;
  if (end == kNever && profile.repeat)
    name.fail("a profile that repeats never ends", R"(add until = "24h" at the top of the file)");

  const std::size_t first = stages.size();
  Time now = begin;
  const auto add = [&](double factor, Time to) {
    to = std::min(to, end);
    if (to <= now) return;
    const double gap = factor > 0 ? whole.gap / factor : std::numeric_limits<double>::infinity();
    if (stages.size() == first || stages.back().gap != gap)
      stages.push_back(
          {.kind = factor > 0 ? whole.kind : workload::ArrivalKind::Every, .gap = gap, .length = 0s});
    stages.back().length += to - std::exchange(now, to);
    if (++name.context().profile_steps > limits::kProfileSteps) {
      name.fail(fmt::format("the profiles of all tasks come to more than the limit of {} steps",
                            limits::kProfileSteps),
                "use longer steps, or an earlier until");
    }
  };
  const std::vector<Time> edges = edges_of(profile);
  const std::size_t days = std::max<std::size_t>(profile.days.size(), 1);
  for (std::int64_t pass = begin / edges.back();
       now < std::min(end, until) && (profile.repeat || std::cmp_less(pass, days)); ++pass) {
    const double day = profile.days.empty() ? 1 : profile.days[static_cast<std::size_t>(pass) % days];
    add(0, pass * edges.back() + edges.front());
    for (std::size_t step = 0; step < profile.factors.size(); ++step)
      add(day * profile.factors[step], pass * edges.back() + edges[step + 1]);
  }
  if (whole.length != kNever) add(0, end);
  if (stages.size() == first)
    stages.push_back(
        {.kind = workload::ArrivalKind::Every, .gap = std::numeric_limits<double>::infinity(), .length = 0s});
}

Distribution read_histogram(const Input& input) {
  input.expect_keys(syntax::words("bounds", "counts", "cumulative"));
  const auto bounds = read_as<std::vector<Time>>(form::Instants{.or_never = true},
                                                 input.require("bounds", R"(["100ms", "1s", "10s"])"));
  auto counts = read_as<std::vector<double>>(form::Numbers{}, input.require("counts", "[50, 40, 10]"));
  if (bounds.size() != counts.size() || bounds.size() > limits::kEntries) {
    input.fail(
        fmt::format("it has {} bounds and {} counts", bounds.size(), counts.size()),
        fmt::format("give the upper bound and the count of each bucket, for at most {}", limits::kEntries));
  }
  if (const auto flag = input.find("cumulative"); flag && read_as<bool>(form::Flag{}, *flag)) {
    if (!std::ranges::is_sorted(counts))
      input.fail_at({"counts"}, "cumulative counts never fall, and these do", "remove cumulative");
    std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
  }
  std::vector<Distribution> parts;
  std::vector<double> weights;
  for (std::size_t bucket = 0; bucket < bounds.size(); ++bucket) {
    if (counts[bucket] == 0) continue;
    if (bounds[bucket] == kNever) {
      input.fail_at({"bounds"}, "the last bucket is not empty, and nothing says how long its times are",
                    "give it the longest that you have seen as its bound");
    }
    parts.push_back(Distribution::uniform(bucket == 0 ? 0s : bounds[bucket - 1], bounds[bucket]));
    weights.push_back(counts[bucket]);
  }
  if (parts.empty()) input.fail_at({"counts"}, "every count is 0", "give some bucket a count");
  return Distribution::mixture(std::move(parts), std::move(weights));
}

void read(form::Numbers /*form*/, const Input& input, std::vector<double>& numbers) {
  constexpr form::Number kEach{.most = 1e15};
  numbers = input->remembered([&] {
    if (input->is(Value::Kind::Table)) {
      input.expect_keys(syntax::words("file", "column"));
      return read_number_column(input, input.require("file", R"("rate.csv")"), kEach);
    }
    std::vector<double> listed;
    for_one_or_each(input, [&](const Input& item) { listed.push_back(read_as<double>(kEach, item)); });
    return listed;
  });
}

Written write(form::Numbers /*form*/, const std::vector<double>& numbers, const Output& /*output*/) {
  if (numbers.empty()) return std::nullopt;
  return Value::list(Value::List(numbers.begin(), numbers.end()));
}

Shape shape(form::Numbers /*form*/) {
  return {"a list of numbers, or a column of a file", list_or_column(R"({"type": "number", "minimum": 0})")};
}

void read(form::Instants form, const Input& input, std::vector<Time>& times) {
  times = input->remembered([&] {
    if (input->is(Value::Kind::Table)) {
      input.expect_keys(syntax::kFileKeys);
      return read_time_column(input, input.require("file", R"("rate.csv")"),
                              form.or_never ? Blanks::Never : Blanks::Refuse);
    }
    std::vector<Time> listed;
    for_one_or_each(input, [&](const Input& item) {
      listed.push_back(read_as<Time>(form::Span{.or_never = form.or_never}, item));
    });
    return listed;
  });
  if (const auto last = std::ranges::adjacent_find(times, std::greater_equal{}); last != times.end()) {
    input.fail(fmt::format("time number {}, {}, is not after the one before it", last - times.begin() + 2,
                           spell_time(last[1])),
               "list them in rising order, each once");
  }
}

Written write(form::Instants /*form*/, const std::vector<Time>& times, const Output& output) {
  return times.empty() ? std::nullopt : Written{output.times(times)};
}

Shape shape(form::Instants form) {
  return {"a rising list of times, or a column of a file",
          list_or_column(shape(form::Span{.or_never = form.or_never}).schema)};
}

void read(form::Rate /*form*/, const Input& input, double& rate) {
  if (input->is_number()) {
    input.fail(to_text(*input) + " has no unit", fmt::format(R"(write "{}/s", in quotes)", to_text(*input)));
  }
  input.expect(Value::Kind::Text, R"(a rate such as "24/s")");
  rate = input.parsed([&] { return parse_rate(input->text()); });
}

Written write(form::Rate /*form*/, double rate, const Output& output) {
  return output.resolved ? Value{rate} : Value{spell_rate(rate)};
}

Shape shape(form::Rate /*form*/) {
  return {"a rate", R"({"type": "string", "examples": ["24/s", "100/m"]})"};
}

}  // namespace acksim::reading
