#include "study/run/attempt_rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

constexpr std::size_t kFlushAt = 1 << 16;
constexpr std::size_t kRowWithoutNames = 320;  // With what a field may scribble past its end.

char* end_field(char* out) {
  *out = ',';
  return out + 1;
}

char* put_number(char* out, std::uint32_t number, bool is_known = true) {
  return end_field(is_known ? text::write_whole(out, number) : out);
}

char* put_time(char* out, Time time) {
  return end_field(time < kNever ? text::write_seconds(out, time) : out);
}

template <class Enum>
std::vector<std::string_view> names_up_to(Enum last) {
  std::vector<std::string_view> names(static_cast<std::size_t>(last) + 1);
  for (std::size_t value = 0; value < names.size(); ++value) names[value] = name_of(static_cast<Enum>(value));
  return names;
}

}  // namespace

AttemptRows::Field::Field(std::string_view csv) : padded_(std::string{csv} + ','), size_(padded_.size()) {
  padded_.resize(std::max(size_, kBlock));
}

inline char* AttemptRows::Field::write(char* out) const {
  if (size_ <= kBlock) {
    std::memcpy(out, padded_.data(), kBlock);
  } else {
    std::memcpy(out, padded_.data(), size_);
  }
  return out + size_;
}

AttemptRows::Names::Names(std::span<const std::string_view> names) {
  fields_.reserve(names.size() + 1);
  for (const std::string_view name : names) fields_.emplace_back(text::csv_text(name));
  fields_.emplace_back();
}

std::size_t AttemptRows::Names::longest() const {
  return std::ranges::max_element(fields_, {}, &Field::size)->size();
}

AttemptRows::AttemptRows(TextSink sink, Columns columns)
    : sink_(std::move(sink)),
      columns_(columns),
      buffer_(fmt::format("{}run,message,worker,retries,redelivered,published,started,committed,finished,"
                          "outcome,task,queue,{}fate,parent\n",
                          columns.cell ? "cell," : "", columns.task_id ? "task_id," : "")),
      used_(buffer_.size()),
      outcomes_(names_up_to(Outcome::Killed)),
      fates_(names_up_to(Fate::Lost)),
      flags_(std::array<std::string_view, 2>{"false", "true"}) {}

void AttemptRows::set_names(std::span<const std::string_view> workers,
                            std::span<const std::string_view> tasks,
                            std::span<const std::string_view> queues) {
  workers_ = Names{workers};
  tasks_ = Names{tasks};
  queues_ = Names{queues};
  longest_names_ = workers_.longest() + tasks_.longest() + queues_.longest();
}

void AttemptRows::begin_run(std::string_view cell, std::string_view run) {
  opening_ = Field{(columns_.cell ? text::csv_text(text::printable(cell)) + ',' : "") + text::csv_text(run)};
}

[[gnu::flatten]] void AttemptRows::write(const Attempt& row, std::string_view task_id, bool knows_fate) {
  // Quoting at most doubles the id.
  const std::size_t room =
      kFlushAt + kRowWithoutNames + opening_.size() + longest_names_ + 2 * task_id.size();
  if (buffer_.size() < room) buffer_.resize(room);

  const bool ran = row.outcome != Outcome::Pending;
  char* out = opening_.write(buffer_.data() + used_);
  out = put_number(out, row.message);
  out = workers_.write(out, row.worker);
  out = put_number(out, row.retries, ran && columns_.retries);
  out = flags_.write(out, ran && columns_.redelivered ? static_cast<std::size_t>(row.redelivered) : kNone);
  out = put_time(put_time(out, row.published), row.started);
  out = put_time(put_time(out, row.committed), row.finished);
  out = outcomes_.write(out, static_cast<std::size_t>(row.outcome));
  out = tasks_.write(out, row.task);
  out = queues_.write(out, row.queue);
  if (columns_.task_id) out = end_field(std::ranges::copy(text::csv_text(task_id), out).out);
  out = fates_.write(out, knows_fate ? static_cast<std::size_t>(row.fate) : kNone);
  out = put_number(out, row.parent, row.parent != 0);
  *(out - 1) = '\n';
  used_ = static_cast<std::size_t>(out - buffer_.data());
  if (used_ >= kFlushAt) flush();
}

void AttemptRows::flush() { sink_({buffer_.data(), std::exchange(used_, 0)}); }

}  // namespace acksim
