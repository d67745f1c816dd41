// `beat_schedule`: each entry becomes the arrivals of its task.
#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "models/reading/pasted.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

std::string task_of(const Input& entry) {
  entry.expect_keys(
      syntax::words("task", "schedule", "args", "kwargs", "options", "relative", "description"));
  return to_text(*entry.require("task", R"("shop.cleanup")"));
}

/// `celery inspect conf` prints a crontab with the order of its fields, which differs between releases.
Value schedule_in(const Input& written) {
  if (!written->is(Value::Kind::Text) || !written->text().starts_with('<')) return as_time(*written);
  const std::vector<std::string_view> words = reading::split_words(written->text());
  if (words.size() != 7 || words[0] != "<crontab:") {
    written.fail("this kind of schedule cannot be read",
                 R"(write a number of seconds, or a crontab such as "*/5 * * * *")");
  }
  const bool has_weekday_third = words[6] == "(m/h/d/dM/MY)>";
  return {has_weekday_third ? fmt::format("{} {} {} {} {}", words[1], words[2], words[4], words[5], words[3])
                            : fmt::to_string(fmt::join(std::span{words}.subspan(1, 5), " ")),
          written->place()};
}

void apply_entry(const Input& entry, Value& task) {
  if (task.find("arrivals") == nullptr) {
    if (const Value* relative = entry->find("relative"); is_stated(relative) && *relative != Value{false})
      entry.fail_at({"relative"}, "a schedule that is rounded to the clock is not modelled", "use a crontab");
    put(task, {"arrivals", "schedule"}, schedule_in(entry.require("schedule", "300")));
  } else if (at(task, {"arrivals", "schedule"}) == nullptr) {
    return entry.note("its task has arrivals of its own, so it changes nothing here");
  }
  const std::optional<Input> options = entry.find("options");
  if (!options) return;
  options->expect_keys(syntax::words("queue", "priority", "expires", "countdown", "ignore_result",
                                     "serializer", "compression", "headers", "delivery_mode"));
  for (const auto& [key, value] : (*options)->entries()) {
    if (!is_stated(&value) || task.find(key) != nullptr) continue;
    if (key == "queue" || key == "priority") put(task, {key}, value);
    if (key == "expires" || key == "countdown") put(task, {key}, as_time(value));
    if (key == "ignore_result") put(task, {"options", key}, value);
  }
}

}  // namespace

Value as_time(const Value& written) {
  if (written.is_number()) return {to_text(written) + 's', written.place()};
  if (!written.is(Value::Kind::Text) || std::ranges::count(written.text(), ':') != 2) return written;
  // "1 day, 2:30:00"
  std::string text = written.text() + 's';
  for (const auto& [from, to] : {std::pair{" days, ", "d"}, {" day, ", "d"}, {":", "h"}, {":", "m"}}) {
    if (const std::size_t place = text.find(from); place != std::string::npos)
      text.replace(place, std::strlen(from), to);
  }
  return {text, written.place()};
}

void check_beat_schedule(const Input& tasks, const Application& app) {
  const std::optional<Input> schedule = app.find("beat_schedule");
  if (!schedule) return;
  schedule->expect(Value::Kind::Table, "a table of entries");
  std::vector<std::string> absent;
  for (const Value::Entry& entry : (*schedule)->entries()) {
    tasks.context().attempt([&] {
      const std::string name = task_of(schedule->entry(entry));
      refuse_unclear_name(tasks, schedule->entry(entry), name);
      if (std::ranges::count(tasks->entries(), name, real_name) == 0) absent.push_back(excerpt(name));
    });
  }
  if (!absent.empty())
    schedule->note(fmt::format("the scenario has no task called {}, so that load is left out",
                               fmt::join(absent, " or ")));
}

void apply_beat_schedule(const Input& input, const Application& app, Value& task) {
  const std::optional<Input> schedule = app.find("beat_schedule");
  if (!schedule || !is_table(&**schedule)) return;
  const Value name{real_name({std::string{input.key()}, task})};
  bool has_entry = false;
  for (const Value::Entry& entry : (*schedule)->entries()) {
    if (const Value* its = entry.value.find("task"); its == nullptr || *its != name) continue;
    if (std::exchange(has_entry, true) && !input.has("arrivals")) {
      schedule->entry(entry).fail(
          "a task has only one schedule here",
          "remove this entry, and state it as another task with arrivals = { schedule = ... }");
    }
    apply_entry(schedule->entry(entry), task);
  }
}

}  // namespace acksim::celery
