#include "study/explain/render.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/explain/views.hpp"
#include "study/text/table.hpp"

namespace acksim {
namespace {

using Json = nlohmann::ordered_json;

std::string state_name(const Views& views) { return views.state ? std::string{name_of(*views.state)} : ""; }

/// The three views as they stand in the table.
std::vector<std::string> view_fields(const Views& views, bool external) {
  const std::string copies = explain::copies_in_broker(views);
  std::vector<std::string> fields{copies.empty() ? "-" : copies};
  if (views.state) fields.push_back(state_name(views));
  fields.push_back(external ? fmt::format("{}+{}", views.effects, views.external_effects)
                            : std::to_string(views.effects));
  return fields;
}

Json views_json(const Views& views) {
  return {{"ready", views.ready},
          {"unacked", views.unacked},
          {"delayed", views.delayed},
          {"queue_ready", views.queue_ready},
          {"queue_unacked", views.queue_unacked},
          {"state", views.state ? Json(state_name(views)) : Json{}},
          {"executions", views.executions},
          {"retries", views.retries},
          {"effects", views.effects},
          {"external_effects", views.external_effects}};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json(text); }

std::string explanation_text(const Explanation& explanation) {
  std::string title = explanation.name;
  if (explanation.replications > 1 || explanation.replication > 1)
    title += fmt::format(", replication {}", explanation.replication);
  std::string out = render_heading(title);
  for (const auto& [chosen_as, story] : explanation.stories) {
    const bool only_slow = chosen_as == std::vector<std::string>{"slowest"};
    out += '\n' + text::paragraph(story.headline +
                                  (only_slow && explanation.published > 1 ? " It was the slowest." : ""));
    out += '\n' + render_steps(story);
  }
  for (const std::int64_t message : explanation.unpublished)
    out += fmt::format("\nThere is no message {} here.\n", message);
  if (explanation.stories.empty() && explanation.unpublished.empty())
    out += "\nThere is no message to explain.\n";
  return out;
}

std::string explanations_csv(std::span<const Explanation> explanations) {
  std::string out =
      "cell,run,message,task,fate,time,text,setting,ready,unacked,delayed,queue_ready,queue_unacked,state,"
      "executions,retries,effects,external_effects\n";
  using std::to_string;
  for (const Explanation& explanation : explanations) {
    for (const auto& [chosen_as, story] : explanation.stories) {
      for (const auto& [time, sentences, setting, views] : story.steps) {
        out += text::csv_row(std::vector<std::string>{
            explanation.name, to_string(explanation.replication), to_string(story.message), story.task,
            std::string{name_of(story.fate)}, text::csv_number(seconds(time)), sentences, setting,
            to_string(views.ready), to_string(views.unacked), to_string(views.delayed),
            to_string(views.queue_ready), to_string(views.queue_unacked), state_name(views),
            to_string(views.executions), to_string(views.retries), to_string(views.effects),
            to_string(views.external_effects)});
      }
    }
  }
  return out;
}

}  // namespace

std::string render_heading(std::string_view title, char rule) {
  return text::paragraph(title) + std::string(std::min(text::width_of(title), text::kPageWidth), rule) + '\n';
}

std::vector<std::string> changes_in_views(const Story& story) {
  const bool external = story.views.external_effects > 0;
  std::vector<std::string> changes;
  std::vector<std::string> shown(3);
  for (const Step& step : story.steps) {
    std::vector<std::string> views = view_fields(step.views, external);
    std::string& text = changes.emplace_back();
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (std::exchange(shown[i], views[i]) == views[i]) continue;
      const std::string effects = external ? "effects +external" : "effects";
      const std::string name = i + 1 == views.size() ? effects : story.framework;
      text += fmt::format("{}{}: {}", text.empty() ? "" : " · ", i == 0 ? "broker" : name,
                          views[i] == "-" ? "does not have it" : views[i]);
    }
  }
  return changes;
}

std::string render_steps(const Story& story) {
  using enum text::Align;
  const bool external = story.views.external_effects > 0;
  std::vector<text::Column> columns{
      {"time"}, {"what happens [and the setting behind it]", Left}, {"broker", Left}};
  if (story.views.state) columns.push_back({story.framework, Left});
  columns.push_back({external ? "effects +external" : "effects"});
  text::Table table{std::move(columns)};

  // A view is shown only where it changes, so that the changes stand out.
  std::vector<std::string> shown(3);
  for (const Step& step : story.steps) {
    std::vector<std::string> row{
        text::instant_in_column(step.time),
        step.setting.empty() ? step.text : fmt::format("{} [{}]", step.text, step.setting)};
    std::vector<std::string> views = view_fields(step.views, external);
    for (std::size_t i = 0; i < views.size(); ++i) row.push_back(views[i] == shown[i] ? "" : views[i]);
    shown = std::move(views);
    table.add_row(std::move(row));
  }

  std::string out = table.render() + '\n' + text::paragraph(story.broker, "Broker: ");
  if (!story.state.empty()) out += text::paragraph(story.state, story.framework + ": ");
  out += text::paragraph(story.store, "Store:  ");
  for (const std::string& sentence : story.workflow)
    out += text::paragraph(sentence, &sentence == story.workflow.data() ? "Workflow: " : "          ");
  for (const std::string& disagreement : story.disagreements) out += text::paragraph(disagreement, "! ");
  return out;
}

Json to_json(const Story& story) {
  Json steps = Json::array();
  for (const Step& step : story.steps) {
    steps.push_back({{"time", seconds(step.time)},
                     {"text", step.text},
                     {"setting", text_or_null(step.setting)},
                     {"views", views_json(step.views)}});
  }
  return {{"message", story.message},
          {"task", story.task},
          {"fate", name_of(story.fate)},
          {"headline", story.headline},
          {"steps", std::move(steps)},
          {"views", views_json(story.views)},
          {"broker", story.broker},
          {"celery", text_or_null(story.state)},
          {"store", story.store},
          {"workflow", story.workflow},
          {"disagreements", story.disagreements}};
}

Json to_json(std::span<const Explanation> explanations) {
  Json cells = Json::array();
  for (const Explanation& explanation : explanations) {
    Json stories = Json::array();
    for (const auto& [chosen_as, story] : explanation.stories) {
      stories.push_back(to_json(story));
      stories.back()["chosen_as"] = chosen_as;
    }
    cells.push_back({{"name", explanation.name},
                     {"replication", explanation.replication},
                     {"published", explanation.published},
                     {"stories", std::move(stories)}});
  }
  return {{"cells", std::move(cells)}};
}

std::string render(std::span<const Explanation> explanations, text::Format format) {
  if (format == text::Format::Json) return text::json_dump(to_json(explanations), 2) + '\n';
  if (format == text::Format::Csv) return explanations_csv(explanations);
  std::string out;
  for (const Explanation& explanation : explanations)
    out += (out.empty() ? "" : "\n") + explanation_text(explanation);
  return out;
}

}  // namespace acksim
