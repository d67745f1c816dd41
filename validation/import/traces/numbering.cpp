#include "validation/import/traces/numbering.hpp"

#include <algorithm>
#include <numeric>

namespace acksim::validation {
namespace {

Time first_time_of(const Attempt& row) { return std::min({row.started, row.finished, row.committed}); }

/// Calls `visit` with the rows of each message, which stand together.
void for_each_message(std::span<Attempt> rows, const auto& visit) {
  while (!rows.empty()) {
    std::size_t size = 1;
    while (size < rows.size() && rows[size].message == rows.front().message) ++size;
    visit(rows.first(size));
    rows = rows.subspan(size);
  }
}

/// Numbers such as 1001 to 1030 are some other system's ids, whatever their heading.
bool can_be_numbers(MessageKey highest, std::size_t messages) {
  constexpr std::size_t kSparsest = 20;
  return highest < kFirstId && highest <= kSparsest * messages;
}

/// The indices of the keys in ascending order, and otherwise as they stand.
std::vector<std::uint32_t> order_of(std::span<const MessageKey> keys) {
  std::vector<std::uint32_t> order(keys.size());
  const auto [low, high] = std::ranges::minmax(keys);
  if (high - low > 2 * keys.size()) {
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return keys[index]; });
    return order;
  }
  std::vector<std::uint32_t> places(high - low + 2);
  for (const MessageKey key : keys) ++places[key - low + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (std::uint32_t index = 0; index < keys.size(); ++index) order[places[keys[index] - low]++] = index;
  return order;
}

/// By message, then by start. Returns how many messages there are.
std::size_t sort_rows(MeasuredRun& run) {
  std::vector<MessageKey> keys(run.attempts.size());
  std::ranges::transform(run.attempts, keys.begin(), &Attempt::message);
  std::vector<std::uint32_t> order = order_of(keys);
  std::size_t messages = 0;
  for (auto begin = order.begin(); begin != order.end(); ++messages) {
    const auto end = std::find_if(begin + 1, order.end(),
                                  [&](std::uint32_t index) { return keys[index] != keys[*begin]; });
    if (end - begin > 1) {
      std::ranges::sort(begin, end, {}, [&](std::uint32_t index) {
        return std::pair{first_time_of(run.attempts[index]), index};
      });
    }
    begin = end;
  }
  // Rows lie near their places, so one sweep stays in the cache, where following the cycles would not.
  std::vector<std::uint32_t> places = std::move(keys);
  for (std::uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  if (!run.receipts.empty()) run.receipts.resize(order.size(), kNever);
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    const std::uint32_t from = order[place];
    std::swap(run.attempts[place], run.attempts[from]);
    if (!run.receipts.empty()) std::swap(run.receipts[place], run.receipts[from]);
    order[places[place]] = from;
    places[from] = places[place];
  }
  return messages;
}

/// Gives the numbers of arrival to rows that are in order of their keys.
class Renumbering {
 public:
  explicit Renumbering(MeasuredRun& run) {
    std::vector<std::pair<Time, std::uint32_t>> arrivals;
    for_each_message(run.attempts, [&](std::span<Attempt> rows) {
      Time arrival = std::ranges::min(rows, {}, &Attempt::published).published;
      knows_order_ = knows_order_ && arrival != kNever;
      if (const std::uint32_t id = rows.front().message - kFirstId; arrival == kNever)
        arrival = std::min(first_time_of(rows.front()),
                           id < run.traces.size() ? run.traces[id].first_seen() : kNever);
      arrivals.emplace_back(arrival, keys_.size());
      keys_.push_back(rows.front().message);
    });
    std::ranges::sort(arrivals);
    numbers_.resize(keys_.size());
    for (std::uint32_t index = 0; index < arrivals.size(); ++index)
      numbers_[arrivals[index].second] = index + 1;
  }

  /// 0 for a message that has no row.
  std::uint32_t operator()(MessageKey key) const {
    if (const std::size_t index = key - keys_.front(); index < keys_.size() && keys_[index] == key)
      return numbers_[index];
    const auto found = std::ranges::lower_bound(keys_, key);
    return found != keys_.end() && *found == key ? numbers_[static_cast<std::size_t>(found - keys_.begin())]
                                                 : 0;
  }
  [[nodiscard]] std::span<const MessageKey> keys() const { return keys_; }
  [[nodiscard]] bool knows_order() const { return knows_order_; }

 private:
  std::vector<MessageKey> keys_;
  std::vector<std::uint32_t> numbers_;
  bool knows_order_ = true;
};

bool renumber(MeasuredRun& run, const DraftIds& ids) {
  const Renumbering number_of{run};
  std::vector<MessageTrace> traces(run.traces.empty() ? 0 : number_of.keys().size());
  run.ids.resize(number_of.keys().size());
  for (const MessageKey key : number_of.keys()) {
    const std::uint32_t index = number_of(key) - 1;
    if (key < kFirstId) {
      run.ids[index] = std::to_string(key);
      continue;
    }
    std::string& name = ids.names[key - kFirstId];
    run.ids[index] = ids.can_take && ids.of_numbers.empty() ? std::move(name) : name;
    if (key - kFirstId < run.traces.size()) traces[index] = run.traces[key - kFirstId];
  }
  run.traces = std::move(traces);
  for (const auto& [key, id] : ids.of_numbers) run.ids[number_of(key) - 1] = ids.names[id];
  for (StatedCountdown& stated : run.countdowns) stated.message = number_of(stated.message);
  for (Attempt& row : run.attempts) {
    row.message = number_of(row.message);
    if (row.parent != 0) row.parent = number_of(row.parent);
  }
  sort_rows(run);
  return number_of.knows_order();
}

Fate apparent_fate(std::span<const Attempt> rows) {
  if (std::ranges::count(rows, Outcome::Ok, &Attempt::outcome) > 0) return Fate::Succeeded;
  const Outcome last = rows.back().outcome;
  return last == Outcome::Failed || last == Outcome::Timeout ? Fate::Failed : Fate::Unfinished;
}

/// Gives all rows of a message what one of them says of it. A row that is pending stays only if it is alone.
void settle_messages(MeasuredRun& run) {
  run.messages.resize(run.attempts.back().message);
  std::size_t kept = 0;
  for_each_message(run.attempts, [&](std::span<Attempt> rows) {
    std::optional<Fate>& stated = run.messages[rows.front().message - 1].fate;
    if (rows.back().fate != kUnstatedFate) stated = rows.back().fate;
    const Fate fate = stated ? *stated : apparent_fate(rows);
    Time published = kNever;
    std::uint32_t parent = 0;
    bool ran = false;
    for (const Attempt& row : rows) {
      published = std::min(published, row.published);
      if (row.parent <= run.messages.size()) parent = std::max(parent, row.parent);
      ran = ran || row.outcome != Outcome::Pending;
    }
    for (Attempt& row : ran ? rows : rows.first(1)) {
      if (ran && row.outcome == Outcome::Pending) continue;
      row.fate = fate;
      row.published = published;
      row.parent = parent;
      if (!run.receipts.empty())
        run.receipts[kept] = run.receipts[static_cast<std::size_t>(&row - run.attempts.data())];
      run.attempts[kept++] = row;
    }
  });
  run.attempts.resize(kept);
  if (!run.receipts.empty()) run.receipts.resize(kept);
}

}  // namespace

bool number_messages(MeasuredRun& run, const DraftIds& ids) {
  const std::size_t messages = sort_rows(run);
  run.renumbered = !can_be_numbers(run.attempts.back().message, messages);
  const bool knows_order = !run.renumbered || renumber(run, ids);
  settle_messages(run);
  if (!run.renumbered && !ids.of_numbers.empty()) {
    run.ids.resize(run.messages.size());
    for (const auto& [number, id] : ids.of_numbers) run.ids[number - 1] = ids.names[id];
  }
  return knows_order;
}

void count_from_first_record(MeasuredRun& run) {
  Time zero = kNever;
  for (const Attempt& row : run.attempts) {
    zero = std::min(zero, row.published != kNever
                              ? row.published
                              : std::min(first_time_of(row), run.trace_of(row.message).first_seen()));
  }
  if (zero == kNever) return;
  const auto shift = [&](auto&... times) { ((times -= times == kNever ? 0ns : zero), ...); };
  for (Attempt& row : run.attempts) shift(row.published, row.started, row.committed, row.finished);
  for (MessageTrace& trace : run.traces)
    shift(trace.received, trace.carried_over, trace.due, trace.expires, trace.revoked, trace.ran_until);
  for (Time& receipt : run.receipts) shift(receipt);
  for (Gap& gap : run.gaps) shift(gap.from, gap.to);
  for (WorkerChange& change : run.worker_changes) shift(change.time);
  run.zero += seconds(zero);
}

}  // namespace acksim::validation
