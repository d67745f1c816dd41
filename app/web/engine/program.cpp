// The playground's questions, answered by the library. app/web/src/playground/protocol.ts has their types.

#include <algorithm>

#include <emscripten/bind.h>
#include <fmt/format.h>

#include "app/web/engine/setup.hpp"
#include "models/contract/knobs.hpp"
#include "models/scenario/examples.hpp"
#include "study/explain/explain.hpp"
#include "study/report/playback.hpp"
#include "study/report/run_page.hpp"
#include "study/run/attempts_writer.hpp"
#include "study/simulation/simulation.hpp"
#include "study/sweep/write.hpp"
#include "study/text/fields.hpp"

namespace acksim::web {
namespace {

constexpr std::size_t kMostMoves = 4000;
constexpr std::size_t kMostSavedBytes = 100U << 20U;

/// A setting that some case states is that case's own. Any other is changed in all, to keep them comparable.
std::string_view scope_of(const Knob& knob, const Document& document) {
  if (std::ranges::count(document.axes(), knob.path, &Axis::path) > 0) return "sweep";
  return std::ranges::count(document.parameter_paths(), knob.path) > 0 ? "case" : "all";
}

Json control_of(const Knob& knob, const Document& document) {
  std::vector<std::string> candidates;
  std::ranges::transform(knob.candidates, std::back_inserter(candidates), to_text);
  const bool is_switch = knob.value.is(Value::Kind::Boolean);
  return {{"path", knob.path},
          {"label", knob.label},
          {"kind", is_switch                ? "switch"
                   : knob.value.is_number() ? "slider"
                                            : "choice"},
          {"scope", scope_of(knob, document)},
          {"value", to_text(knob.value)},
          {"candidates", candidates}};
}

/// With the values that the text gives them in this cell.
Json groups_of(const Setup& setup, const CellResult& result) {
  const Document& document = setup.written();
  const bool same_cells = document.cell_count() == setup.changed().cell_count();
  const Scenario scenario =
      document.cell(same_cells ? result.index : first_cell_of(document, result.cell.case_index)).scenario;
  const Description description{scenario};
  const KnobList knobs{description};
  Json groups = Json::array();
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    Json controls = Json::array();
    for (const Knob* knob : knobs.controls(group)) controls.push_back(control_of(*knob, document));
    groups.push_back({{"name", scenario.groups[group].name}, {"controls", std::move(controls)}});
  }
  return groups;
}

Json step_of(const report::Move& move) {
  Json step{{"time", report::page_time(move.time)},
            {"after", seconds(move.time + 1ns)},
            {"text", move.text},
            {"message", move.message},
            {"from", move.from},
            {"to", move.to},
            {"depths", Json::array()}};
  for (const report::Depth& depth : move.depths)
    step["depths"].push_back({depth.queue, depth.ready, depth.unacked});
  if (move.state) step["worker"] = *move.state;
  if (const auto& pause = move.pause) {
    step["pause"] = {
        {"message", pause->message}, {"execution", pause->execution}, {"point", name_of(pause->point)}};
  }
  return step;
}

/// Nothing leaves a pile of results, so its top is enough.
Json opening_of(const report::Scene& scene) {
  constexpr std::ptrdiff_t kTop = 30;
  Json json{{"places", Json::array()}, {"depths", Json::array()}, {"states", scene.states}};
  for (const auto& [place, messages] : scene.places) {
    const bool is_pile = place == "store" || place == "outside" || place.starts_with("fate");
    const std::ptrdiff_t buried = is_pile ? std::max<std::ptrdiff_t>(std::ssize(messages) - kTop, 0) : 0;
    json["places"].push_back({place, std::vector(messages.begin() + buried, messages.end()), buried});
  }
  for (const auto& [queue, depth] : scene.depths)
    json["depths"].push_back({queue, depth.ready, depth.unacked});
  return json;
}

Json playback_of(const Scenario& scenario, std::int64_t replication, const report::Moment& around) {
  const report::Playback playback = report::record_playback(scenario, replication, kMostMoves, around);
  Json json{{"skipped", playback.skipped},
            {"opening", opening_of(playback.opening)},
            {"steps", Json::array()},
            {"complete", playback.complete},
            {"has_children", Json::array()}};
  for (const report::Move& move : playback.moves) json["steps"].push_back(step_of(move));
  const Description description{scenario};
  for (const WorkerName& worker : scenario.workers)
    json["has_children"].push_back(description.groups[worker.group].has_children);
  return json;
}

Json cell_of(const Setup& setup, const CellResult& result) {
  Json metrics = Json::object();
  for (std::size_t index = 0; index < result.estimates.size(); ++index) {
    const std::string& name = result.metrics->names[index].name;
    if (!name.starts_with("workers.")) metrics[name] = result.estimates[index].mean;
  }
  return {{"key", setup.key_of(result.cell)},
          {"case", setup.case_of(result.cell)},
          {"index", result.index},
          {"replication", result.endings.notable.replication},
          {"workers", result.cell.scenario.workers.size()},
          {"metrics", std::move(metrics)}};
}

/// A kill can make another replication the most eventful. The one in which it was aimed stays on show.
void keep_replication(CellResult& result, const Json& question, const std::string& case_name) {
  for (const Json& changes : question.at("cases")) {
    if (changes.at("name") != case_name || changes.at("kills").empty()) continue;
    const std::int64_t aimed_in = changes.at("kills").front().value("replication", 0);
    if (aimed_in >= 1 && aimed_in <= result.replications && aimed_in != result.endings.notable.replication)
      result.endings.notable = {aimed_in, Simulation{result.cell.scenario}.run(aimed_in)};
  }
}

/// The cell with this key. While its name is being edited, that is the one which begins most like it.
std::size_t on_stage(const Json& cells, const std::string& wanted) {
  const auto likeness = [&](const Json& cell) {
    const std::string key = cell.at("key");
    return std::pair{key == wanted, std::ranges::mismatch(key, wanted).in1 - key.begin()};
  };
  return static_cast<std::size_t>(std::ranges::max_element(cells, {}, likeness) - cells.begin());
}

Json outcome_of(const Setup& setup, const Json& question) {
  report::RunPage page{setup.changed(), {.stories = false, .dashboards = false}};
  run_cells(setup.changed(), {}, [&](CellResult&& result) {
    keep_replication(result, question, setup.case_of(result.cell));
    page.add(result);
  });
  Json cells = Json::array();
  for (const CellResult& result : page.drawn()) cells.push_back(cell_of(setup, result));
  const std::size_t panel = on_stage(cells, question.at("stage"));
  const CellResult& shown = page.drawn()[panel];
  return {{"page", report::to_json(page.page())},
          {"cells", std::move(cells)},
          {"cases", setup.written().case_names()},
          {"panel", panel},
          {"groups", groups_of(setup, shown)},
          {"idle_kills", setup.idle_kills()},
          {"playback", playback_of(shown.cell.scenario, shown.endings.notable.replication, {.move = 0})}};
}

/// What it takes to read a link of 0.1, which counted the panels.
Json outline_of(const Setup& setup) {
  Json json{{"cells", Json::array()}, {"swept", Json::array()}};
  for (const std::size_t index : report::cells_to_draw(setup.changed())) {
    const Cell cell = setup.changed().cell(index);
    json["cells"].push_back({{"key", setup.key_of(cell)}, {"case", setup.case_of(cell)}});
  }
  for (const Axis& axis : setup.changed().axes()) json["swept"].push_back(axis.path);
  return json;
}

Json story_of(const Scenario& scenario, std::int64_t replication, std::int64_t message) {
  const Explanation told = explain_messages(scenario, {.messages = {message}, .replication = replication});
  return told.stories.empty() ? Json{} : report::story_for_page(told.stories.front().story);
}

std::string attempts_of(const Document& document) {
  std::string csv;
  const auto append = [&](std::string_view text) {
    if (csv.size() + text.size() > kMostSavedBytes) {
      throw InputError(
          fmt::format("The table is larger than the {} MiB that a page can save.", kMostSavedBytes >> 20U),
          "save the scenario, and use acksim run with --attempts");
    }
    csv += text;
  };
  AttemptsWriter writer{append, document.cell_count() > 1};
  run_cells(document, {.attempts = std::bind_front(&AttemptsWriter::write, &writer)}, [](CellResult&&) {});
  writer.flush();
  return csv;
}

Json answer_to(const Json& question) {
  const std::string kind = question.at("kind");
  if (kind == "examples") {
    Json list = Json::array();
    for (const Example& example : examples())
      list.push_back({{"name", example.name}, {"text", example.text}});
    return list;
  }
  const Setup setup{question};
  const Document& document = setup.changed();
  if (kind == "run") return outcome_of(setup, question);
  if (kind == "outline") return outline_of(setup);
  if (kind == "scenario") return to_toml(document.tree());
  if (kind == "attempts") return attempts_of(document);
  if (kind == "results") return render_results(document, {}, text::Format::Json, run(document).cells);

  const Scenario scenario = document.cell(question.at("cell")).scenario;
  const std::int64_t replication = question.at("replication");
  if (kind == "story") return story_of(scenario, replication, question.at("message"));
  report::Moment around{.time = from_seconds(question.at("time"))};
  if (question.contains("step")) around.move = question.at("step").get<std::size_t>();
  return playback_of(scenario, replication, around);
}

std::string answer(const std::string& question) {
  Json reply;
  try {
    reply["answer"] = answer_to(Json::parse(question));
  } catch (const InputError& error) {
    const bool in_text = error.file() == kFileName;
    const std::string cause =
        in_text || error.file().empty() ? error.cause() : error.file() + ": " + error.cause();
    reply = {{"problem", {{"line", in_text ? error.line() : 0}, {"cause", cause}, {"fix", error.fix()}}}};
  } catch (const std::bad_alloc&) {
    reply = {{"problem",
              {{"line", 0},
               {"cause", "the run needs more memory than a page gets"},
               {"fix", "run it with the acksim command"}}}};
  } catch (const std::exception& error) {
    reply = {{"problem", {{"line", 0}, {"cause", error.what()}, {"fix", ""}}}};
  }
  return text::json_dump(reply);
}

}  // namespace
}  // namespace acksim::web

EMSCRIPTEN_BINDINGS(acksim) { emscripten::function("answer", &acksim::web::answer); }
