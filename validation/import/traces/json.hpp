#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "validation/import/source.hpp"
#include "validation/import/traces/draft.hpp"

// JSON as Python writes it, with NaN and Infinity. No error quotes the text, which may hold a password.
namespace acksim::validation {

/// The members that we read of an event, a Flower task or a log line. Arguments are among those skipped.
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
  Parent,
  Expires,
  Active,
  Processed,
  Message,
  Pod,
  Other,
};

/// One flat object.
class JsonRecord {
 public:
  static constexpr auto kMembers = static_cast<std::size_t>(Member::Other);

  void clear() {
    numbers_.fill(kAbsent);
    for (std::string& text : texts_) text.clear();
  }
  void set(Member member, double number) { numbers_.at(index(member)) = number; }
  void set(Member member, std::string_view text) { texts_.at(index(member)) = text; }

  [[nodiscard]] std::string_view text(Member member) const { return texts_.at(index(member)); }
  [[nodiscard]] bool flag(Member member) const { return numbers_.at(index(member)) > 0; }

  /// A number, or one that was turned into text or an ISO time on its way through a log store.
  [[nodiscard]] double number(Member member) const;
  [[nodiscard]] std::optional<std::uint32_t> retries() const;

 private:
  static std::size_t index(Member member) { return static_cast<std::size_t>(member); }

  std::array<double, kMembers> numbers_{};
  std::array<std::string, kMembers> texts_;
};

/// Returns false to read no further.
using RecordSink = std::function<bool(const JsonRecord&)>;

struct JsonFault {
  std::size_t offset = 0;
  std::string cause;
  std::int64_t line = 0;    // Instead of the offset, where the text was streamed.
  bool is_cut_off = false;  // It is in a last line that has no end.
};

/// Hands over each object that lies `level` objects deep, whatever lists are around it, in one JSON value
/// after another.
std::optional<JsonFault> read_records(const Source& source, int level, const RecordSink& sink);

/// One line as one object, with the members of those inside it too. False if it is not JSON.
bool read_record(std::string_view line, JsonRecord& record);

/// Whether one of the first few records passes.
bool opens_with_record(const Source& source, int level, bool (*test)(const JsonRecord&));

[[noreturn]] void refuse_json(const Source& source, const JsonFault& fault);

/// The value that begins at `offset`, which then lies behind it.
nlohmann::ordered_json read_json_tree(const Source& source, std::size_t& offset);

}  // namespace acksim::validation
