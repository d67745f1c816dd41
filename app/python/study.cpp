#include "app/python/columns.hpp"
#include "study/report/run_page.hpp"
#include "study/sweep/detail_writer.hpp"
#include "study/sweep/write.hpp"

namespace acksim::python {
namespace {

/// The results of so few cells are kept beside their columns. Those of more are simulated again if their
/// text is asked for, since they would take several times the memory of the frame.
constexpr std::size_t kMostCellsKept = 256;

struct StudyOptions {
  std::size_t jobs = 1;
  std::vector<std::string> metrics;
  std::optional<std::string> baseline;
  std::vector<std::string> precision;
  std::optional<std::int64_t> max_replications;
};

/// One `acksim run`, and what has come of it.
class Study {
 public:
  Study(Document document, const StudyOptions& given, CellRange cells)
      : document_(std::move(document)),
        options_{.jobs = given.jobs, .cells = cells.within(document_.cell_count())} {
    for (const std::string& list : given.metrics)
      std::ranges::move(parse_patterns(list), std::back_inserter(options_.metrics));
    for (const std::string& text : given.precision) options_.precision.push_back(parse_precision(text));
    if (given.baseline) options_.baseline = document_.find_cell(*given.baseline);
    options_.most_replications = given.max_replications.value_or(options_.most_replications);
  }

  void run() {
    without_gil([&](Interrupt interrupt) {
      if (options_.cells.size() > kMostCellsKept) {
        results_ = run_columns(document_, options_with(interrupt));
        return;
      }
      const SweepHeader found = sweep_header(document_, options_);
      RunResults results = acksim::run(document_, options_with(interrupt));
      results_ = {columns_of(found, results.cells), std::move(results.summary)};
      kept_ = std::move(results.cells);
    });
  }

  /// Of the cells that `run` finished, also if it was interrupted.
  py::tuple take_blocks() { return blocks_of(std::exchange(results_.columns, {})); }

  [[nodiscard]] const RunSummary& summary() const { return results_.summary; }
  [[nodiscard]] std::string fingerprint() const { return sweep_header(document_, options_).fingerprint; }
  [[nodiscard]] std::vector<std::filesystem::path> inputs() const { return document_.input_files(); }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> notes = document_.notes();
    std::ranges::move(warnings_about(document_), std::back_inserter(notes));
    return notes;
  }

  [[nodiscard]] py::str render(text::Format format) const {
    return python_text(computed([&](Interrupt interrupt) {
      if (kept_) return render_results(document_, options_with(interrupt), format, *kept_);
      std::string text;
      write_results(document_, options_with(interrupt), {format},
                    [&](std::string_view part) { text += part; });
      return text;
    }));
  }

  [[nodiscard]] py::str html(bool bare) const {
    report::require_html();
    return python_text(computed([&](Interrupt interrupt) {
      if (!kept_) return report::run_report(document_, options_with(interrupt), bare);
      report::RunPage page{document_, {.bare = bare, .cells = options_.cells, .interrupt = interrupt}};
      for (const CellResult& result : *kept_) page.add(result);
      return report::to_html(with_options(page.page(), document_));
    }));
  }

  [[nodiscard]] py::dict attempts() const {
    AttemptColumns columns;
    without_gil([&](Interrupt interrupt) {
      RunOptions options = options_with(interrupt);
      options.attempts = std::bind_front(&AttemptColumns::add, &columns);
      run_cells(document_, options, [](CellResult&& /*result*/) {});
    });
    return columns.release(document_.cell_count() > 1);
  }

  /// As CSV.
  [[nodiscard]] py::str detail(Detail which) const {
    return python_text(computed([&](Interrupt interrupt) {
      RunOptions options = options_with(interrupt);
      options.detail = which;
      options.baseline.reset();
      std::string text;
      DetailWriter writer{document_, options, [&](std::string_view part) { text += part; }};
      run_cells(document_, options, [&](CellResult&& result) { writer.add(result); });
      return text;
    }));
  }

 private:
  [[nodiscard]] RunOptions options_with(Interrupt interrupt) const {
    RunOptions options = options_;
    options.interrupt = interrupt;
    return options;
  }

  Document document_;
  RunOptions options_;
  ResultColumns results_;
  std::optional<std::vector<CellResult>> kept_;
};

}  // namespace

void bind_study(py::module_& module) {
  using Texts = std::vector<std::string>;
  py::enum_<text::Format>(module, "Format")
      .value("TABLE", text::Format::Table)
      .value("JSON", text::Format::Json)
      .value("CSV", text::Format::Csv)
      .value("MARKDOWN", text::Format::Markdown);

  py::class_<Study>(module, "Study")
      .def(py::init([](const Document& document, std::size_t first, std::size_t last, std::size_t jobs,
                       Texts metrics, std::optional<std::string> baseline, Texts precision,
                       std::optional<std::int64_t> max_replications) {
        return std::make_unique<Study>(document,
                                       StudyOptions{jobs, std::move(metrics), std::move(baseline),
                                                    std::move(precision), max_replications},
                                       CellRange{first, last});
      }))
      .def("run", &Study::run)
      .def("take_blocks", &Study::take_blocks)
      .def("misses", [](const Study& self) { return self.summary().misses; })
      .def("fingerprint", &Study::fingerprint)
      .def("inputs", &Study::inputs)
      .def("notes", &Study::notes)
      .def("render", &Study::render)
      .def("html", &Study::html)
      .def("series", [](const Study& self) { return self.detail(Detail::Stretches); })
      .def("runs", [](const Study& self) { return self.detail(Detail::Replications); })
      .def("attempts", &Study::attempts);

  module.def("cells_of_case", [](const Document& document, std::string_view name) {
    const CellRange range = cells_of_case(document, name);
    return std::pair{range.first, range.last};
  });

  module.def("parse_shard", [](std::string_view text, std::size_t cell_count) {
    const CellRange range = parse_shard(text, cell_count);
    return std::pair{range.first, range.last};
  });
}

}  // namespace acksim::python
