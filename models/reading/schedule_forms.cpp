// Intervals and crontabs, and the clock that crontabs go by.
#include "models/reading/forms.hpp"
#include "models/reading/pasted.hpp"

namespace acksim::reading {

void read(form::BeatSchedule /*form*/, const Input& input, workload::BeatSchedule& schedule) {
  for_one_or_each(input, [&](const Input& item) {
    workload::BeatEntry& entry = schedule.entries.emplace_back();
    if (item->is(Value::Kind::Text) &&
        (item->text().find('*') != std::string::npos || split_words(item->text()).size() > 3)) {
      entry.crontab = item.parsed([&] { return Crontab{item->text()}; });
    } else {
      read(form::Span{.least = 1ms, .bare = 1s}, item, entry.interval);
    }
  });
}

Written write(form::BeatSchedule /*form*/, const workload::BeatSchedule& schedule, const Output& output) {
  Value::List items;
  for (const workload::BeatEntry& entry : schedule.entries)
    items.push_back(entry.crontab ? Value{entry.crontab->text()} : output.time(entry.interval));
  return items.size() == 1 ? items.front() : Value::list(std::move(items));
}

void read(form::WallClock /*form*/, const Input& input, Time& time) {
  input.expect(Value::Kind::Text, R"(a date and time such as "2024-01-05 08:30")");
  time = input.parsed([&] { return parse_wall_clock(input->text()); });
}

Written write(form::WallClock /*form*/, Time time, const Output& /*output*/) {
  return spell_wall_clock(time);
}

Shape shape(form::WallClock /*form*/) { return {"a date and time", shape(form::Text{}).schema}; }

}  // namespace acksim::reading
