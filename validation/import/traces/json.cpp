#include "validation/import/traces/json.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include <nlohmann/json.hpp>
#include <rapidjson/error/en.h>

// RapidJSON 1.1 adds an offset to its stack's pointer while that is still null.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include "models/formats/csv.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "validation/import/text_stream.hpp"
#include "validation/import/traces/clock.hpp"

namespace acksim::validation {
namespace {

constexpr unsigned kJsonFlags =
    rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
constexpr const char* kTooDeep = "It is nested too deeply.";

/// In the order of `Member`.
constexpr std::array<std::string_view, JsonRecord::kMembers> kMemberNames{
    "type",        "uuid",      "hostname", "timestamp", "local_received", "name",      "queue",
    "routing_key", "retries",   "eta",      "runtime",   "exception",      "traceback", "requeue",
    "terminated",  "expired",   "sw_ver",   "state",     "worker",         "sent",      "received",
    "started",     "succeeded", "failed",   "retried",   "rejected",       "parent_id", "expires",
    "active",      "processed", "message",  "pod"};

Member member_of_record(std::string_view key) {
  const auto* found = std::ranges::find_if(kMemberNames, [&](std::string_view name) {
    return name.size() == key.size() && name.front() == key.front() && name == key;
  });
  return static_cast<Member>(found - kMemberNames.begin());
}

/// As structlog, python-json-logger, Docker, journald, Fluent Bit, Elastic and the clouds name them.
Member member_of_log_line(std::string_view key) {
  if (is_among(key, syntax::words("message", "msg", "event", "log", "MESSAGE", "textPayload")))
    return Member::Message;
  if (is_among(key, syntax::words("timestamp", "@timestamp", "time", "ts", "asctime", "created",
                                  "__REALTIME_TIMESTAMP")))
    return Member::Timestamp;
  if (is_among(key, syntax::words("pod", "pod_name", "kubernetes.pod.name", "logStreamName", "@logStream")))
    return Member::Pod;
  return is_among(key, syntax::words("hostname", "host", "host.name", "_HOSTNAME")) ? Member::Hostname
                                                                                    : Member::Other;
}

// NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes the names of a handler's members.
class RecordHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RecordHandler> {
 public:
  RecordHandler(int level, JsonRecord& record, const RecordSink& sink, bool is_log_line = false)
      : level_(level), record_(record), sink_(sink), is_log_line_(is_log_line) {}

  bool StartObject() {
    if (++objects_ == level_) record_.clear();
    named_ = member_ == Member::Pod || member_ == Member::Hostname ? member_ : Member::Other;
    return open();
  }
  bool EndObject(rapidjson::SizeType /*members*/) {
    --depth_;
    member_ = named_ = Member::Other;
    return objects_-- != level_ || sink_(record_);
  }
  bool StartArray() { return open(); }
  bool EndArray(rapidjson::SizeType /*items*/) { return --depth_ >= 0; }
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const std::string_view key{text, length};
    member_ = is_log_line_         ? (key == "name" ? named_ : member_of_log_line(key))
              : objects_ == level_ ? member_of_record(key)
                                   : Member::Other;
    // Of a log line's members that mean the same, the first counts.
    if (is_log_line_ && member_ != Member::Other && (!record_.text(member_).empty() || record_.flag(member_)))
      member_ = Member::Other;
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
  JsonRecord& record_;
  const RecordSink& sink_;
  bool is_log_line_;
  int objects_ = 0;
  int depth_ = 0;
  Member member_ = Member::Other;
  Member named_ = Member::Other;  // What a `name` in the open object stands for.
};

/// Copying a tree recurses, so one that is too deep is given up while it is read.
class TreeHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeHandler> {
 public:
  explicit TreeHandler(nlohmann::ordered_json& root) : next_(&root) {}

  bool StartObject() { return open(nlohmann::ordered_json::object()); }
  bool StartArray() { return open(nlohmann::ordered_json::array()); }
  bool EndObject(rapidjson::SizeType /*members*/) { return close(); }
  bool EndArray(rapidjson::SizeType /*items*/) { return close(); }
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    // The object would search its keys one by one.
    auto& members = open_.back()->get_ref<nlohmann::ordered_json::object_t&>();
    const auto [place, is_new] =
        places_.at(open_.size() - 1).emplace(std::string{text, length}, members.size());
    if (is_new) members.emplace_back(place->first, nullptr);
    next_ = &std::next(members.begin(), static_cast<std::ptrdiff_t>(place->second))->second;
    return true;
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return put(std::string{text, length});
  }
  bool Null() { return put(nullptr); }
  bool Bool(bool value) { return put(value); }
  bool Int(int value) { return put(value); }
  bool Uint(unsigned value) { return put(value); }
  bool Int64(std::int64_t value) { return put(value); }
  bool Uint64(std::uint64_t value) { return put(value); }
  bool Double(double value) { return put(value); }

 private:
  bool put(nlohmann::ordered_json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }
  bool open(nlohmann::ordered_json container) {
    put(std::move(container));
    places_.at(open_.size()).clear();
    open_.push_back(next_);
    return open_.size() <= limits::kNesting;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  nlohmann::ordered_json* next_;
  std::vector<nlohmann::ordered_json*> open_;
  std::array<std::map<std::string, std::size_t>, limits::kNesting + 1>
      places_;  // Of each open object's keys.
};

/// No token spans two pieces, since none holds a line end.
class PieceStream {
 public:
  using Ch = char;

  PieceStream(TextStream& text, std::size_t offset)
      : text_(text), next_(text.piece().data() + offset), end_(text.piece().data() + text.piece().size()) {}

  [[nodiscard]] char Peek() const { return *next_; }
  char Take() {
    const char letter = *next_;
    if (++next_ >= end_) [[unlikely]] {
      turn();
    }
    return letter;
  }
  [[nodiscard]] std::size_t Tell() const { return static_cast<std::size_t>(next_ - text_.piece().data()); }
  [[nodiscard]] bool is_over() const { return next_ == end_; }

  // RapidJSON names these, but calls them only to parse in place.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static std::size_t PutEnd(char* /*begin*/) { return 0; }

 private:
  [[gnu::noinline]] void turn() {
    next_ = end_;
    if (!text_.next()) return;
    next_ = text_.piece().data();
    end_ = next_ + text_.piece().size();
  }

  TextStream& text_;
  const char* next_;
  const char* end_;
};
// NOLINTEND(readability-identifier-naming)

rapidjson::StringStream stream_from(const Source& source, std::size_t offset) {
  rapidjson::StringStream stream{source.text.c_str()};
  stream.src_ += offset;
  return stream;
}

}  // namespace

double JsonRecord::number(Member member) const {
  std::string_view spelled = text(member);
  if (spelled.empty())
    return std::isfinite(numbers_.at(index(member))) ? numbers_.at(index(member)) : kAbsent;
  const std::optional<double> instant = take_iso_instant(spelled);
  return instant ? *instant : parse_number(spelled).value_or(kAbsent);
}

std::optional<std::uint32_t> JsonRecord::retries() const { return retries_in(number(Member::Retries)); }

std::optional<JsonFault> read_records(const Source& source, int level, const RecordSink& sink) {
  rapidjson::Reader reader;
  TextStream text{source};
  PieceStream stream{text, source.json_begins};
  JsonRecord record;
  RecordHandler handler{level, record, sink};
  const auto fault = [&](std::size_t offset, const char* cause) {
    const bool is_in_last_line = text.piece().find_first_of("\r\n", offset) == std::string_view::npos;
    return JsonFault{.cause = cause,
                     .line = text.line_of(offset),
                     .is_cut_off = text.is_last() && is_in_last_line && !text.piece().ends_with('\n')};
  };
  try {
    for (rapidjson::SkipWhitespace(stream); !stream.is_over(); rapidjson::SkipWhitespace(stream)) {
      const rapidjson::ParseResult result = reader.Parse<kJsonFlags>(stream, handler);
      if (handler.too_deep()) return JsonFault{.cause = kTooDeep, .line = text.line_of(stream.Tell())};
      if (result.Code() == rapidjson::kParseErrorTermination) break;
      if (result.IsError()) return fault(result.Offset(), rapidjson::GetParseError_En(result.Code()));
    }
  } catch (const InputError& error) {
    if (!error.file().empty()) throw;
    throw error.at({source.name(), text.line_of(stream.Tell())});
  }
  return std::nullopt;
}

bool read_record(std::string_view line, JsonRecord& record) {
  const RecordSink keep = [](const JsonRecord& /*record*/) { return true; };
  RecordHandler handler{1, record, keep, true};
  rapidjson::MemoryStream stream{line.data(), line.size()};
  return !rapidjson::Reader{}.Parse<kJsonFlags>(stream, handler).IsError();
}

void refuse_json(const Source& source, const JsonFault& fault) {
  throw InputError{{source.name(), fault.line != 0 ? fault.line : line_at(source.text, fault.offset)},
                   "this is not JSON. " + fault.cause,
                   "repair or delete the line"};
}

bool opens_with_record(const Source& source, int level, bool (*test)(const JsonRecord&)) {
  constexpr int kRecordsTried = 20;  // An application's own events may come first.
  int tried = 0;
  bool passed = false;
  read_records(source, level, [&](const JsonRecord& record) {
    passed = test(record);
    return !passed && ++tried < kRecordsTried;
  });
  return passed;
}

nlohmann::ordered_json read_json_tree(const Source& source, std::size_t& offset) {
  nlohmann::ordered_json tree;
  TreeHandler handler{tree};
  rapidjson::StringStream stream = stream_from(source, offset);
  const rapidjson::ParseResult result = rapidjson::Reader{}.Parse<kJsonFlags>(stream, handler);
  if (result.Code() == rapidjson::kParseErrorTermination) refuse_json(source, {result.Offset(), kTooDeep});
  if (result.IsError()) refuse_json(source, {result.Offset(), rapidjson::GetParseError_En(result.Code())});
  offset = stream.Tell();
  return tree;
}

}  // namespace acksim::validation
