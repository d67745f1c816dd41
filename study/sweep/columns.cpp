#include "study/sweep/columns.hpp"

#include <utility>

namespace acksim {
namespace {

/// Keeps rows as they come, and then copies them one column at a time, which suits the cache.
class ColumnBatch final : public CellBatch, RowSink {
 public:
  ColumnBatch(const TidyTable& table, std::vector<ResultColumn>& columns)
      : table_(&table), columns_(&columns) {}

  void add(CellResult&& result) override { keep(result); }

  void keep(const CellResult& result) {
    table_->put_row(result, *this);
    ++rows_;
  }

  void deliver() override {
    Places next;
    for (ResultColumn& column : *columns_) {
      switch (column.field.kind) {
        case FieldKind::Text: deal(texts_, next.text++, column.texts); break;
        case FieldKind::Setting: deal(settings_, next.setting++, column.settings); break;
        default: deal(numbers_, next.number++, column.numbers);
      }
    }
  }

 private:
  struct Places {
    std::size_t text = 0;
    std::size_t setting = 0;
    std::size_t number = 0;
  };

  void text(std::string_view text) override { texts_.emplace_back(text); }
  void setting(const Value* value) override {
    settings_.push_back(value != nullptr ? std::optional{*value} : std::nullopt);
  }
  void numbers(std::span<const double> values) override {
    numbers_.insert(numbers_.end(), values.begin(), values.end());
  }
  void flag(bool value) override { numbers_.push_back(value ? 1 : 0); }

  template <class Item>
  void deal(std::vector<Item>& by_row, std::size_t place, std::vector<Item>& column) const {
    if (rows_ == 0) return;
    const std::size_t stride = by_row.size() / rows_;
    for (std::size_t at = place; at < by_row.size(); at += stride) column.push_back(std::move(by_row[at]));
  }

  const TidyTable* table_;
  std::vector<ResultColumn>* columns_;
  std::size_t rows_ = 0;
  std::vector<std::string> texts_;
  std::vector<std::optional<Value>> settings_;
  std::vector<double> numbers_;
};

std::vector<ResultColumn> empty_columns(const TidyTable& table, std::size_t rows) {
  std::vector<ResultColumn> columns;
  columns.reserve(table.fields().size());
  for (const Field& field : table.fields()) {
    ResultColumn& column = columns.emplace_back(ResultColumn{field});
    if (field.kind == FieldKind::Number) column.numbers.reserve(rows);
  }
  return columns;
}

}  // namespace

ResultColumns run_columns(const Document& document, const RunOptions& options) {
  const SweepHeader found = sweep_header(document, options);
  const TidyTable table{found};
  ResultColumns results{.columns = empty_columns(table, options.cells.within(found.cell_count).size())};
  results.summary =
      run_batches(document, options, [&] { return std::make_unique<ColumnBatch>(table, results.columns); });
  return results;
}

std::vector<ResultColumn> columns_of(const SweepHeader& header, std::span<const CellResult> results) {
  const TidyTable table{header};
  std::vector<ResultColumn> columns = empty_columns(table, results.size());
  ColumnBatch batch{table, columns};
  for (const CellResult& result : results) batch.keep(result);
  batch.deliver();
  return columns;
}

}  // namespace acksim
