#include "validation/import/load/families.hpp"

#include <numeric>

#include "validation/import/load/chords.hpp"

namespace acksim::validation {
namespace {

/// What one call publishes: a message, or a run of a workflow.
struct Unit {
  std::size_t kind = 0;  // The index of its task or workflow.
  std::uint32_t first = 0;
  MessageNumbers members;  // Of a run: by step, then by task.
};

/// By the task that failed and the task that followed: the message that each failure published.
using ErrorLinks = std::map<std::pair<TaskId, TaskId>, std::map<std::uint32_t, std::uint32_t>>;

/// What nearly every failure of a task publishes is its error link, and so no child like the others.
ErrorLinks take_error_links(Kin& kin) {
  const TracedRun& traced = kin.traced;
  ErrorLinks links;
  std::vector<std::size_t> failures(traced.task_names().size());
  for (const std::uint32_t number : traced.order()) {
    if (traced.rows(number).back().fate != Fate::Failed) continue;
    ++failures[traced.task(number)];
    for (const std::uint32_t child : kin.children[number]) {
      if (kin.follows_work(child)) links[{traced.task(number), traced.task(child)}].emplace(number, child);
    }
  }
  std::erase_if(links,
                [&](const auto& link) { return 5 * link.second.size() < 4 * failures[link.first.first]; });
  for (const auto& [tasks, children] : links) {
    for (const auto& [parent, child] : children) std::erase(kin.children[parent], child);
  }
  return links;
}

class FamilySorter {
 public:
  FamilySorter(const TracedRun& traced, bool celery, bool by_rates)
      : traced_(traced),
        by_rates_(by_rates),
        kin_(traced),
        error_links_(celery ? take_error_links(kin_) : ErrorLinks{}),
        chords_(celery ? find_chords(kin_) : std::vector<Chord>{}),
        chord_of_(traced.bound(), kNone),
        is_body_(traced.bound()),
        is_taken_(traced.bound()),
        is_chained_(traced.task_names().size()),
        kinds_(traced.task_names().size()) {
    if (by_rates) add_open_chords(kin_, chords_);
    for (std::uint32_t index = 0; index < chords_.size(); ++index) {
      for (const std::uint32_t member : chords_[index].header) chord_of_[member] = index;
      is_body_[chords_[index].body] = true;
      is_taken_[chords_[index].poll] = true;  // The model adds its own.
    }
    for (const auto& [tasks, children] : error_links_) {
      for (const auto& [parent, child] : children) is_taken_[child] = true;
    }
    if (celery) find_chained_tasks();
  }

  std::vector<Publishable> sort() {
    std::map<std::pair<std::uint32_t, std::size_t>, std::vector<Unit>> called;  // By parent and kind.
    for (const std::uint32_t number : traced_.order()) {
      if (is_taken_[number]) continue;
      Unit unit = take_unit(number);
      const std::uint32_t parent = kin_.parent[number];
      if (parent != 0) {
        called[{parent, unit.kind}].push_back(std::move(unit));
      } else {
        ++kinds_[unit.kind].own;
        if (!unit.members.empty()) kinds_[unit.kind].starts.push_back(start_of(unit));
        enter(std::move(unit));
      }
    }
    std::vector<Made> made;
    for (auto& [key, units] : called) {
      made.push_back({key.first, key.second, std::ssize(units), std::ssize(kinds_[key.second].entries),
                      units[units.size() / 2].first});
      for (Unit& unit : units) enter(std::move(unit));
    }
    for (const auto& [kind, runs] : runs_) enter_members(kinds_[kind], runs);
    enter_error_links();
    add_calls(made);
    return std::move(kinds_);
  }

 private:
  /// What one message published of one kind.
  struct Made {
    std::uint32_t parent;
    std::size_t kind;
    std::int64_t count;
    std::int64_t entry;
    std::uint32_t middle;  // One of those messages.
  };

  /// The message, or the first of the header, if that is all that it published, and after its work.
  [[nodiscard]] std::uint32_t sole_follower(std::uint32_t number) const {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    for (const std::uint32_t child : kin_.children[number]) {
      if (is_body_[child] || (is_taken_[child] && chord_of_[child] == kNone)) continue;
      if (first != 0 && (chord_of_[child] == kNone || chord_of_[child] != chord_of_[first])) return 0;
      if (first == 0) first = child;
      last = child;
    }
    return first != 0 && kin_.follows_work(last) ? first : 0;
  }

  /// Events do not tell the next step of a chain from a last call. It counts as a step where it is the rule.
  void find_chained_tasks() {
    struct Counts {
      std::size_t all = 0;
      std::size_t parents = 0;
      std::size_t followed = 0;
    };
    std::vector<Counts> by_task(is_chained_.size());
    for (const std::uint32_t number : traced_.order()) {
      Counts& counts = by_task[traced_.task(number)];
      counts.all += traced_.has_succeeded(number) ? 1 : 0;
      counts.parents += kin_.children[number].empty() ? 0 : 1;
      counts.followed += sole_follower(number) != 0 ? 1 : 0;
    }
    for (std::size_t task = 0; task < by_task.size(); ++task) {
      const auto [all, parents, followed] = by_task[task];
      is_chained_[task] = 10 * followed >= 9 * parents && 2 * followed > all;
    }
  }

  FlowStep take_header(const Chord& chord, Unit& unit) {
    std::map<TaskId, MessageNumbers> by_task;
    for (const std::uint32_t member : chord.header) by_task[traced_.task(member)].push_back(member);
    std::size_t count = 0;
    for (const auto& [task, members] : by_task) count = std::gcd(count, members.size());
    FlowStep step{.count = static_cast<std::uint32_t>(count), .is_group = true};
    for (const auto& [task, members] : by_task) {
      step.tasks.insert(step.tasks.end(), members.size() / count, task);
      unit.members.insert(unit.members.end(), members.begin(), members.end());
    }
    return step;
  }

  [[nodiscard]] bool can_begin_chord(std::uint32_t number) const {
    if (chord_of_[number] == kNone) return false;
    const Chord& chord = chords_[chord_of_[number]];
    return (chord.body == 0 || !is_taken_[chord.body]) &&
           std::ranges::none_of(chord.header, [&](std::uint32_t member) { return is_taken_[member]; });
  }

  /// Follows the chain from this message. A task that comes round again ends it, and is then called.
  Unit take_unit(std::uint32_t first) {
    Unit unit{.kind = traced_.task(first), .first = first};
    std::vector<FlowStep> steps;
    for (std::uint32_t next = first; next != 0;) {
      if (can_begin_chord(next)) {
        const Chord& chord = chords_[chord_of_[next]];
        steps.push_back(take_header(chord, unit));
        next = chord.body;
        if (next == 0) break;
      }
      unit.members.push_back(next);
      steps.push_back({.tasks = {traced_.task(next)}});
      next = is_chained_[traced_.task(next)] ? sole_follower(next) : 0;
      const auto has_it = [&](const FlowStep& step) { return step.tasks.front() == traced_.task(next); };
      if (next != 0 && (is_taken_[next] || std::ranges::any_of(steps, has_it))) next = 0;
    }
    for (const std::uint32_t member : unit.members) is_taken_[member] = true;
    // Under --rates chance breaks chains anew. So one that a failure or the recording's end broke off counts
    // as a run of the whole.
    if (const auto longer = shapes_.upper_bound(steps);
        by_rates_ && longer != shapes_.end() &&
        (steps.back().is_group || !traced_.has_succeeded(unit.members.back())) &&
        std::ranges::mismatch(steps, longer->first).in1 == steps.end())
      steps = longer->first;
    if (steps.size() == 1 && !steps.front().is_group) return {.kind = unit.kind, .first = first};
    const auto [shape, is_new] = shapes_.try_emplace(steps, kinds_.size());
    if (is_new) kinds_.push_back({.steps = std::move(steps)});
    unit.kind = shape->second;
    return unit;
  }

  /// A replay publishes a header all at once, so it does that at the mean of the real times.
  [[nodiscard]] Time start_of(const Unit& unit) const {
    const FlowStep& step = kinds_[unit.kind].steps.front();
    const std::span header = std::span{unit.members}.first(step.tasks.size() * step.count);
    Time after{};
    for (const std::uint32_t member : header) after += traced_.arrival(member) - traced_.arrival(unit.first);
    return traced_.arrival(unit.first) +
           std::chrono::floor<std::chrono::microseconds>(after / std::ssize(header));
  }

  void enter(Unit unit) {
    kinds_[unit.kind].entries.push_back(unit.first);
    if (!unit.members.empty()) runs_[unit.kind].push_back(std::move(unit.members));
  }

  void enter_members(Publishable& workflow, std::span<const MessageNumbers> runs) {
    std::size_t offset = 0;
    for (const FlowStep& step : workflow.steps) {
      for (const TaskId id : step.tasks) {
        Publishable& task = kinds_[id];
        ++task.places;
        workflow.first_entries.push_back(std::ssize(task.entries));
        for (const MessageNumbers& run : runs) {
          if (offset < run.size())
            std::ranges::copy(std::span{run}.subspan(offset, step.count), std::back_inserter(task.entries));
        }
        offset += step.count;
      }
    }
  }

  /// The model gives a linked message the entry of the one that failed, so the others get stand-ins.
  void enter_error_links() {
    for (const auto& [tasks, children] : error_links_) {
      Publishable& failing = kinds_[tasks.first];
      Publishable& linked = kinds_[tasks.second];
      failing.error_links.push_back(tasks.second);
      ++linked.places;
      if (by_rates_ || !linked.entries.empty() || &failing == &linked) {
        for (const auto& [parent, child] : children) linked.entries.push_back(child);
        continue;
      }
      for (const std::uint32_t parent : failing.entries) {
        const auto child = children.lower_bound(parent);
        linked.entries.push_back((child != children.end() ? child : children.begin())->second);
      }
    }
  }

  void add_calls(std::span<const Made> all) {
    std::vector<std::size_t> entry_of(traced_.bound());
    for (std::size_t task = 0; task < is_chained_.size(); ++task) {
      for (std::size_t entry = 0; entry < kinds_[task].entries.size(); ++entry)
        entry_of[kinds_[task].entries[entry]] = entry;
    }
    struct Moments {
      std::vector<Time> from_start;
      std::size_t at_end = 0;
    };
    std::map<std::pair<TaskId, std::size_t>, Moments> moments;
    for (const Made& made : all) {
      Publishable& task = kinds_[traced_.task(made.parent)];
      if (task.entries.empty()) continue;  // It polled for a chord.
      const auto [found, is_new] = task.calls.try_emplace(made.kind);
      TracedCall& call = found->second;
      if (is_new) {
        call.counts = call.entries = std::vector<std::int64_t>(task.entries.size());
        ++kinds_[made.kind].places;
      }
      call.counts[entry_of[made.parent]] = made.count;
      call.entries[entry_of[made.parent]] = made.entry;
      const Time started = traced_.rows(made.parent).back().started;
      Moments& when = moments[{traced_.task(made.parent), made.kind}];
      if (started != kNever) when.from_start.push_back(std::max(0ns, traced_.arrival(made.middle) - started));
      when.at_end += kin_.follows_work(made.middle) ? 1 : 0;
    }
    for (auto& [key, when] : moments) {
      if (10 * when.at_end < 7 * when.from_start.size())
        kinds_[key.first].calls[key.second].at = median_of(std::move(when.from_start));
    }
  }

  const TracedRun& traced_;
  bool by_rates_;
  Kin kin_;
  ErrorLinks error_links_;
  std::vector<Chord> chords_;
  std::vector<std::uint32_t> chord_of_;  // By number, for the members of headers.
  std::vector<bool> is_body_;
  std::vector<bool> is_taken_;
  std::vector<bool> is_chained_;  // By task.
  std::vector<Publishable> kinds_;
  std::map<std::vector<FlowStep>, std::size_t> shapes_;
  std::map<std::size_t, std::vector<MessageNumbers>> runs_;  // By workflow, in the order of its entries.
};

}  // namespace

std::vector<Publishable> sort_into_families(const TracedRun& traced, bool celery, bool by_rates) {
  if (traced.has_parents()) return FamilySorter{traced, celery, by_rates}.sort();
  std::vector<Publishable> tasks(traced.task_names().size());
  for (TaskId id = 0; id < tasks.size(); ++id)
    tasks[id].entries.reserve(tasks[id].own = traced.messages_of(id));
  for (const std::uint32_t number : traced.order()) tasks[traced.task(number)].entries.push_back(number);
  return tasks;
}

}  // namespace acksim::validation
