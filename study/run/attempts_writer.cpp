#include "study/run/attempts_writer.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

constexpr std::size_t kFlushAt = 1 << 16;
constexpr std::size_t kRowWithoutNames = 256;
constexpr std::string_view kAttemptsHeader =
    "run,message,worker,retries,redelivered,published,started,committed,finished,outcome,task,queue,fate\n";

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

AttemptsWriter::AttemptsWriter(TextSink sink, bool name_cells)
    : sink_(std::move(sink)), name_cells_(name_cells) {
  const std::string header = std::string{name_cells ? "cell," : ""}.append(kAttemptsHeader);
  buffer_.assign(header.begin(), header.end());
  used_ = header.size();
}

void AttemptsWriter::begin_run(const Cell& cell, std::int64_t replication) {
  const bool same_cell = replication_ > 0 && replication > replication_ && cell.name == cell_name_;
  replication_ = replication;
  opening_ =
      (name_cells_ ? text::csv_text(text::printable(cell.name)) + ',' : "") + std::to_string(replication);
  if (same_cell) return;
  cell_name_ = cell.name;
  std::size_t longest = 0;
  const auto spell = [&](std::vector<std::string>& fields, const auto& named) {
    fields.clear();
    for (const auto& item : named)
      longest = std::max(longest, fields.emplace_back(text::csv_text(item.name)).size());
  };
  spell(workers_, cell.scenario.workers);
  spell(tasks_, cell.scenario.tasks);
  spell(queues_, cell.scenario.queues);
  buffer_.resize(std::max(buffer_.size(), kFlushAt + kRowWithoutNames + opening_.size() + 3 * longest));
}

char* AttemptsWriter::write_row(char* out, const Attempt& row) const {
  out = put_field(out, opening_);
  out = put_field(out, row.message);
  if (row.outcome == Outcome::Pending) {
    out = put_field(out, ",,");
  } else {
    out = put_field(out, name_at(workers_, row.worker));
    out = put_field(out, row.retries);
    out = put_field(out, row.redelivered ? "true" : "false");
  }
  for (const Time time : {row.published, row.started, row.committed, row.finished})
    out = put_field(out, time);
  out = put_field(out, name_of(row.outcome));
  out = put_field(out, name_at(tasks_, row.task));
  out = put_field(out, name_at(queues_, row.queue));
  out = put_field(out, name_of(row.fate));
  *(out - 1) = '\n';
  return out;
}

void AttemptsWriter::write(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows) {
  if (replication != replication_ || cell.name != cell_name_) begin_run(cell, replication);
  for (const Attempt& row : rows) {
    used_ = static_cast<std::size_t>(write_row(buffer_.data() + used_, row) - buffer_.data());
    if (used_ >= kFlushAt) flush();
  }
}

void AttemptsWriter::flush() { sink_({buffer_.data(), std::exchange(used_, 0)}); }

AttemptsFile::AttemptsFile(const std::filesystem::path& path, const Document& document)
    : file_(path, document.input_files()),
      writer_([this](std::string_view text) { file_.write(text); }, document.cell_count() > 1) {}

AttemptSink AttemptsFile::sink() { return std::bind_front(&AttemptsWriter::write, &writer_); }

void AttemptsFile::commit() {
  writer_.flush();
  file_.commit();
}

}  // namespace acksim
