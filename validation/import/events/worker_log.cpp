#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/import/events/log_line.hpp"
#include "validation/import/events/readers.hpp"
#include "validation/import/traces/lines.hpp"

namespace acksim::validation {
namespace {

/// The same for w1.log, w1.log.1, w1.log.2.gz, w1.log-20260105 and w1-2026-01-05.log.
std::filesystem::path before_rotation(const std::filesystem::path& file) {
  static const std::regex kSuffixes{R"((\.\d+)?(\.gz)?$|[-._]20\d\d-?\d\d-?\d\d[-_\d]*(?=\.|$))"};
  return file.parent_path() / std::regex_replace(file.filename().string(), kSuffixes, "");
}

/// The lines that one worker, or one of its children, seems to have written.
struct LogStream {
  std::filesystem::path file;  // Before rotation.
  std::string origin;
  std::string name;  // In its earliest "ready." line.
  double ready = kAbsent;
  double first = kAbsent;
  double last = kAbsent;
};

/// Reads logs, and works out which workers wrote them.
class WorkerLogs {
 public:
  explicit WorkerLogs(TaskEvents& events) : events_(events) {}

  void read(const Source& source) {
    file_ = before_rotation(source.path);
    pens_.clear();
    unread_ = 0;
    TextStream text{source};
    for_each_line(text, [&](std::string_view line) {
      take(reader_.read(line));
      return true;
    });
    if (unread_ > 0) {
      events_.draft().note(fmt::format("{} of {} about tasks had no time that could be read, and {} left out",
                                       text::counted(unread_, "line"), source.name(),
                                       unread_ == 1 ? "was" : "were"));
    }
  }

  void finish() {
    join_numbered_files();
    const std::vector<std::string> names = name_streams();
    events_.rename_hosts([&](const std::string& stream) { return names[std::stoul(stream)]; });
    events_.merge_children();
    if (!has_starts_) events_.draft().coverage().detail = Detail::Ended;
    if (!has_successes_) {
      events_.draft().note(
          "these logs show no task that was received or succeeded; a worker logs them only with --loglevel "
          "INFO");
    }
    for (const std::string& name : shared_) {
      events_.draft().note(fmt::format(
          "{} got ready in the log of another worker, with no prefix to tell their lines apart, so "
          "they count as one; give each worker its own file",
          text::printable(name)));
    }
  }

 private:
  /// Where one origin of the current file stands.
  struct Pen {
    std::size_t stream = 0;
    double time = kAbsent;
    bool is_leaving = false;  // Since `time`: Celery's line on that has no time of its own.
    std::string just_ready;   // If no line about a task has followed.
  };

  std::size_t stream_of(const std::string& origin, std::size_t part) {
    const auto [found, is_new] = known_.try_emplace({file_, origin, part}, streams_.size());
    if (is_new) streams_.push_back({.file = file_, .origin = origin});
    return found->second;
  }

  void add(Report report, const Pen& pen) {
    const std::string stream = std::to_string(pen.stream);
    report.worker = stream;
    report.time = pen.time;
    events_.add(report);
  }

  void take(const LogLine& line) {
    constexpr double kLongestDisorder = 5;
    const std::optional<Report> report = read_log_message(line.message);
    const bool shuts_down = line.message.ends_with(" shutdown (MainProcess)");
    if (!is_given(line.time) && !shuts_down) {
      unread_ += report ? 1 : 0;
      return;
    }
    const auto [found, is_new] = pens_.try_emplace(line.origin);
    Pen& pen = found->second;
    if (is_new) pen.stream = stream_of(line.origin, 0);
    if (shuts_down) {
      pen.is_leaving = is_given(pen.time);
      return;
    }
    // Where time goes back, another log has been appended.
    if (line.time < pen.time - kLongestDisorder) pen = {.stream = stream_of(line.origin, streams_.size())};
    if (std::exchange(pen.is_leaving, false)) add({.step = Step::WorkerLeaving}, pen);
    const double before = std::exchange(pen.time, line.time);

    if (report) {
      has_starts_ = has_starts_ || report->step == Step::Started;
      has_successes_ = has_successes_ || report->step == Step::Received || report->step == Step::Succeeded;
      pen.just_ready.clear();
      LogStream& stream = streams_[pen.stream];
      stream.first = std::fmin(stream.first, line.time);
      stream.last = std::fmax(stream.last, line.time);
      add(*report, pen);
    } else if (const std::string_view name = name_of_ready_worker(line.message); !name.empty()) {
      if (!pen.just_ready.empty() && pen.just_ready != name && line.time - before < kLongestDisorder) {
        shared_.emplace(name);
      } else {
        take_ready(name, pen);
      }
    }
  }

  void take_ready(std::string_view name, Pen& pen) {
    pen.just_ready = name;
    if (LogStream& stream = streams_[pen.stream]; !(stream.ready < pen.time)) {
      stream.ready = pen.time;
      stream.name = name;
    }
    add({.step = Step::WorkerUp}, pen);
  }

  /// w1.1.log is a rotation of w1.log if one ends before the other begins, and otherwise another worker's.
  void join_numbered_files() {
    static const std::regex kNumber{R"(\.\d+(?=\.[a-z]+$))"};
    std::map<std::pair<std::string, std::string>, std::vector<LogStream*>> alike;
    for (LogStream& stream : streams_) {
      if (is_given(stream.first))
        alike[{std::regex_replace(stream.file.string(), kNumber, ""), stream.origin}].push_back(&stream);
    }
    for (auto& [name, streams] : alike) {
      std::ranges::sort(streams, {}, &LogStream::first);
      const auto overlap = [](const LogStream* one, const LogStream* next) {
        return next->first < one->last;
      };
      if (streams.size() == 1 || std::ranges::adjacent_find(streams, overlap) != streams.end()) continue;
      for (LogStream* stream : streams) stream->file = name.first;
    }
  }

  /// What tells each stream from the others: its origin, or else its file, with the folder if need be.
  [[nodiscard]] std::vector<std::string> label_streams() const {
    std::map<std::filesystem::path, std::set<std::string>> origins;
    std::map<std::string, std::set<std::filesystem::path>> files;
    for (const LogStream& stream : streams_) {
      if (!is_given(stream.first) && stream.name.empty()) continue;
      origins[stream.file].insert(stream.origin);
      files[stream.file.stem().string()].insert(stream.file);
    }
    std::vector<std::string> labels;
    for (const LogStream& stream : streams_) {
      const std::string stem = stream.file.stem().string();
      const auto in_same_folder = [&](const std::filesystem::path& other) {
        return other.parent_path().filename() == stream.file.parent_path().filename();
      };
      if (!stream.origin.empty() && (origins[stream.file].size() > 1 || origins.size() == 1)) {
        labels.push_back(stream.origin);
      } else if (files[stem].size() <= 1) {
        labels.push_back(stem);
      } else {
        const bool is_unique = std::ranges::count_if(files[stem], in_same_folder) == 1;
        labels.push_back((is_unique ? stream.file.parent_path().filename() : stream.file).string());
      }
    }
    return labels;
  }

  /// Streams with one name are one worker, unless they were at work together since different starts.
  [[nodiscard]] std::vector<std::string> name_streams() const {
    const std::vector<std::string> labels = label_streams();
    std::map<std::string, std::string> by_label;
    std::map<std::string, const LogStream*> by_name;
    std::vector<std::string> names(streams_.size());
    for (std::size_t index = 0; index < streams_.size(); ++index) {
      const LogStream& stream = streams_[index];
      if (stream.name.empty()) continue;
      const LogStream& other = *by_name.try_emplace(stream.name, &stream).first->second;
      const bool is_namesake =
          other.ready != stream.ready && other.first < stream.last && stream.first < other.last;
      names[index] = is_namesake ? fmt::format("{} ({})", stream.name, labels[index]) : stream.name;
      by_label.try_emplace(labels[index], names[index]);
    }
    for (std::size_t index = 0; index < streams_.size(); ++index) {
      if (names[index].empty())
        names[index] = by_label.try_emplace(labels[index], labels[index]).first->second;
    }
    return names;
  }

  TaskEvents& events_;
  LogLineReader reader_;
  std::vector<LogStream> streams_;
  std::map<std::tuple<std::filesystem::path, std::string, std::size_t>, std::size_t> known_;
  std::set<std::string, std::less<>> shared_;
  bool has_starts_ = false;
  bool has_successes_ = false;

  std::filesystem::path file_;
  std::map<std::string, Pen> pens_;  // By origin.
  std::size_t unread_ = 0;
};

}  // namespace

bool has_log_line(std::string_view text) {
  LogLineReader reader;
  return any_line(text, [&](std::string_view whole) {
    const LogLine& line = reader.read(whole);
    const auto has = [&](std::string_view part) { return line.message.find(part) != std::string_view::npos; };
    return is_given(line.time) &&
           (has("/MainProcess]") || has("PoolWorker-") || read_log_message(line.message) ||
            !name_of_ready_worker(line.message).empty());
  });
}

void read_worker_logs(std::span<const Source* const> sources, TaskEvents& events) {
  WorkerLogs logs{events};
  for (const Source* source : sources) logs.read(*source);
  logs.finish();
}

}  // namespace acksim::validation
