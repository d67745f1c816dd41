#include "study/sweep/detail_writer.hpp"

#include <algorithm>
#include <unordered_map>

#include "study/sweep/sweep_header.hpp"
#include "study/text/fields.hpp"
#include "study/text/words.hpp"

namespace acksim {

DetailWriter::DetailWriter(const Document& document, const RunOptions& options, TextSink sink)
    : sink_(std::move(sink)),
      is_series_(options.detail == Detail::Stretches),
      names_cells_(document.cell_count() > 1),
      columns_(sweep_header(document, options).metrics) {
  if (is_series_) std::erase_if(columns_, [](const std::string& name) { return !is_of_stretch(name); });
  if (columns_.empty()) {
    throw InputError{"the chosen metrics are all of the whole run, so the series would have no column",
                     "choose one that a stretch has too, such as latency_p95"};
  }
  std::vector<std::string> headings{is_series_ ? "time" : "run"};
  if (names_cells_) headings.emplace(headings.begin(), "cell");
  headings.insert(headings.end(), columns_.begin(), columns_.end());
  sink_(text::csv_row(headings));
}

void DetailWriter::add(const CellResult& result) {
  constexpr std::size_t kFlushAt = 1 << 16;
  const Scenario& scenario = result.cell.scenario;
  const MetricLayout layout{scenario};
  const std::size_t width = is_series_ ? layout.size_of_stretch() : layout.size();
  std::unordered_map<std::string_view, std::size_t> known;
  for (std::size_t place = 0; place < width; ++place) known.emplace(result.metrics->names[place].name, place);
  std::vector<std::size_t> places;
  places.reserve(columns_.size());
  for (const std::string& name : columns_) places.push_back(known.contains(name) ? known[name] : width);

  const std::string cell = names_cells_ ? text::csv_text(text::printable(result.cell.name)) + ',' : "";
  const Time window = scenario.over_time ? scenario.over_time->window : Time{};
  std::string out;
  for (std::size_t row = 0; row < result.detail.size() / width; ++row) {
    out += cell + (is_series_ ? text::csv_number(seconds(static_cast<Time::rep>(row) * window))
                              : std::to_string(row + 1));
    for (const std::size_t place : places)
      out.append(1, ',').append(place < width ? text::csv_number(result.detail[row * width + place]) : "");
    out += '\n';
    if (out.size() >= kFlushAt) sink_(std::exchange(out, {}));
  }
  sink_(out);
}

}  // namespace acksim
