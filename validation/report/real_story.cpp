#include "validation/report/real_story.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "study/text/words.hpp"
#include "validation/compare/runs/observed_run.hpp"

namespace acksim::validation {
namespace {

constexpr Time kWaitWorthAReason = 50ms;

using MessageRows = std::span<const Attempt>;

MessageRows rows_of(const MeasuredRun& run, std::uint32_t message) {
  const auto rows = std::ranges::equal_range(run.attempts, message, {}, &Attempt::message);
  return {rows.begin(), rows.end()};
}

/// From its publish, or else its first start, to its first success. Negative if that is not known.
Time latency_of(MessageRows rows) {
  const auto success = std::ranges::find(rows, Outcome::Ok, &Attempt::outcome);
  const Time from = std::min(rows.front().published, rows.front().started);
  return success == rows.end() || success->finished == kNever || from == kNever ? -1ns
                                                                                : success->finished - from;
}

class RealNarrator {
 public:
  RealNarrator(const Measurements& measurements, const MeasuredRun& run, std::uint32_t message)
      : measurements_(measurements), run_(run), rows_(rows_of(run, message)), trace_(run.trace_of(message)) {
    story_ = {.message = message, .id = std::string{run.id_of(message)}, .task = task_of(rows_.front())};
  }

  RealStory tell() {
    tell_publish();
    Time ready = trace_.due != kNever ? trace_.due : rows_.front().published;
    for (const Attempt& row : rows_) {
      tell_execution(row, ready);
      ready = row.outcome == Outcome::Retry && row.finished != kNever && countdown_of(row)
                  ? row.finished + *countdown_of(row)
                  : kNever;
    }
    for (const Attempt& row : run_.attempts) {
      if (row.parent == story_.message && &row == rows_of(run_, row.message).data())
        add(row.published, fmt::format("It publishes {}.", name_of_message(row)));
    }
    const Time first = std::min(rows_.front().published, began(rows_.front()));
    for (const Gap& gap : run_.gaps) {
      if (gap.to >= first && (is_open(rows_.back()) || gap.from <= last_time_of(rows_.back())))
        add(gap.from, fmt::format("Nothing is recorded for {}.", text::duration(gap.to - gap.from)));
    }
    std::ranges::stable_sort(story_.steps, {}, &RealStory::Step::time);
    story_.headline = fmt::format("Message {}{} {}.", story_.message, about(), ending());
    return std::move(story_);
  }

 private:
  void add(Time time, std::string text) {
    if (time != kNever) story_.steps.push_back({time, std::move(text)});
  }

  [[nodiscard]] std::string task_of(const Attempt& row) const {
    return row.task < measurements_.tasks.size() ? measurements_.tasks[row.task] : "";
  }
  [[nodiscard]] std::string worker_of(const Attempt& row) const {
    return row.worker < measurements_.workers.size() ? measurements_.workers[row.worker] : "A worker";
  }
  [[nodiscard]] std::string name_of_message(const Attempt& row) const {
    return fmt::format("message {}{}", row.message, task_of(row).empty() ? "" : " (" + task_of(row) + ")");
  }
  [[nodiscard]] std::string about() const {
    const std::string both = story_.task + (story_.task.empty() || story_.id.empty() ? "" : ", ") + story_.id;
    return both.empty() ? "" : " (" + both + ")";
  }
  [[nodiscard]] std::optional<Time> countdown_of(const Attempt& row) const {
    const auto stated = std::ranges::find_if(run_.countdowns, [&](const StatedCountdown& each) {
      return each.message == row.message && each.retries == row.retries;
    });
    return stated == run_.countdowns.end() ? std::nullopt : std::optional{stated->countdown};
  }

  void tell_publish() {
    const Attempt& first = rows_.front();
    std::string text = "It is published";
    if (first.queue < measurements_.queues.size()) text += " to queue " + measurements_.queues[first.queue];
    if (const MessageRows parent = rows_of(run_, first.parent); !parent.empty())
      text += " by " + name_of_message(parent.front());
    add(first.published,
        text + (trace_.due == kNever ? "."
                                     : fmt::format(". It is not due before {}.", text::instant(trace_.due))));
  }

  /// `ready` is when it could first have started, if the records tell.
  void tell_execution(const Attempt& row, Time ready) {
    const auto index = static_cast<std::size_t>(&row - run_.attempts.data());
    const Time received = index < run_.receipts.size() ? run_.receipts[index] : kNever;
    const std::string worker = worker_of(row);
    add(received,
        worker + (row.retries > 0 && &row != rows_.data() ? " receives its retry." : " receives it."));
    if (!ran(row)) return;

    std::string start = worker + " starts it";
    if (&row != rows_.data())
      start += row.retries > 0 ? fmt::format(" again, as retry {}", row.retries) : " again";
    if (row.redelivered) start += ", marked as redelivered";
    if (received < row.started && row.started != kNever)
      start += ", after holding it for " + text::duration(row.started - received);
    add(row.started, start + "." + while_it_waited(row, ready != kNever ? ready : received));
    add(row.committed, "It commits its effect.");

    const std::string after = row.started == kNever || row.finished == kNever
                                  ? ""
                                  : " after " + text::duration(row.finished - row.started);
    const Time end = row.finished != kNever ? row.finished : last_time_of(row);
    switch (row.outcome) {
      case Outcome::Ok:
        add(end, fmt::format("It {}{}.", measurements_.coverage.outcome ? "succeeds" : "finishes", after));
        break;
      case Outcome::Failed: add(end, fmt::format("It fails{}.", after)); break;
      case Outcome::Retry:
        add(end, fmt::format("It asks for a retry{}{}.", after,
                             countdown_of(row) ? ", due in " + text::duration(*countdown_of(row)) : ""));
        break;
      case Outcome::Timeout:
        add(end, row.finished != kNever ? fmt::format("Its time limit ends it{}.", after)
                                        : "Its time limit ends it later, at a time that is not recorded.");
        break;
      case Outcome::Killed:
        add(end, row.finished != kNever ? fmt::format("It is killed{}.", after)
                                        : "It is killed later, at a time that is not recorded.");
        break;
      default: add(end, "No end of this execution is recorded.");
    }
  }

  /// What its worker did meanwhile, and whether another that runs this task did nothing.
  [[nodiscard]] std::string while_it_waited(const Attempt& row, Time from) const {
    if (from == kNever || row.started == kNever || row.worker == kNone ||
        row.started - from < kWaitWorthAReason)
      return "";
    const Attempt* longest = nullptr;
    std::size_t others = 0;
    std::map<WorkerId, bool> was_idle;
    const auto overlap = [&](const Attempt& other) {
      return std::min(other.finished, row.started) - std::max(other.started, from);
    };
    for (const Attempt& other : run_.attempts) {
      // A worker that ran this task both before and after the wait was there to take it.
      if (other.task == row.task && other.finished < from && other.worker != row.worker)
        was_idle.try_emplace(other.worker, false);
    }
    for (const Attempt& other : run_.attempts) {
      const auto peer = was_idle.find(other.worker);
      if (peer != was_idle.end() && other.started > row.started && other.started != kNever)
        peer->second = true;
      if (other.started == kNever || other.message == row.message || overlap(other) <= 0ns) continue;
      if (peer != was_idle.end()) was_idle.erase(peer);
      if (other.worker != row.worker || other.finished == kNever) continue;
      ++others;
      if (longest == nullptr || overlap(other) > overlap(*longest)) longest = &other;
    }
    std::string text = fmt::format(" It had waited {}", text::duration(row.started - from));
    if (longest != nullptr) {
      text += fmt::format(", in which {} ran {}{} for {}", worker_of(row),
                          others > 1 ? fmt::format("{} others, the longest ", others) : "",
                          name_of_message(*longest), text::duration(overlap(*longest)));
    }
    const auto idle = std::ranges::find(was_idle, true, &std::pair<const WorkerId, bool>::second);
    if (idle == was_idle.end() || idle->first == kNone) return text + ".";
    return fmt::format("{}. {} also runs this task, and ran nothing in that time.", text,
                       measurements_.workers[idle->first]);
  }

  [[nodiscard]] std::string ending() const {
    const auto successes = std::ranges::count(rows_, Outcome::Ok, &Attempt::outcome);
    const std::string executions = rows_.size() > 1 ? ", in " + text::counted(rows_.size(), "execution") : "";
    if (successes > 1) return fmt::format("ran to its end {}", text::times(successes));
    if (successes == 1) {
      const std::string_view verb = measurements_.coverage.outcome ? "succeeded" : "finished";
      if (latency_of(rows_) < 0ns) return fmt::format("{}{}", verb, executions);
      return fmt::format("{} {} after its {}{}", verb, text::duration(latency_of(rows_)),
                         rows_.front().published != kNever ? "publish" : "first start", executions);
    }
    if (trace_.is_incomplete) return "has no known ending: some of its events were not recorded";
    const std::optional<Fate> told = run_.messages[story_.message - 1].fate;
    if (told == Fate::Lost) return "was lost";
    if (told == Fate::Dropped) return "was dropped";
    switch (rows_.back().outcome) {
      case Outcome::Failed: return "failed" + executions;
      case Outcome::Timeout: return "ran into its time limit" + executions;
      case Outcome::Killed: return "was killed, and has no record of running again";
      case Outcome::Pending: return "has no record of a start";
      default: return "had not ended where its records stop";
    }
  }

  const Measurements& measurements_;
  const MeasuredRun& run_;
  MessageRows rows_;
  MessageTrace trace_;
  RealStory story_;
};

/// The first that was killed for good, ran to its end twice, or failed; and the slowest.
std::vector<std::uint32_t> worth_telling(const MeasuredRun& run) {
  std::array<std::uint32_t, 4> chosen{};
  Time slowest = -1ns;
  for (MessageRows rest = run.attempts; !rest.empty();) {
    const MessageRows rows = rows_of(run, rest.front().message);
    const auto successes = std::ranges::count(rows, Outcome::Ok, &Attempt::outcome);
    const std::array is_of_kind{successes == 0 && rows.back().outcome == Outcome::Killed, successes > 1,
                                rows.back().fate == Fate::Failed};
    for (std::size_t kind = 0; kind < is_of_kind.size(); ++kind) {
      if (is_of_kind.at(kind) && chosen.at(kind) == 0) chosen.at(kind) = rows.front().message;
    }
    if (latency_of(rows) > slowest || chosen.back() == 0) chosen.back() = rows.front().message;
    slowest = std::max(slowest, latency_of(rows));
    rest = rest.subspan(rows.size());
  }
  std::vector<std::uint32_t> messages;
  for (const std::uint32_t message : chosen) {
    if (message != 0 && std::ranges::count(messages, message) == 0) messages.push_back(message);
  }
  return messages;
}

const MeasuredRun& chosen_run(const Measurements& measurements, const StoryOptions& options,
                              const std::string& file) {
  std::vector<const MeasuredRun*> runs;
  for (const MeasuredRun& run : measurements.runs) {
    if (!run.attempts.empty() && run.cell == options.case_name.value_or(measurements.runs.front().cell))
      runs.push_back(&run);
  }
  if (runs.empty()) {
    throw InputError{{file},
                     options.case_name ? "it has no run of the case " + excerpt(*options.case_name)
                                       : "it has no record of any one message",
                     options.case_name ? "give the name in its `cell` column"
                                       : "give events, worker logs or an attempts table"};
  }
  if (options.run.value_or(1) > std::ssize(runs))
    throw InputError{
        {file}, "it has only " + text::counted(runs.size(), "run"), "choose a smaller --replication"};
  return *runs[static_cast<std::size_t>(options.run.value_or(1)) - 1];
}

}  // namespace

bool names_measurements(const std::filesystem::path& path) {
  constexpr std::array<std::string_view, 8> kEndings{".csv",    ".tsv", ".json", ".jsonl",
                                                     ".ndjson", ".log", ".txt",  ".gz"};
  std::error_code error;
  const bool is_rotated = path.stem().extension() == ".log" || path.extension().string().starts_with(".log-");
  return is_directory(path, error) || std::ranges::count(kEndings, path.extension().string()) > 0 ||
         (is_rotated && path.extension() != ".toml");
}

RealStories tell_stories(const Measurements& measurements, const StoryOptions& options) {
  std::string file = measurements.files.empty() ? "" : measurements.files.front().string();
  if (measurements.files.size() > 1)
    file += " and " + text::counted(measurements.files.size() - 1, "other file");
  const MeasuredRun& run = chosen_run(measurements, options, file);
  std::vector<std::uint32_t> messages;
  for (const std::int64_t message : options.messages) {
    if (message > std::ssize(run.messages) || rows_of(run, static_cast<std::uint32_t>(message)).empty()) {
      throw InputError{
          {file},
          fmt::format("it has no record of message {}", message),
          fmt::format("its messages are numbered in order of arrival, up to {}", run.messages.size())};
    }
    messages.push_back(static_cast<std::uint32_t>(message));
  }
  for (const std::string& id : options.ids) {
    const auto begins_so = [&](const std::string& each) { return each.starts_with(id); };
    const auto exact = std::ranges::find(run.ids, id);
    const auto matches = exact != run.ids.end() ? 1 : std::ranges::count_if(run.ids, begins_so);
    if (matches != 1) {
      throw InputError{{file},
                       fmt::format("{} of its task ids begin with {}",
                                   matches == 0 ? "none" : text::number(matches), excerpt(id)),
                       "give one whole id, or the message's number with --message"};
    }
    const auto found = exact != run.ids.end() ? exact : std::ranges::find_if(run.ids, begins_so);
    messages.push_back(static_cast<std::uint32_t>(found - run.ids.begin()) + 1);
  }
  RealStories result{.name = file, .run = run.name};
  for (const std::uint32_t message : messages.empty() ? worth_telling(run) : messages)
    result.stories.push_back(RealNarrator{measurements, run, message}.tell());
  return result;
}

}  // namespace acksim::validation
