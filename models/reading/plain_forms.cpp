#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/version_text.hpp"
#include "models/reading/forms.hpp"
#include "models/settings/spare_workers.hpp"

namespace acksim::reading {
namespace {

/// The fix for text in place of a flag or number, which is most often the right value in quotes.
std::string unquote_fix(const Input& input) {
  if (!input->is(Value::Kind::Text)) return "";
  const std::string& text = input->text();
  if (same_letters(text, "true") || same_letters(text, "false")) return "write true or false, without quotes";
  return parse_number(text) ? "remove the quotes" : "";
}

/// As Celery takes None for a number of seconds such as `broker_heartbeat`.
bool none_is_zero(const form::Span& form) { return form.bare == 1s && !form.or_never && form.least == 0s; }

std::span<const std::string_view> words_of(const form::Choice& form) {
  return {form.words.begin(), std::ranges::find(form.words, std::string_view{})};
}

template <class Item>
std::uint32_t index_by_name(const std::vector<Item>& sorted, std::string_view name) {
  const auto found = std::ranges::lower_bound(sorted, name, {},
                                              [](const Item& item) -> std::string_view { return item.name; });
  return found != sorted.end() && found->name == name ? static_cast<std::uint32_t>(found - sorted.begin())
                                                      : kNone;
}

std::uint32_t worker_by_name(Context& context, std::string_view name) {
  const std::vector<WorkerName>& workers = context.scenario.workers;
  // A counterexample of `check` can name a spare of an autoscaler.
  if (name.find('+') != std::string_view::npos && !workers.empty() && !workers.back().is_spare) {
    context.workers.clear();
    add_spare_workers(context.scenario);
  }
  if (context.workers.empty()) {
    for (WorkerId id = 0; id < workers.size(); ++id) context.workers.emplace(workers[id].name, id);
  }
  const auto found = context.workers.find(name);
  return found != context.workers.end() ? found->second : kNone;
}

/// What `use` gives for the scenario's list of such things.
template <class Use>
auto with_list(form::Name form, const Scenario& scenario, Use use) {
  switch (form) {
    case form::Name::Queue: return use(scenario.queues);
    case form::Name::Resource: return use(scenario.resources);
    case form::Name::Group: return use(scenario.groups);
    case form::Name::Task: return use(scenario.tasks);
    case form::Name::Workflow: return use(scenario.workflows);
    case form::Name::Profile: return use(scenario.profiles);
    case form::Name::Worker: break;
  }
  return use(scenario.workers);
}

const char* noun_of(form::Name form) {
  return std::array{"queue", "resource", "group of workers", "task", "workflow", "worker", "profile"}.at(
      static_cast<std::size_t>(form));
}

}  // namespace

void read(form::Flag /*form*/, const Input& input, bool& flag) {
  // Celery takes None as false, and has it as the default of some flags.
  if (input.is_none()) {
    flag = false;
    return;
  }
  if (!input->is(Value::Kind::Boolean))
    input.mismatch("true or false", "write true or false, without quotes");
  flag = input->boolean();
}

Written write(form::Flag /*form*/, bool flag, const Output& /*output*/) { return flag; }

Shape shape(form::Flag /*form*/) { return {"true or false", R"({"enum": [true, false, "none"]})"}; }

void read(form::Text /*form*/, const Input& input, std::string& text) {
  if (!input->is(Value::Kind::Text)) input.mismatch("text", "write it in quotes");
  text = input->text();
}

Written write(form::Text /*form*/, const std::string& text, const Output& /*output*/) { return text; }

Shape shape(form::Text /*form*/) { return {"text", R"({"type": "string"})"}; }

void read(const form::Whole& form, const Input& input, std::int64_t& number) {
  if (form.or_none && input.is_none()) {
    number = kUnlimited;
    return;
  }
  // 1e6 is a fair way to write a count.
  if (!input->is_number() || input->number() != std::floor(input->number())) {
    input.mismatch(shape(form).words, unquote_fix(input));
  }
  const bool is_exact = input->is(Value::Kind::Integer);
  number = is_exact ? input->integer() : static_cast<std::int64_t>(std::clamp(input->number(), -9e18, 9e18));
  if (number < form.least) input.mismatch(shape(form).words, fmt::format("use {} or more", form.least));
  if (number > form.most || (!is_exact && input->number() > 9e18)) {
    input.fail(fmt::format("{} is past the limit of {}", to_text(*input), form.most), "use a smaller number");
  }
}

Written write(const form::Whole& form, std::int64_t number, const Output& output) {
  return form.or_none && number == kUnlimited ? output.none() : Value{number};
}

Shape shape(const form::Whole& form) {
  std::string words = "a whole number";
  if (form.least > -form::kBillion) words += fmt::format(" from {}", form.least);
  if (form.most < form::kBillion) words += fmt::format(" to {}", form.most);
  const std::string schema =
      fmt::format(R"({{"type": "integer", "minimum": {}, "maximum": {}}})", form.least, form.most);
  if (!form.or_none) return {words, schema};
  return {words + R"(, or "none")", fmt::format(R"({{"anyOf": [{}, {{"const": "none"}}]}})", schema)};
}

void read(const form::Number& form, const Input& input, double& number) {
  if (!input->is_number() || std::isnan(input->number()) || input->number() < form.least ||
      input->number() > form.most) {
    input.mismatch(shape(form).words, unquote_fix(input));
  }
  number = input->number();
}

Written write(const form::Number& /*form*/, double number, const Output& /*output*/) {
  return number == std::floor(number) && number < 1e15 ? Value{static_cast<std::int64_t>(number)}
                                                       : Value{number};
}

Shape shape(const form::Number& form) {
  return {fmt::format("a number from {} to {}", form.least, form.most),
          fmt::format(R"({{"type": "number", "minimum": {}, "maximum": {}}})", form.least, form.most)};
}

void read(const form::Span& form, const Input& input, Time& time) {
  if (none_is_zero(form) && input.is_none()) {
    time = 0s;
  } else if (input->is(Value::Kind::Text)) {
    time =
        form.or_never && input.is_none() ? kNever : input.parsed([&] { return parse_time(input->text()); });
  } else if (!input->is_number() || !std::isfinite(input->number())) {
    input.mismatch(shape(form).words, R"(write a number with a unit, in quotes: "200ms")");
  } else if (form.bare == 0s) {
    const std::string number = to_text(*input);
    input.fail(fmt::format("{} has no unit", number),
               fmt::format(R"(write "{0}s" or "{0}ms", in quotes)", number));
  } else {
    time = from_nanoseconds(input->number() * static_cast<double>(form.bare.count()));
    if (time > kLongestTime) {
      input.fail(
          fmt::format("{} is past the limit of {}", to_text(*input), spell_time(kLongestTime)),
          fmt::format("use a shorter time; a bare number counts in units of {}", spell_time(form.bare)));
    }
  }
  if (time == kNever && !form.or_never)
    input.mismatch("a time that comes", R"(write a time such as "200ms")");
  if (time < form.least) {
    input.mismatch(fmt::format("a time of {} or more", spell_time(form.least)));
  }
  if (form.zero_is_never && time == 0s) time = kNever;
}

Written write(const form::Span& form, Time time, const Output& output) {
  const bool can_be_bare = !output.resolved && form.bare > 0s && time < kNever && time % form.bare == 0s;
  return can_be_bare ? Value{time / form.bare} : output.time(time);
}

Shape shape(const form::Span& form) {
  std::string words = form.least < 0s ? "a time, which may be negative" : "a time";
  std::string schema = R"({"$ref": "#/$defs/time"})";
  if (form.bare > 0s) {
    words = form.bare == 1s ? "seconds or a time" : "milliseconds or a time";
    schema += R"(, {"type": "number", "minimum": 0})";
  }
  if (none_is_zero(form)) schema += R"(, {"const": "none"})";
  if (form.or_never) {
    words += R"(, or "never")";
    schema += R"(, {"enum": ["never", "none"]})";
  }
  return {words, form.bare > 0s || form.or_never ? fmt::format(R"({{"anyOf": [{}]}})", schema) : schema};
}

std::size_t read_choice(const form::Choice& form, const Input& input) {
  const std::span<const std::string_view> words = words_of(form);
  if (!input->is(Value::Kind::Text)) input.mismatch(shape(form).words);
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (same_letters(words[index], input->text())) return index;
  }
  input.mismatch(shape(form).words, suggest(input->text(), words));
}

Shape shape(const form::Choice& form) {
  const std::span<const std::string_view> words = words_of(form);
  const std::string others = fmt::format(R"("{}" or )", fmt::join(words.first(words.size() - 1), R"(", ")"));
  return {fmt::format(R"({}"{}")", words.size() > 1 ? others : "", words.back()),
          fmt::format(R"({{"enum": ["{}"]}})", fmt::join(words, R"(", ")"))};
}

void read(const form::Release& form, const Input& input, Version& version) {
  constexpr const char* kFix = R"(write it in quotes, with at least two numbers: "3.10", "5.6.3")";
  if (!input->is(Value::Kind::Text)) input.mismatch("a version", kFix);
  const std::optional<Version> parsed = parse_version(input->text());
  if (!parsed) input.mismatch("a version", kFix);
  version = *parsed;
  if (version < Version{form.major, form.minor}) {
    input.fail(fmt::format("the rules of release {} are not modelled", version.text()),
               fmt::format(R"(use "{}.{}" or later)", form.major, form.minor));
  }
}

Written write(const form::Release& /*form*/, Version version, const Output& /*output*/) {
  return version.text();
}

Shape shape(const form::Release& form) {
  return {fmt::format(R"(a version from "{}.{}")", form.major, form.minor),
          R"({"type": "string", "pattern": "^v?[0-9]+\\.[0-9]+(\\..*)?$"})"};
}

std::uint32_t look_up(form::Name form, const Input& input, std::string_view name) {
  const Scenario& scenario = input.scenario();
  const std::uint32_t index =
      form == form::Name::Worker
          ? worker_by_name(input.context(), name)
          : with_list(form, scenario, [&](const auto& list) { return index_by_name(list, name); });
  if (index != kNone) return index;
  // After an error workers get no names.
  if (form == form::Name::Worker && !input.context().errors.empty()) return 0;
  std::vector<std::string_view> names;
  with_list(form, scenario, [&](const auto& list) {
    for (const auto& item : list) names.emplace_back(item.name);
  });
  input.fail(fmt::format("no {} is called {}", noun_of(form), excerpt(name)),
             names.empty() ? fmt::format("declare the {} first", noun_of(form)) : suggest(name, names));
}

void read(form::Name form, const Input& input, std::uint32_t& index) {
  if (!input->is(Value::Kind::Text)) input.mismatch(shape(form).words, "write the name in quotes");
  index = look_up(form, input, input->text());
}

Written write(form::Name form, std::uint32_t index, const Output& output) {
  return with_list(form, output.scenario, [&](const auto& list) {
    return index < list.size() ? Written{list[index].name} : std::nullopt;
  });
}

Shape shape(form::Name form) {
  return {fmt::format("the name of a {}", noun_of(form)), R"({"type": "string"})"};
}

}  // namespace acksim::reading
