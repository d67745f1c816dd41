#include <algorithm>
#include <array>
#include <functional>

#include <fmt/format.h>

#include "models/formats/csv.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/suggest.hpp"
#include "validation/import/text_stream.hpp"
#include "validation/import/traces/clock.hpp"
#include "validation/import/traces/columns.hpp"
#include "validation/import/traces/tables.hpp"
#include "validation/import/traces/words.hpp"

namespace acksim::validation {
namespace {

bool has_header(std::string_view text, const ReadOptions& options) {
  Columns columns{options};
  return !CsvReader{text, "", [&](auto row) { return columns.match(row); }}.header().empty();
}

[[noreturn]] void refuse_unknown_table(const Source& source, Columns& columns) {
  const CsvReader widest{source.text, source.name(), [](std::span<const std::string_view> row) {
                           return std::ranges::count_if(row, std::not_fn(&std::string_view::empty)) > 1;
                         }};
  if (widest.header().empty()) {
    throw InputError{{source.name()},
                     "this is no table, and no format of Celery, Flower or RabbitMQ",
                     "see `acksim import --help` for what can be read"};
  }
  columns.match(std::vector<std::string_view>(widest.header().begin(), widest.header().end()));
  if (const std::string heading = columns.unmatched(); !heading.empty()) {
    throw InputError{
        {source.name()}, "no column is headed " + excerpt(heading), suggest(heading, widest.header())};
  }
  throw InputError{{source.name()},
                   "no header says which columns hold the times of each execution",
                   "name them, as in --column message=Job --column published=Queued --column started=Begin "
                   "--column finished=Done"};
}

/// Judged by the opening, with some to spare. They are counted only where they may be too many.
std::size_t count_rows(const Source& source, const Draft& draft) {
  std::error_code no_size;
  const std::uintmax_t bytes = source.is_whole ? 0 : file_size(source.path, no_size);
  const std::size_t pieces = no_size ? 1 : 1 + bytes / source.text.size();
  const std::size_t about = (1 + most_rows_in(source.text)) * (pieces + pieces / 8);
  if (draft.has_room(about)) return about;
  TextStream text{source};
  while (text.next()) draft.check_room(static_cast<std::size_t>(text.line_of(0)) - 1);
  const std::size_t rows = static_cast<std::size_t>(text.line_of(0)) - 1 + most_rows_in(text.piece());
  draft.check_room(rows);
  return rows;
}

/// One pass over one table.
class TablePass {
 public:
  TablePass(const Source& source, const ReadOptions& options, DateOrder order, Draft& draft)
      : source_(source),
        columns_(options),
        text_(source),
        csv_(text_.piece(), source.name(), [this](auto row) { return columns_.match(row); }),
        clock_(order),
        outcomes_(options.outcomes),
        draft_(draft) {
    if (csv_.header().empty()) refuse_unknown_table(source, columns_);
    columns_.match(std::vector<std::string_view>(csv_.header().begin(), csv_.header().end()));
    csv_.continue_with([this](std::size_t used) { return text_.advance(used); });
  }

  /// The order of day and month, if the table has to be read again with it.
  std::optional<DateOrder> read() {
    while (csv_.next()) {
      for (std::size_t column = 0; column < kColumnCount; ++column) {
        if (const auto known = static_cast<Column>(column); columns_.has(known))
          fields_.at(column) = without_null(csv_[columns_.position(known)]);
      }
      if (is_remark()) continue;
      try {
        draft_.add(row(draft_.size()));
      } catch (const InputError& error) {
        throw error.at(csv_.origin());
      }
    }
    const auto shows = [&](Column column, bool filled) {
      return columns_.has(column) && (filled || !has_executions_);
    };
    draft_.coverage().retries = shows(Column::Retries, has_retries_);
    draft_.coverage().redelivered = shows(Column::Redelivered, has_flags_);
    draft_.coverage().outcome = columns_.has(Column::Outcome);
    try {
      return clock_.settle();
    } catch (const InputError& error) {
      throw error.at({source_.name()});
    }
  }

 private:
  /// A line of prose among the rows, or their total.
  [[nodiscard]] bool is_remark() const {
    if (field(Column::Outcome).empty() && (same_letters(csv_[0], "total") || csv_[0].starts_with("# ")))
      return true;
    for (std::size_t column = 1; column < csv_.width(); ++column) {
      if (!csv_[column].empty()) return false;
    }
    return csv_[0].front() < '0' || csv_[0].front() > '9';
  }

  [[nodiscard]] std::string_view field(Column column) const {
    return fields_.at(static_cast<std::size_t>(column));
  }
  [[nodiscard]] std::string_view name(Column column) const { return without_guard(field(column)); }

  double instant(Column column) {
    return field(column).empty() ? kAbsent : clock_.instant(field(column), columns_.unit(column));
  }

  std::uint32_t run() {
    if (field(Column::Cell) != cell_field_) {
      cell_field_ = field(Column::Cell);
      known_runs_ = {};
    }
    return known_runs_(field(Column::Run), [&](std::string_view run) {
      return draft_.run(name(Column::Cell), read_run_name(run));
    });
  }

  MessageKey key_of(std::string_view text) {
    const std::uint32_t number = whole_in_field(text).value_or(0);
    return number != 0 && number < kFirstId ? number : key_of_id(draft_.ids()(text));
  }

  void identify(DraftRow& row, std::size_t index) {
    const std::string_view id = name(Column::TaskId);
    row.message = key_of(name(Column::Message));
    if (row.message != 0 && row.message < kFirstId && !id.empty()) row.id = draft_.ids()(id);
    if (const std::string_view parent = name(Column::Parent); !parent.empty())
      row.parent = row.message != 0 ? key_of(parent) : key_of_id(draft_.ids()(parent));
    if (row.message == 0) row.message = key_of_id(draft_.ids()(id));
    if (row.message != 0) return;
    if (columns_.has(Column::Message) || columns_.has(Column::TaskId)) {
      throw InputError{"this row names no message", "fill in its number or id, or delete the row"};
    }
    row.message = key_of_id(draft_.ids()(fmt::format("row {}", index + 1)));
  }

  void read_times(DraftRow& row) {
    row.published = instant(Column::Published);
    row.started = instant(Column::Started);
    row.committed = instant(Column::Committed);
    row.finished = is_given(row.committed) && field(Column::Finished) == field(Column::Committed) &&
                           columns_.unit(Column::Finished) == columns_.unit(Column::Committed)
                       ? row.committed
                       : instant(Column::Finished);
    if (field(Column::Duration).empty()) return;
    const double duration = clock_.span(field(Column::Duration), columns_.unit(Column::Duration));
    if (!is_given(row.finished)) row.finished = row.started + duration;
    if (!is_given(row.started)) row.started = row.finished - duration;
  }

  Outcome outcome(const DraftRow& row) {
    if (!field(Column::Outcome).empty()) return known_outcomes_(field(Column::Outcome), outcomes_);
    if (!is_given(row.finished)) return is_given(row.started) ? Outcome::Running : Outcome::Pending;
    if (!columns_.has(Column::Outcome)) return Outcome::Ok;
    throw InputError{"this execution has finished, but its outcome is empty",
                     "fill it in, or delete the row"};
  }

  DraftRow row(std::size_t index) {
    DraftRow row{.run = run(),
                 .task = known_tasks_(name(Column::Task), draft_.tasks()),
                 .queue = known_queues_(name(Column::Queue), draft_.queues()),
                 .worker = known_workers_(name(Column::Worker), draft_.workers()),
                 .redelivered = known_flags_(field(Column::Redelivered), read_flag)};
    identify(row, index);
    if (const std::string_view text = field(Column::Retries); !text.empty()) {
      const std::optional<std::uint32_t> retries = whole_in_field(text);
      if (!retries)
        throw InputError{excerpt(text) + " is not a number of retries", "write a whole number from 0"};
      row.retries = *retries;
      has_retries_ = true;
    }
    read_times(row);
    row.outcome = outcome(row);
    has_executions_ = has_executions_ || row.outcome != Outcome::Pending;
    has_flags_ = has_flags_ || !field(Column::Redelivered).empty();
    if (!field(Column::Fate).empty()) row.fate = known_fates_(field(Column::Fate), read_fate);
    return row;
  }

  const Source& source_;
  Columns columns_;
  TextStream text_;
  CsvReader csv_;
  std::array<std::string_view, kColumnCount> fields_;  // Of the current row.
  TableClock clock_;
  OutcomeWords outcomes_;
  Draft& draft_;
  WordCache<TaskId> known_tasks_;
  WordCache<QueueId> known_queues_;
  WordCache<WorkerId> known_workers_;
  WordCache<bool> known_flags_;
  WordCache<Outcome> known_outcomes_;
  WordCache<Fate> known_fates_;
  WordCache<std::uint32_t> known_runs_;  // Of the current cell.
  std::string cell_field_;
  bool has_executions_ = false;
  bool has_retries_ = false;
  bool has_flags_ = false;
};

}  // namespace

bool has_table_header(std::string_view text) { return has_header(text, {}); }

std::optional<DateOrder> read_table(const Source& source, const ReadOptions& options, DateOrder order,
                                    Draft& draft) {
  if (has_header(source.text, options)) draft.expect(count_rows(source, draft));
  return TablePass{source, options, order, draft}.read();
}

}  // namespace acksim::validation
