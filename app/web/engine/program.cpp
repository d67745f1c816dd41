// The playground's questions, answered by the library. app/web/src/playground/protocol.ts has their types.

#include <algorithm>

#include <emscripten/bind.h>
#include <nlohmann/json.hpp>

#include "models/contract/knobs.hpp"
#include "models/scenario/examples.hpp"
#include "study/explain/explain.hpp"
#include "study/report/playback.hpp"
#include "study/report/run_page.hpp"
#include "study/run/attempts_writer.hpp"
#include "study/sweep/write.hpp"
#include "study/text/fields.hpp"

namespace acksim::web {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFileName = "scenario.toml";
constexpr std::size_t kMostMoves = 4000;

/// The scenario in the editor, with what the controls and clicks have done to the cells that are drawn.
class Setup {
 public:
  explicit Setup(const Json& question)
      : document_(Document::parse(question.at("scenario").get<std::string>(), std::string{kFileName})),
        changes_(question.at("changes")),
        drawn_(report::cells_to_draw(document_)),
        panel_(std::min(question.at("panel").get<std::size_t>(), drawn_.size() - 1)) {
    document_.check();
  }

  [[nodiscard]] const Document& document() const { return document_; }
  [[nodiscard]] std::size_t panel() const { return panel_; }
  [[nodiscard]] std::size_t on_stage() const { return drawn_[panel_]; }

  /// The file's expectations do not apply to a changed cell, so it has none.
  [[nodiscard]] Cell cell(std::size_t index) const {
    const auto changes = changes_.find(std::to_string(std::ranges::find(drawn_, index) - drawn_.begin()));
    if (changes == changes_.end() || std::ranges::count(drawn_, index) == 0) return document_.cell(index);
    std::vector<Parameter> settings;
    for (const auto& [path, value] : changes->at("set").items()) {
      settings.push_back(parse_parameter(path + "=" + value.get<std::string>()));
    }
    Cell cell = document_.cell(index, settings);
    for (const Json& kill : changes->at("kills")) add_kill(cell.scenario, kill);
    if (!settings.empty() || !changes->at("kills").empty()) {
      cell.name += " (changed)";
      cell.expect = std::make_shared<const std::vector<Expectation>>();
    }
    return cell;
  }

  template <class Take>
  void run(const RunOptions& options, Take take) const {
    for (std::size_t index = 0; index < document_.cell_count(); ++index) {
      CellResult result = run_cell(cell(index), options).value();
      result.index = index;
      take(std::move(result));
    }
  }

 private:
  /// A kill is ignored if a control has since removed its worker.
  static void add_kill(Scenario& scenario, const Json& kill) {
    const auto worker =
        std::ranges::find(scenario.workers, kill.at("worker").get<std::string>(), &WorkerName::name);
    if (worker == scenario.workers.end()) return;
    const auto message = std::clamp<std::int64_t>(kill.at("message"), 0, kMostMessages);
    scenario.faults.push_back({.worker = static_cast<WorkerId>(worker - scenario.workers.begin()),
                               .at = std::clamp(from_seconds(kill.at("time")), Time{}, kLongestTime),
                               .signal = Signal::Kill,
                               .target = message == 0 ? Target::Group : Target::Child,
                               .message = message});
  }

  Document document_;
  Json changes_;
  std::vector<std::size_t> drawn_;
  std::size_t panel_;
};

Json control_of(const Knob& knob) {
  std::vector<std::string> candidates;
  std::ranges::transform(knob.candidates, std::back_inserter(candidates), to_text);
  const bool is_switch = knob.value.is(Value::Kind::Boolean);
  return {{"path", knob.path},
          {"label", knob.label},
          {"kind", is_switch                ? "switch"
                   : knob.value.is_number() ? "slider"
                                            : "choice"},
          {"value", to_text(knob.value)},
          {"candidates", candidates}};
}

Json groups_of(const Scenario& scenario) {
  const Description description{scenario};
  const KnobList knobs{description};
  Json groups = Json::array();
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    Json controls = Json::array();
    for (const Knob* knob : knobs.controls(group)) controls.push_back(control_of(*knob));
    groups.push_back({{"name", scenario.groups[group].name}, {"controls", std::move(controls)}});
  }
  return groups;
}

Json playback_of(const CellResult& result) {
  const Scenario& scenario = result.cell.scenario;
  const report::Playback playback =
      report::record_playback(scenario, result.endings.notable.replication, kMostMoves);
  Json json{{"steps", Json::array()}, {"complete", playback.complete}, {"has_children", Json::array()}};
  for (const report::Move& move : playback.moves) {
    Json step{{"time", report::page_time(move.time)},
              {"text", move.text},
              {"message", move.message},
              {"from", move.from},
              {"to", move.to},
              {"depths", Json::array()}};
    for (const report::Depth& depth : move.depths)
      step["depths"].push_back({depth.queue, depth.ready, depth.unacked});
    if (move.state) step["worker"] = *move.state;
    json["steps"].push_back(std::move(step));
  }
  const Description description{scenario};
  for (const WorkerName& worker : scenario.workers)
    json["has_children"].push_back(description.groups[worker.group].has_children);
  return json;
}

Json outcome_of(const Setup& setup) {
  report::RunPage page{setup.document(), {.stories = false}};
  setup.run({}, [&](const CellResult& result) { page.add(result); });
  return {{"page", report::to_json(page.page())},
          {"panel", setup.panel()},
          {"groups", groups_of(setup.document().cell(setup.on_stage()).scenario)},
          {"playback", playback_of(page.drawn()[setup.panel()])}};
}

Json story_of(const Setup& setup, std::int64_t message) {
  const Explanation told = explain_messages(setup.cell(setup.on_stage()).scenario, {.messages = {message}});
  return told.stories.empty() ? Json{} : report::story_for_page(told.stories.front().story);
}

std::string attempts_of(const Setup& setup) {
  std::string csv;
  AttemptsWriter writer{[&](std::string_view text) { csv += text; }, setup.document().cell_count() > 1};
  setup.run({.attempts = std::bind_front(&AttemptsWriter::write, &writer)}, [](const CellResult&) {});
  writer.flush();
  return csv;
}

std::string results_of(const Setup& setup) {
  std::vector<CellResult> results;
  setup.run({}, [&](CellResult&& result) { results.push_back(std::move(result)); });
  return render_results(setup.document(), {}, text::Format::Json, results);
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
  if (kind == "story") return story_of(setup, question.at("message"));
  if (kind == "attempts") return attempts_of(setup);
  if (kind == "results") return results_of(setup);
  return outcome_of(setup);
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
