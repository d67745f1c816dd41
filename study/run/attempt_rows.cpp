#include "study/run/attempt_rows.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

constexpr std::size_t kFlushAt = 1 << 16;
constexpr std::size_t kRowWithoutNames = 256;

char* put_field(char* out, std::string_view text) {
  out = std::ranges::copy(text, out).out;
  *out = ',';
  return out + 1;
}

char* put_field(char* out, std::uint32_t number) {
  out = std::to_chars(out, out + text::kLongestNumber, number).ptr;
  *out = ',';
  return out + 1;
}

char* put_field(char* out, Time time) {
  if (time < kNever) out = text::write_seconds(out, time);
  *out = ',';
  return out + 1;
}

std::string_view name_at(const std::vector<std::string>& names, std::uint32_t id) {
  return id < names.size() ? std::string_view{names[id]} : std::string_view{};
}

}  // namespace

AttemptRows::AttemptRows(TextSink sink, Columns columns)
    : sink_(std::move(sink)),
      columns_(columns),
      buffer_(fmt::format("{}run,message,worker,retries,redelivered,published,started,committed,finished,"
                          "outcome,task,queue,{}fate,parent\n",
                          columns.cell ? "cell," : "", columns.task_id ? "task_id," : "")),
      used_(buffer_.size()) {}

void AttemptRows::set_names(std::span<const std::string_view> workers,
                            std::span<const std::string_view> tasks,
                            std::span<const std::string_view> queues) {
  const auto spell = [&](std::span<const std::string_view> names, std::vector<std::string>& fields) {
    fields.clear();
    for (const std::string_view name : names)
      longest_name_ = std::max(longest_name_, fields.emplace_back(text::csv_text(name)).size());
  };
  spell(workers, workers_);
  spell(tasks, tasks_);
  spell(queues, queues_);
}

void AttemptRows::begin_run(std::string_view cell, std::string_view run) {
  opening_ = (columns_.cell ? text::csv_text(text::printable(cell)) + ',' : "") + text::csv_text(run);
}

void AttemptRows::write(const Attempt& row, std::string_view task_id, bool knows_fate) {
  // Quoting at most doubles the id.
  const std::size_t room =
      kFlushAt + kRowWithoutNames + opening_.size() + 3 * longest_name_ + 2 * task_id.size();
  if (buffer_.size() < room) buffer_.resize(room);

  const bool ran = row.outcome != Outcome::Pending;
  const std::string_view flag = row.redelivered ? "true" : "false";
  char* out = put_field(buffer_.data() + used_, opening_);
  out = put_field(out, row.message);
  out = put_field(out, name_at(workers_, row.worker));
  out = ran && columns_.retries ? put_field(out, row.retries) : put_field(out, "");
  out = put_field(out, ran && columns_.redelivered ? flag : "");
  for (const Time time : {row.published, row.started, row.committed, row.finished})
    out = put_field(out, time);
  out = put_field(out, name_of(row.outcome));
  out = put_field(out, name_at(tasks_, row.task));
  out = put_field(out, name_at(queues_, row.queue));
  if (columns_.task_id) out = put_field(out, text::csv_text(task_id));
  out = put_field(out, knows_fate ? name_of(row.fate) : "");
  out = row.parent != 0 ? put_field(out, row.parent) : put_field(out, "");
  *(out - 1) = '\n';
  used_ = static_cast<std::size_t>(out - buffer_.data());
  if (used_ >= kFlushAt) flush();
}

void AttemptRows::flush() { sink_({buffer_.data(), std::exchange(used_, 0)}); }

}  // namespace acksim
