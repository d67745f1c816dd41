#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "app/cli/report_option.hpp"
#include "study/report/run_page.hpp"
#include "study/report/terminal.hpp"
#include "study/run/attempts_writer.hpp"
#include "study/sweep/detail_writer.hpp"
#include "study/sweep/write.hpp"
#include "study/text/words.hpp"

namespace acksim::cli {
namespace {

void tell_misses(const RunSummary& summary, Console& console) {
  for (const std::string& miss : summary.misses) console.finding(miss);
  if (summary.unmet > summary.misses.size()) {
    console.finding(fmt::format("in all, {} missed an expectation", text::counted(summary.unmet, "cell")));
  }
}

class RunCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "run",
        "What will happen? Runs every case, sweep cell and replication",
        common_.around(
            {
                {"--attempts", "FILE.csv", "Also write one row for each execution", &attempts_},
                {"--series", "FILE.csv", "Also write the metrics of each stretch of time", &series_},
                {"--window", "TIME", "The length of those stretches, and of the worst one (default: 5m)",
                 &window_},
                report_.option(),
                {"--timeline", "", "Draw the run under the table", &timeline_},
                {"--metrics", "NAME,...", "Show only these metrics; * stands for any text", &metrics_},
                {"--case", "NAME", "Only this case or cell, by its name or its number", &case_},
                {"--sweep", "PATH=VALUES", "Try each value: 1,2,4 or 1..64 or 1s..5s:500ms; may be repeated",
                 &sweeps_},
                {"--keep-expect", "", "Hold the run to [expect] under --set and --sweep too", &keep_expect_},
                {"--baseline", "CELL", "Add paired differences from this case or cell, by its name or number",
                 &baseline_},
                {"--warmup", "TIME",
                 "Leave the messages published before TIME out of latency, wait and throughput", &warmup_},
                {"--precision", "METRIC=MARGIN",
                 "Replicate until the interval is this narrow: latency_p95=2% or wait_mean=50ms; may be "
                 "repeated",
                 &precision_},
                {"--max-replications", "N", "Where --precision gives up (default: 10000)",
                 &most_replications_, 2, form::kBillion},
                {"--shard", "I/N", "Run only the I-th of N equal parts of the cells", &shard_},
                {"--resume", "FILE",
                 "Write the results to this CSV or JSON file, going on after the cells that it already holds",
                 &resume_},
            },
            {"markdown"}),
        {"acksim run prefetch-matrix",
         "acksim run jobs.toml --set workers.w.prefetch=10 --attempts attempts.csv",
         "acksim run jobs.toml --sweep workers.w.count=1..8 --sweep workers.w.prefetch=1,10,100",
         "acksim run jobs.toml --sweep workers.w.count=1..64 --precision 2% --resume sweep.csv"}};
  }

  Status execute(Console& console) override {
    const Document document = load();
    RunOptions options = options_for(document);
    const auto cells = static_cast<double>(options.cells.within(document.cell_count()).size());
    options.interrupt = console.interrupt();
    options.progress = [&](double done) { console.progress(done, cells, cells == 1 ? "cell" : "cells"); };
    for (const std::string& note : document.notes()) console.note(note);
    if (cells == 0) console.note("this shard is empty, since there are more shards than cells");
    check_swept_values(document);
    for (const std::string& warning : warnings_about(document)) console.warn(warning);

    const RunSummary summary =
        resume_.empty() ? write(document, options, console) : resume(document, options);
    if (!writes_table()) tell_misses(summary, console);
    if (summary.interrupted) tell_what_is_kept(summary, cells, console);
    return summary.unmet > 0 ? Status::Finding : Status::Done;
  }

 private:
  [[nodiscard]] bool writes_table() const { return resume_.empty() && text::is_for_people(common_.format()); }

  [[nodiscard]] Document load() const {
    Document document = common_.load();
    for (const std::string& sweep : sweeps_) document.sweep(sweep);
    if (keep_expect_) document.keep_expectations();
    if (!warmup_.empty()) document.put("warmup", parse_value(warmup_, "--warmup"));
    if (!window_.empty()) document.put("window", parse_value(window_, "--window"));
    return document;
  }

  [[nodiscard]] RunOptions options_for(const Document& document) const {
    RunOptions options{.jobs = common_.jobs()};
    if (case_ && !shard_.empty())
      throw InputError{"--case and --shard both choose the cells", "give one of them"};
    if (case_) options.cells = cells_of_case(document, *case_);
    if (!series_.empty()) options.detail = Detail::Stretches;
    if (!shard_.empty()) options.cells = parse_shard(shard_, document.cell_count());
    for (const std::string& text : precision_) options.precision.push_back(parse_precision(text));
    if (most_replications_ && precision_.empty()) {
      throw InputError{"--max-replications needs --precision",
                       "for a fixed number of runs, use --replications"};
    }
    options.most_replications = most_replications_.value_or(options.most_replications);
    for (const std::string& list : metrics_) {
      std::ranges::move(parse_patterns(list), std::back_inserter(options.metrics));
    }
    if (!baseline_.empty()) {
      options.baseline = document.find_cell(baseline_);
    } else if (writes_table() && (!case_ || options.cells.size() > 1)) {
      options.baseline = usual_baseline(document, options);
      if (options.baseline && case_) options.baseline = options.cells.first;
    }
    return options;
  }

  [[nodiscard]] std::string explain_command() const {
    std::string command = "acksim explain " + text::shell_word(common_.scenario());
    for (const std::string& assignment : common_.overrides())
      command += " --set " + text::shell_word(assignment);
    if (const auto seed = common_.seed()) command += fmt::format(" --seed {}", *seed);
    if (common_.replications() == 1) command += " --replications 1";
    return command;
  }

  void refuse_shared_files() const {
    const std::array<std::pair<std::string_view, std::string>, 3> outputs{
        {{"--report", report_.path()}, {"--attempts", attempts_}, {"--series", series_}}};
    for (std::size_t one = 0; one < outputs.size(); ++one) {
      const auto& [option, path] = outputs.at(one);
      for (const auto& [other_option, other] : std::span{outputs}.subspan(one + 1)) {
        if (!path.empty() && !other.empty() && is_same_file(path, other))
          throw InputError{fmt::format("{} and {} name the same file", option, other_option),
                           "give each its own"};
      }
    }
  }

  std::optional<report::RunPage> open_page(const Document& document, const RunOptions& options) {
    if (timeline_ && common_.format() != text::Format::Table) {
      throw InputError{"--timeline goes with the table, and would spoil any other format",
                       "use --report FILE.html"};
    }
    report_.open(document.input_files());
    if (!timeline_ && !report_.wanted()) return std::nullopt;
    return report::RunPage{document,
                           {.bare = !report_.wanted(),
                            .explain = explain_command(),
                            .cells = options.cells,
                            .interrupt = options.interrupt}};
  }

  RunSummary write(const Document& document, RunOptions options, Console& console) {
    refuse_shared_files();
    std::optional<report::RunPage> page = open_page(document, options);
    options.for_charts = report_.wanted() && report::draws_every_cell(document, options.cells);
    std::optional<OutputFile> series_file;
    std::optional<DetailWriter> series;
    if (!series_.empty()) {
      Console::refuse_to_print_into(series_);
      OutputFile& file = series_file.emplace(series_, document.input_files());
      series.emplace(document, options, [&file](std::string_view text) { file.write(text); });
    }
    const CellKeeper keep = [&](CellResult&& result) {
      if (series) series->add(result);
      if (page) page->add(result);
    };
    std::optional<AttemptsFile> attempts;
    if (!attempts_.empty()) {
      Console::refuse_to_print_into(attempts_);
      options.attempts = attempts.emplace(attempts_, document, options.jobs).sink();
    }
    RunSummary summary = write_results(
        document, options, {common_.format(), explain_command()},
        [&](std::string_view text) { console.print(text); }, page || series ? keep : nullptr);
    if (series_file && !summary.interrupted) series_file->commit();
    if (attempts && !summary.interrupted) attempts->commit();
    if (timeline_ && !summary.interrupted)
      console.print('\n' + report::draw_timelines(page->drawn(), options.interrupt));
    report_.write(console, [&] { return page->page(); });
    return summary;
  }

  [[nodiscard]] RunSummary resume(const Document& document, const RunOptions& options) const {
    if (!attempts_.empty()) {
      throw InputError{"--attempts cannot be resumed", "write the attempts in a run without --resume"};
    }
    if (!series_.empty()) {
      throw InputError{"--series cannot be resumed", "write the series in a run without --resume"};
    }
    if (timeline_ || report_.wanted()) {
      throw InputError{"--report and --timeline cannot be resumed", "ask for them in a run without --resume"};
    }
    const bool by_name = common_.format_name().empty();
    const text::Format format = by_name ? format_by_extension(resume_) : common_.format();
    if (text::is_for_people(format)) {
      throw InputError{"--resume writes CSV or JSON", "name a .csv or .json file, or add --format csv"};
    }
    return resume_results(document, options, format, resume_);
  }

  void tell_what_is_kept(const RunSummary& summary, double cells, Console& console) const {
    if (!attempts_.empty()) console.note(attempts_ + " was not written");
    if (!series_.empty()) console.note(series_ + " was not written");
    if (summary.finished == 0) return;
    std::string advice = "the same command goes on from there";
    if (resume_.empty()) {
      advice = writes_table()
                   ? "a run with --resume FILE.csv can be stopped and continued"
                   : "if they went to a file, the same command with --resume FILE goes on from there";
    }
    console.note(fmt::format("{} of {} cells are finished and written; {}", text::number(summary.finished),
                             text::number(cells), advice));
  }

  CommonOptions common_;
  std::string attempts_;
  std::string series_;
  std::string window_;
  std::optional<std::string> case_;
  ReportOption report_;
  bool timeline_ = false;
  std::vector<std::string> metrics_;
  std::vector<std::string> sweeps_;
  bool keep_expect_ = false;
  std::string baseline_;
  std::string warmup_;
  std::vector<std::string> precision_;
  std::optional<std::int64_t> most_replications_;
  std::string shard_;
  std::string resume_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace acksim::cli
