#include <cmath>

#include "study/sweep/encoding.hpp"
#include "study/sweep/tidy.hpp"
#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

/// Writes a comma after every field.
class CsvLine final : public RowSink {
 public:
  explicit CsvLine(std::string& out) : out_(&out) {}

  void text(std::string_view text) override {
    out_->append(text::csv_text(text::printable(text))).push_back(',');
  }
  void setting(const Value* value) override { text(value != nullptr ? to_text(*value) : ""); }
  void flag(bool value) override { out_->append(value ? "true," : "false,"); }

  void numbers(std::span<const double> values) override {
    const std::size_t used = out_->size();
    out_->resize(used + values.size() * (text::kLongestNumber + 1));
    char* end = out_->data() + used;
    for (const double value : values) {
      if (std::isfinite(value)) end = text::write_number(end, value);
      *end++ = ',';
    }
    out_->resize(static_cast<std::size_t>(end - out_->data()));
  }

 private:
  std::string* out_;
};

class CsvEncoding final : public Encoding {
 public:
  explicit CsvEncoding(const SweepHeader& header) : table_(header) {}

  [[nodiscard]] std::string head() const override {
    std::string names;
    CsvLine line{names};
    for (const Field& field : table_.fields()) line.text(field.name);
    names.pop_back();
    return names;
  }

  void add_cell(std::string& out, const CellResult& result, bool /*is_first*/) const override {
    CsvLine line{out};
    table_.put_row(result, line);
    out.back() = '\n';
  }

  [[nodiscard]] std::string foot(bool /*has_cells*/, bool /*complete*/) const override { return {}; }

  [[nodiscard]] std::string_view cell_in(std::string_view line, std::size_t index) const override {
    return line.ends_with(table_.line_end(index, false) + '\n') ? line : std::string_view{};
  }

  [[nodiscard]] bool shows_miss(std::string_view line, std::size_t index) const override {
    return line.ends_with(table_.line_end(index, true) + '\n');
  }

 private:
  TidyTable table_;
};

}  // namespace

std::unique_ptr<Encoding> csv_encoding(const SweepHeader& header) {
  return std::make_unique<CsvEncoding>(header);
}

}  // namespace acksim
