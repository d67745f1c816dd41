#include "study/report/terminal.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "study/report/timeline.hpp"
#include "study/text/words.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kRoomInTerminal = 1000;
constexpr std::size_t kGutter = 16;
constexpr std::size_t kColumns = text::kPageWidth - kGutter;

struct Symbol {
  ItemKind kind{};
  std::string_view letter;
  std::string_view meaning;
};

// Where two fall into one column, the later in this list shows.
constexpr auto kSymbols =
    std::to_array<Symbol>({{ItemKind::Down, "░", "worker down"},
                           {ItemKind::Ok, "━", "running"},
                           {ItemKind::Blocked, "┄", "waiting for a lock"},
                           {ItemKind::Ack, "a", "ack"},
                           {ItemKind::Commit, "c", "commit in mid-work"},
                           {ItemKind::Reject, "n", "reject"},
                           {ItemKind::Redelivery, "»", "redelivery"},
                           {ItemKind::RefusedCommit, "k", "commit refused by the key"},
                           {ItemKind::DuplicateExternal, "E", "duplicate external effect"},
                           {ItemKind::DuplicateCommit, "C", "duplicate commit"},
                           {ItemKind::Retry, "r", "retry"},
                           {ItemKind::Failed, "!", "failed"},
                           {ItemKind::Timeout, "t", "time limit"},
                           {ItemKind::Killed, "x", "crash"}});

/// One line of the drawing.
class Strip {
 public:
  void put(std::size_t column, std::string_view letter, std::ptrdiff_t rank = 0) {
    if (column >= kColumns || rank < ranks_.at(column)) return;
    letters_.at(column) = letter;
    ranks_.at(column) = rank;
  }

  void write(std::size_t column, std::string_view ascii, std::ptrdiff_t rank = 0) {
    for (std::size_t index = 0; index < ascii.size(); ++index)
      put(column + index, ascii.substr(index, 1), rank);
  }

  /// Nothing for an empty strip, unless it has a name.
  [[nodiscard]] std::string line(std::string_view name, std::string_view label = {}) const {
    std::string drawn;
    for (const std::string& letter : letters_) drawn += letter.empty() ? " " : letter;
    if (name.empty() && drawn.find_first_not_of(' ') == std::string::npos) return {};
    const std::size_t room = kGutter - 2 - label.size();
    const std::vector<std::string> pieces = text::lines_of(name, room);
    std::string line = pieces.empty() ? "" : pieces.front();
    line +=
        std::string(room + 1 - std::min(room, text::width_of(line)), ' ') + std::string{label} + " " + drawn;
    return line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }

 private:
  std::array<std::string, kColumns> letters_;
  std::array<std::ptrdiff_t, kColumns> ranks_{};
};

class Sketch {
 public:
  /// A column stands for a round length of time, so that equal jobs come out equally long.
  explicit Sketch(Time end) {
    const double least = std::max(seconds(end), 1e-6) / (kColumns - 1);
    const double base = least >= 6 ? 6 : 1;
    const double decade = base * std::pow(10, std::floor(std::log10(least / base)));
    for (const double factor : {10.0, 7.5, 5.0, 4.0, 3.0, 2.5, 2.0, 1.5, 1.25, 1.0}) {
      if (decade * factor >= least) step_ = decade * factor;
    }
  }

  std::string draw(const Timeline& timeline, Time until) {
    until_ = until;
    std::string drawn;
    for (WorkerId worker = 0; worker < timeline.workers.size(); ++worker)
      drawn += draw_worker(timeline, worker);
    for (QueueId queue = 0; queue < timeline.queues.size(); ++queue) {
      const auto level = [&](std::uint32_t Depth::* count) {
        return counts([&](Time time) {
          std::uint32_t found = 0;
          for (const Depth& depth : timeline.depths) {
            if (depth.queue == queue && depth.time <= time) found = depth.*count;
          }
          return std::size_t{found};
        });
      };
      drawn += level(&Depth::ready).line(timeline.queues[queue].name, "ready");
      drawn += level(&Depth::unacked).line(" ", "unacked");
    }
    return drawn + axis();
  }

  [[nodiscard]] std::string legend() const {
    std::string legend = fmt::format("One column is {}.", text::duration(step_));
    for (const Symbol& symbol : kSymbols) {
      if (used_.contains(symbol.kind)) legend += fmt::format(" {} {},", symbol.letter, symbol.meaning);
    }
    legend.back() = '.';
    return text::paragraph(
        legend + " A bar opens with its message's number. The other rows count messages; + is ten or more.");
  }

 private:
  [[nodiscard]] std::size_t column(Time time) const {
    return static_cast<std::size_t>(std::lround(seconds(time) / step_));
  }

  void put(Strip& strip, std::size_t column, ItemKind kind) {
    const auto* symbol = std::ranges::find(kSymbols, kind, &Symbol::kind);
    if (symbol == kSymbols.end()) return;
    strip.put(column, symbol->letter, symbol - kSymbols.begin());
    used_.insert(kind);
  }

  void fill(Strip& strip, const Item& item, ItemKind kind) {
    const std::size_t last = std::max(column(std::min(item.to, until_)), column(item.from) + 1);
    for (std::size_t at = column(item.from); at < last; ++at) put(strip, at, kind);
  }

  void draw_execution(Strip& bar, const Item& item) {
    constexpr std::ptrdiff_t kAboveBars = 2;
    fill(bar, item, ItemKind::Ok);
    const std::size_t first = column(item.from);
    const std::size_t width = std::max<std::size_t>(column(std::min(item.to, until_)) - first, 1);
    const std::string number = std::to_string(item.message);
    // Numbers that touch could not be told apart.
    bar.write(first, number.size() < width ? number : "|", kAboveBars);
    if (item.kind != ItemKind::Ok && item.to <= until_) put(bar, first + width - 1, item.kind);
  }

  std::string draw_worker(const Timeline& timeline, WorkerId worker) {
    const WorkerLanes& lanes = timeline.workers[worker];
    std::vector<Strip> bars(lanes.slots);
    std::vector<Strip> marks(lanes.slots);
    std::vector<Item> held;
    std::set<std::pair<std::uint32_t, Time>> successes;  // A commit goes without saying where one ends.
    for (const Item& item : timeline.items) {
      if (item.kind == ItemKind::Ok) successes.emplace(item.message, item.to);
    }
    for (const Item& item : timeline.items) {
      if (item.owner != worker || item.from > until_ || item.kind >= ItemKind::Kill) continue;
      const std::size_t slot = item.slot < lanes.slots ? item.slot : 0;
      if (item.kind <= ItemKind::Running) {
        draw_execution(bars[slot], item);
      } else if (item.kind == ItemKind::Blocked) {
        fill(bars[slot], item, item.kind);
      } else if (item.kind == ItemKind::Held || item.kind == ItemKind::Deferred) {
        held.push_back(item);
      } else if (item.kind == ItemKind::Down) {
        for (Strip& bar : bars) fill(bar, item, item.kind);
      } else if (item.kind != ItemKind::Commit || !successes.contains({item.message, item.from})) {
        // A redelivery steps aside for the ack of the bar before it.
        put(marks[slot], column(item.from) + (item.kind == ItemKind::Redelivery ? 1 : 0), item.kind);
      }
    }
    std::string drawn;
    for (std::size_t slot = 0; slot < lanes.slots; ++slot) {
      drawn += bars[slot].line(slot == 0 ? lanes.name : " ", lanes.slots > 1 ? std::to_string(slot + 1) : "");
      drawn += marks[slot].line("");
    }
    const auto held_at = [&](Time time) {
      return static_cast<std::size_t>(
          std::ranges::count_if(held, [&](const Item& item) { return item.from <= time && time < item.to; }));
    };
    return drawn + counts(held_at).line("", "held");
  }

  /// A digit for the middle of each column; none for zero.
  template <class Count>
  [[nodiscard]] Strip counts(Count count_at) const {
    Strip strip;
    for (std::size_t at = 0; at < column(until_); ++at) {
      const std::size_t count = count_at(from_seconds((static_cast<double>(at) + 0.5) * step_));
      if (count > 0) strip.write(at, count > 9 ? "+" : std::to_string(count));
    }
    return strip;
  }

  [[nodiscard]] std::string axis() const {
    constexpr std::size_t kEvery = 20;
    Strip strip;
    for (std::size_t at = 0; at < kColumns; ++at) strip.put(at, at % kEvery == 0 ? "┴" : "─");
    for (std::size_t at = 0; at + kEvery <= kColumns; at += kEvery) {
      strip.write(at + 1,
                  at == 0 ? " 0 " : fmt::format(" {} ", text::duration(static_cast<double>(at) * step_)));
    }
    return strip.line(" ");
  }

  double step_ = 0;  // Seconds in a column.
  Time until_{};
  std::set<ItemKind> used_;
};

Time drawn_until(const Timeline& timeline) {
  return timeline.windows.empty() ? timeline.focus : std::min(timeline.focus, timeline.windows.front().to);
}

}  // namespace

std::string draw_timelines(std::span<const CellResult> cells, const std::atomic<bool>* interrupt) {
  std::vector<Timeline> timelines;
  Time end{};
  for (const CellResult& cell : cells) {
    timelines.push_back(
        record_timeline(cell.cell.scenario, cell.endings.notable, kRoomInTerminal, interrupt));
    end = std::max(end, drawn_until(timelines.back()));
  }
  Sketch sketch{end};
  std::string drawn;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const Timeline& timeline = timelines[index];
    const Time until = std::min(end, timeline.windows.empty() ? timeline.end : timeline.windows.front().to);
    std::string heading = text::printable(cells[index].cell.name);
    if (const std::int64_t replication = cells[index].replication_to_name(); replication > 0)
      heading += fmt::format(", replication {}", replication);
    if (until < timeline.end)
      heading += fmt::format(": the first {} of {}", text::duration(until), text::duration(timeline.end));
    if (timeline.workers_left_out > 0)
      heading += fmt::format(" ({} of {} workers)", timeline.workers.size(),
                             timeline.workers.size() + timeline.workers_left_out);
    drawn += text::paragraph(heading) + sketch.draw(timeline, until) + "\n";
  }
  return drawn + sketch.legend();
}

}  // namespace acksim::report
