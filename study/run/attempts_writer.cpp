#include "study/run/attempts_writer.hpp"

#include <functional>
#include <utility>

namespace acksim {
namespace {

std::vector<std::string_view> names_of(const auto& named) {
  std::vector<std::string_view> names;
  names.reserve(named.size());
  for (const auto& item : named) names.emplace_back(item.name);
  return names;
}

}  // namespace

AttemptsWriter::AttemptsWriter(TextSink sink, bool name_cells, std::size_t jobs)
    : rows_(std::move(sink), {.cell = name_cells}), has_thread_(jobs > 1) {}

void AttemptsWriter::catch_up() {
  if (writing_.valid()) writing_.get();
  for (const Attempt& row : waiting_) rows_.write(row);
  waiting_.clear();
}

void AttemptsWriter::flush() {
  catch_up();
  rows_.flush();
}

void AttemptsWriter::write(const Cell& cell, std::int64_t replication, std::span<const Attempt> rows) {
  const bool is_new_cell = replication_ == 0 || replication < replication_ || cell.name != cell_name_;
  if (is_new_cell || replication != replication_) catch_up();
  if (is_new_cell) {
    cell_name_ = cell.name;
    const Scenario& scenario = cell.scenario;
    rows_.set_names(names_of(scenario.workers), names_of(scenario.tasks), names_of(scenario.queues));
  }
  if (is_new_cell || replication != replication_) rows_.begin_run(cell.name, std::to_string(replication));
  replication_ = replication;
  if (!has_thread_) {
    for (const Attempt& row : rows) rows_.write(row);
    return;
  }
  waiting_.insert(waiting_.end(), rows.begin(), rows.end());
  constexpr std::size_t kRowsInBatch = 8192;
  if (waiting_.size() < kRowsInBatch) return;
  if (writing_.valid()) writing_.get();
  handed_over_.swap(waiting_);
  waiting_.clear();
  writing_ = std::async([this] {
    for (const Attempt& row : handed_over_) rows_.write(row);
  });
}

AttemptsFile::AttemptsFile(const std::filesystem::path& path, const Document& document, std::size_t jobs)
    : file_(path, document.input_files()),
      writer_([this](std::string_view text) { file_.write(text); }, document.cell_count() > 1, jobs) {}

AttemptSink AttemptsFile::sink() { return std::bind_front(&AttemptsWriter::write, &writer_); }

void AttemptsFile::commit() {
  writer_.flush();
  file_.commit();
}

}  // namespace acksim
