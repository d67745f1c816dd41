#include <algorithm>
#include <array>
#include <functional>

#include <fmt/format.h>
#include <rapidjson/error/en.h>

// RapidJSON 1.1 adds an offset to its stack's pointer while that is still null.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include "models/scenario/csv.hpp"
#include "models/scenario/quantity.hpp"
#include "validation/import/clock.hpp"
#include "validation/import/readers.hpp"

namespace acksim::validation {
namespace {

/// The members of an event or of a Flower task that we read. The rest, arguments among them, is skipped.
enum class Member : std::uint8_t {
  Type,
  Uuid,
  Hostname,
  Timestamp,
  LocalReceived,
  Name,
  Queue,
  RoutingKey,
  Retries,
  Eta,
  Runtime,
  Exception,
  Traceback,
  Requeue,
  Terminated,
  Expired,
  Version,
  State,
  Worker,
  Sent,
  Received,
  Started,
  Succeeded,
  Failed,
  Retried,
  Rejected,
  Other,
};
constexpr std::array<std::string_view, static_cast<std::size_t>(Member::Other)> kMemberNames{
    "type",        "uuid",      "hostname", "timestamp", "local_received", "name",      "queue",
    "routing_key", "retries",   "eta",      "runtime",   "exception",      "traceback", "requeue",
    "terminated",  "expired",   "sw_ver",   "state",     "worker",         "sent",      "received",
    "started",     "succeeded", "failed",   "retried",   "rejected"};

class JsonRecord {
 public:
  void clear() {
    numbers_.fill(kAbsent);
    for (std::string& text : texts_) text.clear();
  }
  void set(Member member, double number) { numbers_.at(index(member)) = number; }
  void set(Member member, std::string_view text) { texts_.at(index(member)) = text; }

  [[nodiscard]] std::string_view text(Member member) const { return texts_.at(index(member)); }
  [[nodiscard]] bool flag(Member member) const { return numbers_.at(index(member)) > 0; }

  /// A number, or one that was turned into text or an ISO time on its way through a log store.
  [[nodiscard]] double number(Member member) const {
    std::string_view spelled = text(member);
    if (spelled.empty()) return numbers_.at(index(member));
    const std::optional<double> instant = take_iso_instant(spelled);
    return instant ? *instant : parse_number(spelled).value_or(kAbsent);
  }

  [[nodiscard]] std::optional<std::uint32_t> retries() const {
    const double count = number(Member::Retries);
    return count >= 0 && count < 1e9 ? std::optional{static_cast<std::uint32_t>(count)} : std::nullopt;
  }

 private:
  static std::size_t index(Member member) { return static_cast<std::size_t>(member); }

  std::array<double, kMemberNames.size()> numbers_{};
  std::array<std::string, kMemberNames.size()> texts_;
};

/// Returns false to read no further.
using RecordSink = std::function<bool(const JsonRecord&)>;

/// Hands over each object that lies `level` objects deep, whatever lists are around it.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes the names of a handler's members.
class RecordHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RecordHandler> {
 public:
  RecordHandler(int level, const RecordSink& sink) : level_(level), sink_(sink) {}

  bool StartObject() {
    if (++objects_ == level_) record_.clear();
    return open();
  }
  bool EndObject(rapidjson::SizeType /*members*/) {
    --depth_;
    member_ = Member::Other;
    return objects_-- != level_ || sink_(record_);
  }
  bool StartArray() { return open(); }
  bool EndArray(rapidjson::SizeType /*items*/) { return --depth_ >= 0; }
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const std::string_view key{text, length};
    const auto* found = std::ranges::find_if(kMemberNames, [&](std::string_view name) {
      return name.size() == key.size() && name.front() == key.front() && name == key;
    });
    member_ = objects_ == level_ ? static_cast<Member>(found - kMemberNames.begin()) : Member::Other;
    return true;
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return take(std::string_view{text, length});
  }
  bool Double(double value) { return take(value); }
  bool Bool(bool value) { return take(value ? 1.0 : 0.0); }
  bool Int(int value) { return take(static_cast<double>(value)); }
  bool Uint(unsigned value) { return take(static_cast<double>(value)); }
  bool Int64(std::int64_t value) { return take(static_cast<double>(value)); }
  bool Uint64(std::uint64_t value) { return take(static_cast<double>(value)); }

  [[nodiscard]] bool too_deep() const { return depth_ > kDeepest; }

 private:
  static constexpr int kDeepest = 200;

  bool open() {
    member_ = Member::Other;
    return ++depth_ <= kDeepest;
  }
  bool take(auto value) {
    if (member_ != Member::Other) record_.set(member_, value);
    return true;
  }

  int level_;
  const RecordSink& sink_;
  int objects_ = 0;
  int depth_ = 0;
  Member member_ = Member::Other;
  JsonRecord record_;
};
// NOLINTEND(readability-identifier-naming)

struct JsonFault {
  std::size_t offset = 0;
  std::string cause;
};

/// Reads one JSON value after another, to the end of the text or until the sink has had enough.
std::optional<JsonFault> read_records(const Source& source, int level, const RecordSink& sink) {
  constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNanAndInfFlag |
                              rapidjson::kParseTrailingCommasFlag;
  rapidjson::Reader reader;
  rapidjson::StringStream stream{source.text.c_str()};
  stream.src_ += source.json_begins;
  RecordHandler handler{level, sink};
  try {
    for (rapidjson::SkipWhitespace(stream); stream.Tell() < source.text.size();
         rapidjson::SkipWhitespace(stream)) {
      const std::size_t begin = stream.Tell();
      const rapidjson::ParseResult result = reader.Parse<kFlags>(stream, handler);
      if (handler.too_deep()) return JsonFault{begin, "It is nested too deeply."};
      if (result.Code() == rapidjson::kParseErrorTermination) break;
      if (result.IsError()) return JsonFault{result.Offset(), rapidjson::GetParseError_En(result.Code())};
    }
  } catch (const InputError& error) {
    throw error.at({source.name(), line_at(source.text, stream.Tell())});
  }
  return std::nullopt;
}

[[noreturn]] void refuse_json(const Source& source, const JsonFault& fault) {
  throw InputError{{source.name(), line_at(source.text, fault.offset)},
                   "this is not JSON. " + fault.cause,
                   "repair or delete the line"};
}

bool is_celery_event(const JsonRecord& record) {
  return record.text(Member::Type).starts_with("task-") || record.text(Member::Type).starts_with("worker-");
}

bool first_record_is(const Source& source, int level, bool (*test)(const JsonRecord&)) {
  constexpr int kRecordsTried = 20;  // An application's own events may come first.
  int tried = 0;
  bool passed = false;
  read_records(source, level, [&](const JsonRecord& record) {
    passed = test(record);
    return !passed && ++tried < kRecordsTried;
  });
  return passed;
}

bool is_flower_task(const JsonRecord& record) {
  return !record.text(Member::Uuid).empty() && !record.text(Member::State).empty();
}

/// Flower overwrites each kind of time, so only those after the last start belong to the last execution.
void end_flower_row(DraftRow& row, const JsonRecord& task) {
  const std::array<std::pair<Member, Step>, 4> endings{
      {{Member::Succeeded, Step::Succeeded},
       {Member::Failed, step_of_exception(task.text(Member::Exception), task.text(Member::Traceback))},
       {Member::Retried, Step::Retried},
       {Member::Rejected, Step::Killed}}};
  for (const auto& [member, step] : endings) {
    const double time = task.number(member);
    if (!is_given(time) || time < row.started) continue;
    if (!is_given(row.started) && step == Step::Succeeded) row.started = time - task.number(Member::Runtime);
    end_row(row, step, time);
    return;
  }
  if (is_given(row.started))
    row.outcome = task.text(Member::State) == "REVOKED" ? Outcome::Killed : Outcome::Running;
}

}  // namespace

bool opens_with_celery_event(const Source& source) { return first_record_is(source, 1, is_celery_event); }

bool opens_with_flower_task(const Source& source) {
  return first_record_is(source, 2, is_flower_task) || first_record_is(source, 1, is_flower_task);
}

void read_celery_events(const Source& source, TaskEvents& events) {
  const std::optional<JsonFault> fault = read_records(source, 1, [&](const JsonRecord& event) {
    const std::optional<Step> step = step_of({.type = event.text(Member::Type),
                                              .exception = event.text(Member::Exception),
                                              .traceback = event.text(Member::Traceback),
                                              .requeue = event.flag(Member::Requeue),
                                              .terminated = event.flag(Member::Terminated),
                                              .expired = event.flag(Member::Expired)});
    if (!step) return true;
    const Report report{.step = *step,
                        .id = event.text(Member::Uuid),
                        .task = event.text(Member::Name),
                        .queue = event.text(Member::Queue),
                        .worker = event.text(Member::Hostname),
                        .retries = event.retries(),
                        .time = event.number(Member::Timestamp),
                        .arrived = event.number(Member::LocalReceived),
                        .runtime = event.number(Member::Runtime),
                        .eta = event.number(Member::Eta)};
    if (!std::isfinite(report.time) || (report.id.empty() && *step < Step::WorkerUp)) {
      throw InputError{"this event lacks its timestamp or its uuid",
                       "record events whole, or delete the line"};
    }
    if (!event.text(Member::Version).empty()) events.draft().set_celery_version(event.text(Member::Version));
    events.add(report);
    return true;
  });
  if (!fault) return;
  const bool cut_off = fault->offset + 1 >= source.text.find_last_of("\r\n") + 1 &&
                       source.text[source.json_begins] == '{' && source.text.back() != '\n';
  if (!cut_off) refuse_json(source, *fault);
  events.draft().note(fmt::format("the last line of {} is cut off, and was left out", source.name()));
}

void read_flower(const Source& source, Draft& draft) {
  const std::uint32_t run = draft.run("", "1");
  const int level = first_record_is(source, 2, is_flower_task) ? 2 : 1;
  std::size_t mixed = 0;
  const std::optional<JsonFault> fault = read_records(source, level, [&](const JsonRecord& task) {
    const std::size_t known = draft.ids().names().size();
    if (!is_flower_task(task) || draft.ids()(task.text(Member::Uuid)) < known) return true;  // Pages overlap.
    DraftRow row{.run = run,
                 .id = static_cast<std::uint32_t>(known),
                 .task = draft.tasks()(task.text(Member::Name)),
                 .queue = draft.queues()(task.text(Member::RoutingKey)),
                 .retries = task.retries().value_or(0),
                 .published = task.number(Member::Sent),
                 .received = task.number(Member::Received),
                 .due = task.number(Member::Eta),
                 .started = task.number(Member::Started)};
    end_flower_row(row, task);
    if (row.outcome != Outcome::Pending) row.worker = draft.workers()(task.text(Member::Worker));
    if (row.outcome == Outcome::Retry && row.retries > 0) --row.retries;  // It counts the one that waits.
    if (row.outcome == Outcome::Pending && task.text(Member::State) == "REVOKED") row.fate = Fate::Dropped;
    if (task.retries() > 0) {
      ++mixed;
      row.published = row.due = kAbsent;  // They are those of the last retry.
    }
    draft.add(row);
    return true;
  });
  if (fault) refuse_json(source, *fault);
  draft.coverage().retries = draft.coverage().outcome = true;
  draft.coverage().detail = Detail::Last;
  if (mixed > 0) {
    draft.note(
        fmt::format("Flower keeps only the last attempt of a task, so the earlier ones and the first "
                    "publish are missing for the {} that retried",
                    mixed));
  }
}

}  // namespace acksim::validation
