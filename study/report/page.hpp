#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "study/explain/story.hpp"
#include "study/report/timeline.hpp"

// A report as plain data, which app/web draws. app/web/src/data.ts has the same types.
namespace acksim::report {

enum class Tone : std::uint8_t { Plain, Good, Bad };

struct Panel {
  std::string name;
  std::string caption;
  Timeline timeline;
  std::vector<Story> stories;
  std::string explain;  // The command that tells any other story, but for the message's number.
};

/// What one of a page's panels may take up, so that the file stays under 5 MB.
struct Allowance {
  std::size_t room = 30'000;
  std::size_t story_bytes = 2'000'000;

  [[nodiscard]] Allowance shared_by(std::size_t panels) const {
    return {room / panels, story_bytes / panels};
  }
};

/// The timeline of a run, with as many of its messages' stories as are allowed, the notable ones first.
/// `companion` hears the run too.
Panel panel_of(const Scenario& scenario, const NotableRun& run, const Allowance& allowance,
               const std::atomic<bool>* interrupt, Observer* companion = nullptr);

struct Timelines {
  std::vector<Panel> panels;
  bool stacked = false;
  std::uint32_t message = 0;  // Whose story is open at first.
};

struct Table {
  /// A row of one cell is a heading. Cells without a tone are plain.
  struct Row {
    std::vector<std::string> cells;
    std::vector<Tone> tones;
  };
  std::vector<std::string> columns;
  std::vector<Row> rows;
};

struct Notes {
  struct Note {
    std::string label;
    std::string text;
  };
  Tone tone = Tone::Plain;
  std::vector<Note> notes;
};

/// Sentences without labels.
Notes notes_of(const std::vector<std::string>& sentences, Tone tone = Tone::Plain);

struct Code {
  std::string label;
  std::string text;
};

struct Distributions {
  struct Series {
    std::string name;
    std::vector<CurvePoint> points;
  };
  std::string label;
  std::vector<Series> series;
};

struct Bars {
  struct Bar {
    std::string name;
    Estimate value;
  };
  struct Series {
    std::string name;
    std::vector<Bar> bars;
  };
  std::string label;
  Unit unit = Unit::Count;
  std::vector<Series> series;
};

/// Why the figures of a cell cannot be taken at face value.
enum class Trouble : std::uint8_t { None, Stuck, Loops, CutShort, Overloaded, Unfinished };

/// "stuck", "loops", ...; empty for none.
std::string_view name_of(Trouble trouble);

struct Grid {
  enum class Better : std::uint8_t { Neither, Lower, Higher };
  struct Quantity {
    MetricName metric;
    Better better = Better::Neither;
  };
  struct Axis {
    std::string name;
    Unit unit = Unit::Count;
    std::vector<std::string> values;
    std::vector<double> numbers;  // Empty unless all values are numbers, or all times.
  };
  struct Cell {
    std::vector<std::size_t> at;
    std::vector<Estimate> values;
    Trouble trouble = Trouble::None;
    bool loses = false;  // Any message.
  };
  std::vector<Axis> axes;
  std::vector<Quantity> metrics;
  std::vector<Cell> cells;
};

struct Front {
  struct Point {
    std::string name;
    double x = 0;
    double y = 0;
    bool feasible = false;
    bool chosen = false;
  };
  MetricName x;
  MetricName y;
  std::vector<Point> points;
};

struct Ranges {
  struct Row {
    std::string name;
    Unit unit = Unit::Count;
    Estimate predicted;
    Estimate measured;
    bool agrees = true;
  };
  std::vector<Row> rows;
};

/// One run over time, in equal stretches.
struct Dashboard {
  struct Line {
    std::string name;
    std::vector<double> values;  // One for each stretch.
  };
  struct Chart {
    std::string label;
    Unit unit = Unit::Count;
    std::vector<Line> lines;
    bool names_peak = false;
  };
  struct Wait {
    std::string cause;
    double share = 0;
  };
  std::string name;
  Time stretch{};
  std::vector<Chart> charts;
  std::vector<Line> events;  // How many of each kind. Only the kinds that occurred.
  double mean_wait = 0;
  std::vector<Wait> waits;  // The largest first.
};

struct Dashboards {
  std::vector<Dashboard> runs;
};

using Block =
    std::variant<Timelines, Dashboards, Table, Notes, Code, Distributions, Bars, Grid, Front, Ranges>;

/// One without blocks is left out, and so are notes without a sentence.
struct Section {
  std::string title;
  std::string lead;
  std::vector<Block> blocks;
};

struct Page {
  struct Verdict {
    Tone tone = Tone::Plain;
    std::string text;
  };
  std::string command;
  std::string title;
  std::string about;
  std::vector<std::string> options;  // What it was made with, such as "--set workers.w.count=2".
  Verdict verdict;
  std::vector<Section> sections;
  bool bare = false;  // No heading, for a notebook.
};

/// "--set workers.w.count=2"
std::string option_for(const Parameter& setting);

/// For a caller that has no command line: states the settings that were put in force in every cell, and the
/// case that was chosen.
Page with_options(Page page, const Document& document, const std::optional<std::string>& only_case = {});

/// Whether this build has the page's code, which takes Node to bundle.
bool can_make_html();

/// Throws an InputError that says how to get a build that can. Call it before the long work.
void require_html();

/// One file that needs no other, and no network.
std::string to_html(const Page& page);

nlohmann::json to_json(const Page& page);
nlohmann::json story_for_page(const Story& story);

/// In seconds, to the microsecond, as a page has its times.
double page_time(Time time);

}  // namespace acksim::report
