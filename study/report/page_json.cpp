#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "study/explain/render.hpp"
#include "study/report/page.hpp"

namespace acksim::report {
namespace {

using Json = nlohmann::json;

/// Digits that no chart shows would make up most of the file. NaN becomes null.
Json rounded(double value, int digits = 5) {
  if (!std::isfinite(value)) return nullptr;
  if (value == std::round(value) && std::abs(value) < 1e15) return static_cast<std::int64_t>(value);
  const double scale = std::pow(10, std::max(0.0, digits - std::ceil(std::log10(std::abs(value)))));
  return std::round(value * scale) / scale;
}

template <class Range, class Convert>
Json listed(const Range& range, Convert convert) {
  Json list = Json::array();
  for (const auto& element : range) list.push_back(convert(element));
  return list;
}

Json json_of(Tone tone) { return std::array{"plain", "good", "bad"}.at(static_cast<std::size_t>(tone)); }

Json json_of(Unit unit) {
  return std::array{"count", "seconds", "per_second", "share", "count"}.at(static_cast<std::size_t>(unit));
}

Json json_of(const MetricName& metric) { return {{"name", metric.name}, {"unit", json_of(metric.unit)}}; }

Json json_of(const Estimate& estimate) {
  return Json::array({rounded(estimate.mean), rounded(estimate.low), rounded(estimate.high)});
}

Json json_of(const Timeline& timeline) {
  const auto overview = [&](const std::vector<double>& means, bool needed = false) {
    if (timeline.windows.empty() && !needed) return Json::array();
    return listed(means, [](double mean) { return rounded(std::round(mean * 100) / 100, 3); });
  };
  Json queues = listed(timeline.queues, [&](const QueueLane& queue) {
    return Json{{"name", queue.name},
                {"depths", Json::array()},
                {"ready", overview(queue.ready)},
                {"unacked", overview(queue.unacked)}};
  });
  for (const Depth& depth : timeline.depths) {
    queues[depth.queue]["depths"].push_back({page_time(depth.time), depth.ready, depth.unacked});
  }
  Json reasons = Json::object();
  Json items = listed(timeline.items, [&](const Item& item) {
    const auto reason = static_cast<int>(item.reason);
    if (item.reason != Reason::None && !reasons.contains(std::to_string(reason))) {
      const ReasonText text = text_of(item.reason);
      reasons[std::to_string(reason)] = {{"clause", text.clause}, {"setting", text.setting}};
    }
    const std::int64_t slot = item.slot == kNone ? -1 : std::int64_t{item.slot};
    Json packed = Json{name_of(item.kind),   item.owner,         slot,  item.message, item.execution,
                       page_time(item.from), page_time(item.to), reason};
    if (item.parent != 0) packed.push_back(item.parent);
    return packed;
  });
  const auto worker = [&](const WorkerLanes& lanes) {
    return Json{{"name", lanes.name},
                {"concurrency", lanes.concurrency},
                {"slots", lanes.slots},
                {"busy", overview(lanes.busy, lanes.crowded)},
                {"held", overview(lanes.held, lanes.crowded)},
                {"crowded", lanes.crowded}};
  };
  const auto window = [](const Window& part) {
    return Json{{"label", part.label},
                {"message", part.message},
                {"from", page_time(part.from)},
                {"to", page_time(part.to)}};
  };
  const auto harmed = [](const HarmedMessage& one) {
    return Json{one.message, one.is_lost ? "lost" : "doubled", page_time(one.time)};
  };
  return {{"end", page_time(timeline.end)},
          {"harmed", listed(timeline.harmed, harmed)},
          {"has_more_harmed", timeline.has_more_harmed},
          {"lacks_signals", timeline.lacks_signals},
          {"focus", page_time(timeline.focus)},
          {"workers", listed(timeline.workers, worker)},
          {"queues", std::move(queues)},
          {"workers_left_out", timeline.workers_left_out},
          {"queues_left_out", timeline.queues_left_out},
          {"items", std::move(items)},
          {"reasons", std::move(reasons)},
          {"windows", listed(timeline.windows, window)}};
}

Json json_of(const Timelines& block) {
  const auto json_of_panel = [&](const Panel& panel) {
    Json stories = Json::object();
    for (const Story& story : panel.stories) {
      Json& told = stories[std::to_string(story.message)] = story_for_page(story);
      // The story that the page is about has the room to be told in full.
      if (story.message != block.message) continue;
      const std::vector<std::string> changes = changes_in_views(story);
      for (std::size_t step = 0; step < changes.size(); ++step) told["steps"][step].push_back(changes[step]);
    }
    return Json{{"name", panel.name},
                {"caption", panel.caption},
                {"timeline", json_of(panel.timeline)},
                {"stories", std::move(stories)},
                {"explain", panel.explain}};
  };
  return {{"kind", "timelines"},
          {"panels", listed(block.panels, json_of_panel)},
          {"stacked", block.stacked},
          {"message", block.message}};
}

Json json_of(const Dashboards& block) {
  if (block.runs.empty()) return nullptr;
  const auto json_of_line = [](const Dashboard::Line& line) {
    return Json{{"name", line.name},
                {"values", listed(line.values, [](double value) { return rounded(value, 3); })}};
  };
  const auto json_of_chart = [&](const Dashboard::Chart& chart) {
    return Json{{"label", chart.label},
                {"unit", json_of(chart.unit)},
                {"lines", listed(chart.lines, json_of_line)},
                {"names_peak", chart.names_peak}};
  };
  const auto json_of_wait = [](const Dashboard::Wait& wait) {
    return Json{{"cause", wait.cause}, {"share", rounded(wait.share)}};
  };
  const auto json_of_run = [&](const Dashboard& run) {
    return Json{{"name", run.name},
                {"stretch", page_time(run.stretch)},
                {"charts", listed(run.charts, json_of_chart)},
                {"events", listed(run.events, json_of_line)},
                {"mean_wait", rounded(run.mean_wait)},
                {"waits", listed(run.waits, json_of_wait)}};
  };
  return {{"kind", "dashboards"}, {"runs", listed(block.runs, json_of_run)}};
}

Json json_of(const Table& block) {
  const auto json_of_row = [](const Table::Row& row) {
    return Json{{"cells", row.cells}, {"tones", listed(row.tones, [](Tone tone) { return json_of(tone); })}};
  };
  return {{"kind", "table"}, {"columns", block.columns}, {"rows", listed(block.rows, json_of_row)}};
}

Json json_of(const Notes& block) {
  if (block.notes.empty()) return nullptr;
  const auto json_of_note = [](const Notes::Note& note) {
    return Json{{"label", note.label}, {"text", note.text}};
  };
  return {{"kind", "notes"}, {"tone", json_of(block.tone)}, {"notes", listed(block.notes, json_of_note)}};
}

Json json_of(const Code& block) { return {{"kind", "code"}, {"label", block.label}, {"text", block.text}}; }

Json json_of(const Distributions& block) {
  if (std::ranges::all_of(block.series, [](const auto& series) { return series.points.empty(); }))
    return nullptr;
  const auto json_of_point = [](const CurvePoint& point) {
    return Json{rounded(point.value), rounded(point.share)};
  };
  const auto json_of_series = [&](const Distributions::Series& series) {
    return Json{{"name", series.name}, {"points", listed(series.points, json_of_point)}};
  };
  return {{"kind", "distribution"}, {"label", block.label}, {"series", listed(block.series, json_of_series)}};
}

Json json_of(const Bars& block) {
  const auto json_of_bar = [](const Bars::Bar& bar) {
    return Json{{"name", bar.name}, {"value", json_of(bar.value)}};
  };
  const auto json_of_series = [&](const Bars::Series& series) {
    return Json{{"name", series.name}, {"bars", listed(series.bars, json_of_bar)}};
  };
  return {{"kind", "bars"},
          {"label", block.label},
          {"unit", json_of(block.unit)},
          {"series", listed(block.series, json_of_series)}};
}

Json json_of(const Grid& block) {
  const auto json_of_axis = [](const Grid::Axis& axis) {
    return Json{{"name", axis.name},
                {"unit", json_of(axis.unit)},
                {"values", axis.values},
                {"numbers", axis.numbers}};
  };
  const auto json_of_cell = [](const Grid::Cell& cell) {
    Json json{{"at", cell.at},
              {"values", listed(cell.values, [](const Estimate& value) { return json_of(value); })}};
    if (cell.trouble != Trouble::None) json["trouble"] = name_of(cell.trouble);
    if (cell.loses) json["loses"] = true;
    return json;
  };
  const auto json_of_quantity = [](const Grid::Quantity& quantity) {
    Json json = json_of(quantity.metric);
    if (quantity.better != Grid::Better::Neither)
      json["better"] = quantity.better == Grid::Better::Lower ? "lower" : "higher";
    return json;
  };
  return {{"kind", "sweep"},
          {"axes", listed(block.axes, json_of_axis)},
          {"metrics", listed(block.metrics, json_of_quantity)},
          {"cells", listed(block.cells, json_of_cell)}};
}

Json json_of(const Front& block) {
  if (block.points.empty()) return nullptr;
  const auto json_of_point = [](const Front::Point& point) {
    return Json{{"name", point.name},
                {"x", rounded(point.x)},
                {"y", rounded(point.y)},
                {"feasible", point.feasible},
                {"chosen", point.chosen}};
  };
  return {{"kind", "front"},
          {"x", json_of(block.x)},
          {"y", json_of(block.y)},
          {"points", listed(block.points, json_of_point)}};
}

Json json_of(const Ranges& block) {
  if (block.rows.empty()) return nullptr;
  const auto json_of_row = [](const Ranges::Row& row) {
    return Json{{"name", row.name},
                {"unit", json_of(row.unit)},
                {"predicted", json_of(row.predicted)},
                {"measured", json_of(row.measured)},
                {"agrees", row.agrees}};
  };
  return {{"kind", "ranges"}, {"rows", listed(block.rows, json_of_row)}};
}

}  // namespace

double page_time(Time time) {
  return static_cast<double>(std::chrono::round<std::chrono::microseconds>(time).count()) / 1e6;
}

nlohmann::json story_for_page(const Story& story) {
  const auto json_of_step = [](const Step& step) {
    return Json{page_time(step.time), step.text, step.setting};
  };
  return {{"message", story.message},
          {"headline", story.headline},
          {"steps", listed(story.steps, json_of_step)},
          {"broker", story.broker},
          {"framework", story.framework},
          {"state", story.state},
          {"store", story.store},
          {"workflow", story.workflow},
          {"disagreements", story.disagreements}};
}

nlohmann::json to_json(const Page& page) {
  Json sections = Json::array();
  for (const Section& section : page.sections) {
    Json blocks = Json::array();
    for (const Block& block : section.blocks) {
      Json json = std::visit([](const auto& kind) { return json_of(kind); }, block);
      if (!json.is_null()) blocks.push_back(std::move(json));
    }
    if (blocks.empty()) continue;
    sections.push_back({{"title", section.title}, {"lead", section.lead}, {"blocks", std::move(blocks)}});
  }
  return {{"command", page.command},
          {"title", page.title},
          {"about", page.about},
          {"options", page.options},
          {"verdict", {{"tone", json_of(page.verdict.tone)}, {"text", page.verdict.text}}},
          {"sections", std::move(sections)},
          {"bare", page.bare}};
}

}  // namespace acksim::report
