// The forms of what ties messages together: the tasks that follow one, the steps of a workflow, and keys.
#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/formats/syntax.hpp"
#include "models/reading/forms.hpp"

namespace acksim::reading {
namespace {

using Kind = Value::Kind;
using workload::Keys;
using workload::Step;

constexpr form::Whole kGroupCount{.least = 1, .most = workload::kMostPublishedAtOnce};
constexpr form::Whole kKeyCount{.least = 1};
constexpr form::Wholes kKeyList{};

Step read_step(const Input& input) {
  if (input->is(Kind::Text)) return {.tasks = {read_as<TaskId>(form::Name::Task, input)}};
  input.expect(Kind::Table, R"(the name of a task, or a group such as { group = "page", count = 6 })");
  input.expect_keys(syntax::words("group", "count"));
  Step step{.tasks = read_as<std::vector<TaskId>>(form::TaskNames{}, input.require("group", R"("page")")),
            .is_group = true};
  if (const auto count = input.find("count")) read(kGroupCount, *count, step.count);
  if (std::ssize(step.tasks) * step.count > kGroupCount.most)
    input.fail(fmt::format("a group has at most {} tasks", kGroupCount.most), "lower its count");
  return step;
}

}  // namespace

void read(form::TaskNames /*form*/, const Input& input, std::vector<TaskId>& tasks) {
  for_one_or_each(input,
                  [&](const Input& item) { tasks.push_back(read_as<TaskId>(form::Name::Task, item)); });
}

Written write(form::TaskNames /*form*/, const std::vector<TaskId>& tasks, const Output& output) {
  if (tasks.empty()) return std::nullopt;
  Value::List names;
  for (const TaskId task : tasks) names.emplace_back(output.scenario.tasks.at(task).name);
  return names.size() == 1 && !output.resolved ? names.front() : Value::list(std::move(names));
}

Shape shape(form::TaskNames /*form*/) {
  return {
      "the name of a task, or a list",
      R"({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}]})"};
}

void read(form::Steps /*form*/, const Input& input, std::vector<Step>& steps) {
  input.expect(Kind::List, R"(a list such as ["charge", "invoice"])");
  if (input->items().size() > limits::kEntries)
    input.fail(fmt::format("a workflow has at most {} steps", limits::kEntries), "use fewer");
  for_one_or_each(input, [&](const Input& item) {
    const bool follows_group = !steps.empty() && steps.back().is_group;
    if (steps.emplace_back(read_step(item)).is_group && follows_group)
      item.fail("a group as the body of a chord is not modelled", "put a task between the two groups");
  });
}

Written write(form::Steps /*form*/, const std::vector<Step>& steps, const Output& output) {
  Value::List items;
  for (const Step& step : steps) {
    const Value names = write(form::TaskNames{}, step.tasks, output).value_or(Value{});
    items.push_back(step.is_group ? Value::table({{"group", names}, {"count", step.count}})
                                  : Value{output.scenario.tasks.at(step.tasks.front()).name});
  }
  return Value::list(std::move(items));
}

Shape shape(form::Steps /*form*/) {
  return {R"(a list of names of tasks, and of groups such as { group = "page", count = 6 })",
          fmt::format(R"({{"type": "array", "minItems": 1, "items": {{"anyOf": [{{"type": "string"}}, )"
                      R"({{"type": "object", "properties": {{"group": {}, "count": {}}}, )"
                      R"("required": ["group"], "additionalProperties": false}}]}}}})",
                      shape(form::TaskNames{}).schema, shape(kGroupCount).schema)};
}

void read(form::Keys form, const Input& input, Keys& keys) {
  if (input->is(Kind::Text)) {
    if (input->text() != "job") input.mismatch(shape(form).words);
  } else if (input->is(Kind::Table) && !input.has("file")) {
    input.expect_keys(syntax::words("among"));
    read(kKeyCount, input.require("among", "100"), keys.among);
  } else {
    read(kKeyList, input, keys.list);
  }
}

Written write(form::Keys /*form*/, const Keys& keys, const Output& output) {
  if (keys.among > 0) return Value::table({{"among", keys.among}});
  return keys.list.empty() ? Value{"job"} : write(kKeyList, keys.list, output);
}

Shape shape(form::Keys /*form*/) {
  return {R"("job", { among = N }, or a whole number or a list of them)",
          fmt::format(R"({{"anyOf": [{{"enum": ["job"]}}, {}, {{"type": "object", "properties": )"
                      R"({{"among": {}}}, "required": ["among"], "additionalProperties": false}}]}})",
                      shape(kKeyList).schema, shape(kKeyCount).schema)};
}

}  // namespace acksim::reading
