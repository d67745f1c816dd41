#include "validation/import/load/chords.hpp"

#include <map>
#include <set>
#include <tuple>

namespace acksim::validation {
namespace {

constexpr std::string_view kPollingTask = "celery.chord_unlock";
constexpr Time kReportLag = 100ms;     // From the end of the work until the main process has reported it.
constexpr Time kLongestStall = 500ms;  // Between two publishes of one group.
constexpr Time kUsualStep = 30ms;      // The same, in the median.
constexpr double kLeastShare = 0.8;    // Of the messages that must fit, for a task to count as a header.

Time end_of(const TracedRun& traced, std::uint32_t number) { return traced.rows(number).back().finished; }

/// Messages of these tasks that one publisher sent back to back.
std::vector<MessageNumbers> bursts_of(const Kin& kin, const std::set<TaskId>& tasks) {
  const TracedRun& traced = kin.traced;
  std::vector<MessageNumbers> bursts;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> latest;
  for (const std::uint32_t number : traced.order()) {
    if (!tasks.contains(traced.task(number))) continue;
    const auto [found, is_new] =
        latest.try_emplace({kin.parent[number], traced.run().trace_of(number).publisher}, 0);
    if (is_new || traced.arrival(number) - traced.arrival(bursts[found->second].back()) > kLongestStall) {
      found->second = bursts.size();
      bursts.emplace_back();
    }
    bursts[found->second].push_back(number);
  }
  return bursts;
}

/// The chords of one task as a body, where the backend counts the header.
class CountedChords {
 public:
  /// `bodies` is by parent.
  CountedChords(const Kin& kin, std::map<std::uint32_t, std::uint32_t> bodies)
      : traced_(kin.traced), bodies_(std::move(bodies)) {
    std::set<TaskId> tasks;
    for (const auto& [parent, body] : bodies_) tasks.insert(traced_.task(parent));
    bursts_ = bursts_of(kin, tasks);
  }

  /// None if the messages do not look like headers.
  std::vector<Chord> find() {
    std::vector<Chord> chords = cut_all();
    std::map<std::size_t, std::size_t> sizes;
    for (const Chord& chord : chords) ++sizes[chord.header.size()];
    const auto [size, count] =
        *std::ranges::max_element(sizes, {}, [](const auto& each) { return each.second; });
    if (2 * count > chords.size() && count < chords.size()) {
      usual_size_ = size;
      chords = cut_all();
    }
    return are_plausible(chords) ? chords : std::vector<Chord>{};
  }

 private:
  [[nodiscard]] bool can_join(std::uint32_t member, std::uint32_t last) const {
    const Time deadline = std::max(traced_.arrival(bodies_.at(last)), end_of(traced_, last));
    return end_of(traced_, member) - kReportLag <= deadline || traced_.run().trace_of(member).is_incomplete;
  }

  [[nodiscard]] Time step_before(const MessageNumbers& burst, std::size_t index) const {
    return traced_.arrival(burst[index]) - traced_.arrival(burst[index - 1]);
  }

  /// Of the places from `low` to `high`, the one that gives the usual size, or else has the longest pause.
  [[nodiscard]] std::size_t best_cut(const MessageNumbers& burst, std::size_t low, std::size_t high,
                                     std::size_t usual) const {
    if (usual_size_ != 0 && low <= usual && usual <= high) return usual;
    if (low == 0 || high == burst.size()) return low == 0 ? 0 : high;
    std::size_t best = low;
    for (std::size_t cut = low; cut <= high; ++cut) {
      if (step_before(burst, cut) > step_before(burst, best)) best = cut;
    }
    return best;
  }

  void cut(const MessageNumbers& burst, std::vector<Chord>& chords) const {
    std::vector<std::size_t> lasts;
    for (std::size_t index = 0; index < burst.size(); ++index) {
      if (bodies_.contains(burst[index])) lasts.push_back(index);
    }
    std::size_t free = 0;
    for (std::size_t each = 0; each < lasts.size(); ++each) {
      const std::size_t last = lasts[each];
      const std::size_t next = each + 1 < lasts.size() ? lasts[each + 1] : burst.size();
      std::size_t begin = last;
      while (begin > free && can_join(burst[begin - 1], burst[last])) --begin;
      std::size_t most = last + 1;
      while (most < next && can_join(burst[most], burst[last])) ++most;
      // The next header takes what it can of the rest, and the cut is where both would do.
      std::size_t least = next;
      while (next < burst.size() && least > last + 1 && can_join(burst[least - 1], burst[next])) --least;
      free = least > most ? most : best_cut(burst, least, most, begin + usual_size_);
      const std::span header = std::span{burst}.subspan(begin, free - begin);
      chords.push_back({.header = {header.begin(), header.end()}, .body = bodies_.at(burst[last])});
    }
  }

  [[nodiscard]] std::vector<Chord> cut_all() const {
    std::vector<Chord> chords;
    for (const MessageNumbers& burst : bursts_) cut(burst, chords);
    return chords;
  }

  /// A task that only sometimes publishes another leaves the same parents, but its messages come apart, and
  /// finish in any order.
  [[nodiscard]] bool are_plausible(std::span<const Chord> chords) const {
    std::size_t candidates = 0;
    for (const MessageNumbers& burst : bursts_) {
      if (std::ranges::any_of(burst, [&](std::uint32_t number) { return bodies_.contains(number); }))
        candidates += burst.size();
    }
    std::vector<Time> steps;
    for (const Chord& chord : chords) {
      for (std::size_t index = 1; index < chord.header.size(); ++index)
        steps.push_back(step_before(chord.header, index));
    }
    return static_cast<double>(steps.size() + chords.size()) >=
               kLeastShare * static_cast<double>(candidates) &&
           2 * steps.size() >= chords.size() && median_of(steps) <= kUsualStep;
  }

  const TracedRun& traced_;
  std::map<std::uint32_t, std::uint32_t> bodies_;
  std::vector<MessageNumbers> bursts_;
  std::size_t usual_size_ = 0;
};

/// The body of a chord in a chain names the step before the header as its parent, but comes only as the last
/// of that step's other children ends. Returns that one, or 0.
std::uint32_t sender_of_last(const TracedRun& traced, std::uint32_t parent,
                             std::span<const std::uint32_t> children) {
  const std::uint32_t child = children.back();
  const std::span siblings = children.first(children.size() - 1);
  const Time sent = traced.arrival(child);
  const Time ended = end_of(traced, parent);
  if (ended >= sent || traced.task(child) == traced.task(siblings.back())) return 0;
  const std::uint32_t last =
      std::ranges::max(siblings, {}, [&](std::uint32_t sibling) { return end_of(traced, sibling); });
  const Time end = end_of(traced, last);
  return end != kNever && abs(end - sent) < std::min(sent - ended, kLongestStall) ? last : 0;
}

/// The task that polls is sent just before its header, and is the parent of the body.
void add_polled_chords(const Kin& kin, TaskId poller, std::vector<Chord>& chords) {
  const TracedRun& traced = kin.traced;
  std::set<TaskId> all;
  for (TaskId task = 0; task < traced.task_names().size(); ++task) all.insert(task);
  for (const MessageNumbers& burst : bursts_of(kin, all)) {
    for (auto poll = burst.begin(); poll != burst.end(); ++poll) {
      if (traced.task(*poll) != poller || kin.children[*poll].size() != 1) continue;
      Chord chord{.body = kin.children[*poll].front(), .poll = *poll};
      for (auto member = poll + 1; member != burst.end() && traced.task(*member) != poller; ++member) {
        const bool is_like_the_rest = chord.header.empty() ||
                                      traced.task(*member) == traced.task(member[-1]) ||
                                      traced.arrival(*member) - traced.arrival(member[-1]) <= kUsualStep;
        if (!is_like_the_rest || end_of(traced, *member) - kReportLag > traced.arrival(chord.body)) break;
        chord.header.push_back(*member);
      }
      if (!chord.header.empty()) chords.push_back(std::move(chord));
    }
  }
}

}  // namespace

Kin::Kin(const TracedRun& traced) : traced(traced), parent(traced.bound()), children(traced.bound()) {
  std::vector<bool> has_arrived(traced.bound());
  for (const std::uint32_t number : traced.order()) {
    if (const std::uint32_t stated = traced.rows(number).front().parent; has_arrived[stated]) {
      parent[number] = stated;
      children[stated].push_back(number);
    }
    has_arrived[number] = !traced.is_unnamed(number);
  }
  for (const std::uint32_t number : traced.order()) {
    MessageNumbers& own = children[number];
    if (const std::uint32_t sender = own.size() > 1 ? sender_of_last(traced, number, own) : 0; sender != 0) {
      parent[own.back()] = sender;
      children[sender].push_back(own.back());
      own.pop_back();
    }
  }
}

bool Kin::follows_work(std::uint32_t child) const {
  const Attempt& work = traced.rows(parent[child]).back();
  if (work.finished == kNever) return true;
  const Time lag = length_of(work) == kNever ? kReportLag : std::min(kReportLag, length_of(work) / 2 + 10ms);
  return work.finished - traced.arrival(child) <= lag;
}

std::vector<Chord> find_chords(const Kin& kin) {
  const TracedRun& traced = kin.traced;
  const auto poller =
      static_cast<TaskId>(std::ranges::find(traced.task_names(), kPollingTask) - traced.task_names().begin());
  std::vector<Chord> found;
  if (poller < traced.task_names().size()) {
    add_polled_chords(kin, poller, found);
    return found;
  }

  std::map<TaskId, std::map<std::uint32_t, std::uint32_t>> bodies;
  for (const std::uint32_t number : traced.order()) {
    if (kin.children[number].empty()) continue;
    // The body is the last thing that a task publishes.
    const std::uint32_t child = kin.children[number].back();
    if (kin.follows_work(child) && traced.task(child) != traced.task(number))
      bodies[traced.task(child)].emplace(number, child);
  }
  std::vector<bool> is_in_header(traced.bound());
  for (auto& [task, by_parent] : bodies) {
    for (Chord& chord : CountedChords{kin, std::move(by_parent)}.find()) {
      if (std::ranges::any_of(chord.header, [&](std::uint32_t member) { return is_in_header[member]; }))
        continue;
      for (const std::uint32_t member : chord.header) is_in_header[member] = true;
      found.push_back(std::move(chord));
    }
  }
  return found;
}

void add_open_chords(const Kin& kin, std::vector<Chord>& chords) {
  const TracedRun& traced = kin.traced;
  std::vector<bool> is_in_header(traced.bound());
  std::map<std::set<TaskId>, MessageNumbers> first_headers;
  for (const Chord& chord : chords) {
    std::set<TaskId> tasks;
    for (const std::uint32_t member : chord.header) {
      is_in_header[member] = true;
      tasks.insert(traced.task(member));
    }
    first_headers.try_emplace(tasks, chord.header);
  }
  const auto is_open = [&](std::uint32_t member) { return !traced.has_succeeded(member); };
  for (const auto& kind : first_headers) {
    const MessageNumbers& like = kind.second;
    for (MessageNumbers& burst : bursts_of(kin, kind.first)) {
      std::erase_if(burst,
                    [&](std::uint32_t member) { return is_in_header[member] || member < like.back(); });
      for (std::span rest{burst}; rest.size() >= like.size(); rest = rest.subspan(like.size())) {
        const std::span header = rest.first(like.size());
        if (std::ranges::none_of(header, is_open)) continue;
        const std::uint32_t before = header.front() - 1;
        const bool polls =
            !traced.rows(before).empty() && traced.task_names()[traced.task(before)] == kPollingTask;
        for (const std::uint32_t member : header) is_in_header[member] = true;
        chords.push_back({.header = {header.begin(), header.end()}, .poll = polls ? before : 0});
      }
    }
  }
}

}  // namespace acksim::validation
