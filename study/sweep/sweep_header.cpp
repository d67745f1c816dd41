#include "study/sweep/sweep_header.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <list>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "acksim_version.hpp"
#include "study/run/replicate.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
#include "study/topology/hazards.hpp"

namespace acksim {
namespace {

constexpr std::size_t kFewCells = 64;
constexpr std::size_t kMostValuesChecked = 50'000;
constexpr std::size_t kMostWarnings = 10;
constexpr std::size_t kCellsNamedInWarning = 3;

/// Cells that between them have every task, queue and worker of the document. A larger number never takes a
/// worker away, so of a numeric axis the largest value will do; and a long list of texts is a range of times.
std::vector<std::size_t> landmarks(const Document& document) {
  std::vector<std::size_t> cells;
  if (document.cell_count() <= kFewCells) {
    cells.resize(document.cell_count());
    std::iota(cells.begin(), cells.end(), 0);
    return cells;
  }
  const std::vector<Axis> axes = document.axes();
  std::size_t stride = 1;
  std::size_t largest = 0;
  std::vector<std::size_t> steps{0};
  for (auto axis = axes.rbegin(); axis != axes.rend(); stride *= axis++->values.size()) {
    const Value::List& values = axis->values;
    const auto size_of = [](const Value& value) { return value.is_number() ? value.number() : -HUGE_VAL; };
    const bool numeric = std::ranges::any_of(values, &Value::is_number);
    if (numeric)
      largest +=
          stride * static_cast<std::size_t>(std::ranges::max_element(values, {}, size_of) - values.begin());
    for (std::size_t i = 1; !numeric && i < values.size(); ++i) {
      if (i < kFewCells || i + 1 == values.size() || !values[i].is(Value::Kind::Text))
        steps.push_back(stride * i);
    }
  }
  for (std::size_t first = 0; first < document.cell_count(); first += stride) {
    if (largest > 0) cells.push_back(first);
    for (const std::size_t step : steps) cells.push_back(first + largest + step);
  }
  return cells;
}

/// The names of many sets. A new name follows the one that it follows in its own set.
class NameUnion {
 public:
  void add(const MetricSet& set) {
    auto place = names_.begin();
    for (const std::size_t index : set.shown) {
      const auto [entry, is_new] = places_.try_emplace(set.names[index].name);
      if (is_new) entry->second = names_.insert(place, entry->first);
      place = std::next(entry->second);
    }
  }

  [[nodiscard]] std::vector<std::string> names() const { return {names_.begin(), names_.end()}; }

 private:
  std::list<std::string> names_;
  std::unordered_map<std::string, std::list<std::string>::iterator> places_;
};

std::string fingerprint_of(const Document& document, const RunOptions& options, std::string_view version) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true> checksum;  // CRC-64/XZ
  const auto add = [&](std::string_view part) {
    checksum.process_bytes(part.data(), part.size());
    checksum.process_byte(0);
  };
  add(version);
  add(to_text(document.tree()));
  for (const std::filesystem::path& path : document.input_files()) {
    // The scenario counts by its settings, not its text, so that a new comment changes nothing.
    // A pipe has been read already.
    if (std::error_code unknown; path == document.name() || !is_regular_file(path, unknown)) continue;
    std::ifstream file{path, std::ios::binary};
    std::vector<char> piece(1 << 16);
    while (file.read(piece.data(), std::ssize(piece)).gcount() > 0)
      add({piece.data(), static_cast<std::size_t>(file.gcount())});
  }
  add(options.baseline ? std::to_string(*options.baseline) : "");
  for (const Precision& goal : options.precision)
    add(fmt::format("{}{} {}", goal.metric, goal.margin.text, options.most_replications));
  for (const std::string& pattern : options.metrics) add(pattern);
  // The letter keeps a spreadsheet from reading it as a number.
  return fmt::format("s{:016x}", checksum.checksum());
}

void check_patterns(const std::vector<std::string>& patterns, const std::vector<std::string>& found,
                    const MetricSet& some) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(found, [&](const std::string& name) { return matches(pattern, name); })) continue;
    try {
      static_cast<void>(some.index_of(pattern));
    } catch (const InputError& error) {
      throw error.at({"--metrics"});
    }
  }
}

}  // namespace

SweepHeader sweep_header(const Document& document, const RunOptions& options) {
  SweepHeader found{.parameters = ParameterColumns{document},
                    .intervals = !options.precision.empty(),
                    .differences = options.baseline.has_value(),
                    .precision = !options.precision.empty(),
                    .cell_count = document.cell_count()};
  MetricSets sets{options.metrics};
  NameUnion metrics;
  std::shared_ptr<const MetricSet> last;
  for (const std::size_t index : landmarks(document)) {
    const CellResult result = blank_result(document.cell(index), index, options, sets);
    if (index == 0) found.title = result.cell.scenario.title;
    found.intervals = found.intervals || result.cell.scenario.replications > 1;
    if (last != result.metrics) metrics.add(*result.metrics);
    last = result.metrics;
  }
  found.metrics = metrics.names();
  check_patterns(options.metrics, found.metrics, *last);
  if (options.baseline) found.baseline = document.cell(*options.baseline).name;
  found.version = kProgramVersion;
  found.fingerprint = fingerprint_of(document, options, found.version);
  return found;
}

SweepHeader sweep_header_of_0_1(const Document& document, const RunOptions& options) {
  SweepHeader header = sweep_header(document, options);
  std::unordered_set<std::string> known;
  for (const std::size_t index : landmarks(document)) {
    const Scenario scenario = document.cell(index).scenario;
    const std::vector<MetricName> names = metric_names(scenario);
    for (const MetricName& metric : std::span{names}.first(MetricLayout{scenario}.times_of_queue(0)))
      known.insert(metric.name);
  }
  std::erase_if(header.metrics, [&](const std::string& name) {
    const std::string_view key = std::string_view{name}.substr(name.rfind('.') + 1);
    return !known.contains(name) || key.starts_with("total_wait_") || key.starts_with("wait_share_");
  });
  header.has_0_1_columns = true;
  header.version = "0.1.0";
  header.fingerprint = fingerprint_of(document, options, header.version);
  return header;
}

void check_swept_values(const Document& document) {
  if (document.cell_count() <= kFewCells) return;  // `sweep_header` reads them all.
  std::size_t values = 0;
  for (const Axis& axis : document.axes()) values += axis.values.size();
  if (values * std::max<std::size_t>(document.case_names().size(), 1) <= kMostValuesChecked) document.check();
}

std::vector<std::string> warnings_about(const Document& document) {
  struct Warning {
    std::string text;
    std::vector<std::string> cells;
  };
  std::vector<Warning> warnings;
  const std::vector<std::size_t> cells = landmarks(document);
  bool more = false;
  for (const std::size_t index : cells) {
    const Cell cell = document.cell(index);
    for (const topology::Hazard& hazard : topology::find_hazards(cell.scenario)) {
      const std::string text = describe(hazard);
      if (const auto known = std::ranges::find(warnings, text, &Warning::text); known != warnings.end()) {
        known->cells.push_back(excerpt(cell.name));
      } else if (warnings.size() < kMostWarnings) {
        warnings.push_back({text, {excerpt(cell.name)}});
      } else {
        more = true;
      }
    }
  }
  std::vector<std::string> sentences;
  for (Warning& warning : warnings) {
    const bool everywhere = warning.cells.size() >= cells.size();
    if (warning.cells.size() > kCellsNamedInWarning) {
      warning.cells.resize(kCellsNamedInWarning);
      warning.cells.back() = "others";
    }
    sentences.push_back(everywhere ? warning.text
                                   : fmt::format("in {}, {}", text::listed(warning.cells), warning.text));
  }
  if (more) sentences.emplace_back("there are more flaws like these; acksim check lists them all");
  return sentences;
}

std::optional<std::size_t> usual_baseline(const Document& document, const RunOptions& options) {
  if (document.cell_count() == 1) return std::nullopt;
  const Scenario first = document.cell(0).scenario;
  const bool replicated = is_random(first) && (first.replications > 1 || !options.precision.empty());
  return replicated ? std::optional<std::size_t>{0} : std::nullopt;
}

CellRange cells_of_case(const Document& document, std::string_view name) {
  const std::size_t first = document.find_cell(name);
  const std::vector<std::string> cases = document.case_names();
  return {first, first + (std::ranges::count(cases, name) > 0 ? document.cell_count() / cases.size() : 1)};
}

CellRange parse_shard(std::string_view text, std::size_t cell_count) {
  const auto whole = [](std::string_view digits) {
    const std::int64_t number = parse_whole(digits).value_or(0);
    return static_cast<std::uint64_t>(number < 0 || number > INT32_MAX ? 0 : number);
  };
  const std::size_t slash = text.find('/');
  const std::uint64_t shard = whole(text.substr(0, slash));
  const std::uint64_t shards = slash == std::string_view::npos ? 0 : whole(text.substr(slash + 1));
  if (shard < 1 || shard > shards) {
    throw InputError{{"--shard"},
                     fmt::format("{} is not a shard", excerpt(text)),
                     "write I/N with I from 1 to N, such as 2/8"};
  }
  const auto boundary = [&](std::uint64_t after) {
    return static_cast<std::size_t>((after * cell_count + shards - 1) / shards);
  };
  return {boundary(shard - 1), boundary(shard)};
}

}  // namespace acksim
