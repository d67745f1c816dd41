// `beat_schedule`: its entries become the arrivals of their tasks.
#include <algorithm>
#include <cstring>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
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
  // A field may be a list, a tuple or a set.
  std::string text = boost::replace_all_copy(written->text(), ", ", ",");
  boost::replace_all(text, ",)", ")");
  std::erase_if(text, boost::is_any_of("[]{}()"));
  const std::vector<std::string_view> words = reading::split_words(text);
  // "<freq: 5.00 minutes>" is rounded, so only a whole number can be believed.
  if (words.size() == 3 && words[0] == "<freq:" && words[1].ends_with(".00"))
    return {fmt::format("{}{}", words[1], words[2].front()), written->place()};
  if (words.size() != 7 || words[0] != "<crontab:") {
    written.fail("this kind of schedule cannot be read",
                 R"(write a number of seconds, or a crontab such as "*/5 * * * *")");
  }
  const bool has_weekday_third = words[6] == "m/h/d/dM/MY>";
  return {has_weekday_third ? fmt::format("{} {} {} {} {}", words[1], words[2], words[4], words[5], words[3])
                            : fmt::to_string(fmt::join(std::span{words}.subspan(1, 5), " ")),
          written->place()};
}

/// Those of an entry's options that a task has keys for, as these keys.
Value keys_from_options(const Input& entry) {
  Value keys = Value::table({});
  const std::optional<Input> options = entry.find("options");
  if (!options || !is_stated(&**options)) return keys;
  options->expect_keys(syntax::words("queue", "priority", "expires", "countdown", "ignore_result",
                                     "serializer", "compression", "headers", "delivery_mode"));
  refuse_own_delivery_mode(*options);
  for (const char* key : {"queue", "priority", "ignore_result", "expires", "countdown"}) {
    const Value* value = (*options)->find(key);
    const bool is_time = is_among(key, syntax::words("expires", "countdown"));
    if (is_stated(value)) put(keys, {key}, is_time ? as_time(*value) : *value);
  }
  return keys;
}

bool is_default_scheduler(std::string_view name) {
  return name.ends_with("PersistentScheduler") || same_letters(name, "none");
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
  const bool has_arrivals = task.find("arrivals") != nullptr;
  Value::List schedules;
  std::optional<Value> keys;
  for (const Value::Entry& written : (*schedule)->entries()) {
    if (const Value* its = written.value.find("task"); its == nullptr || *its != name) continue;
    const Input entry = schedule->entry(written);
    if (has_arrivals && at(task, {"arrivals", "schedule"}) == nullptr) {
      entry.note("its task has arrivals of its own, which take its place");
      continue;
    }
    const Value own = keys_from_options(entry);
    if (keys.value_or(own) != own) {
      entry.fail("its options differ from those of another entry for the same task",
                 "remove this entry, and state it as another task with arrivals = { schedule = ... }");
    }
    keys = own;
    if (has_arrivals) continue;
    if (const Value* relative = entry->find("relative"); is_stated(relative) && *relative != Value{false})
      entry.fail_at({"relative"}, "a schedule that is rounded to the clock is not modelled", "use a crontab");
    schedules.push_back(schedule_in(entry.require("schedule", "300")));
  }
  if (!keys) return;
  if (!has_arrivals) put(task, {"arrivals", "schedule"}, Value::list(schedules, schedules.front().place()));
  for (const auto& [key, value] : keys->entries()) {
    if (key == "ignore_result") {
      put(task, {"options", key}, value);
    } else if (task.find(key) == nullptr) {
      put(task, {key}, value);
    }
  }
}

void check_embedded_beat(const Input& worker, const Scenario& scenario) {
  const Value* pool = worker->find("pool");
  if (pool != nullptr && (same_letters(to_text(*pool), "gevent") || same_letters(to_text(*pool), "eventlet")))
    worker.fail_at({"pool"}, "Celery does not start this pool with --beat", "remove --beat");
  const auto is_scheduled = [](const workload::Schedule& each) { return each.arrivals.front().is_live; };
  if (std::ranges::none_of(scenario.tasks, is_scheduled) &&
      std::ranges::none_of(scenario.workflows, is_scheduled))
    return;
  const auto check_scheduler = [](const Input& place, std::string_view name) {
    if (is_default_scheduler(name)) return;
    place.fail("in a worker only Celery's own scheduler is modelled, and others may share their state",
               "remove --beat if just one of them publishes, and otherwise remove this");
  };
  for_each_flag(worker, [&](const Flag& flag, const Input& place) {
    if (flag.name == "--scheduler") check_scheduler(place, flag.value);
  });
  const std::optional<Input> settings = worker.find("settings");
  if (!settings) return;
  if (const auto name = settings->find("beat_scheduler")) check_scheduler(*name, to_text(**name));
  if (scenario.beat.keeps_schedule_file && is_stated((*settings)->find("beat_cron_starting_deadline"))) {
    settings->fail_at({"beat_cron_starting_deadline"}, "a deadline for missed crontabs is not modelled",
                      "remove it, or beat.keeps_schedule_file");
  }
}

}  // namespace acksim::celery
