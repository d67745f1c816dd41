#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/explain/render.hpp"
#include "study/text/table.hpp"
#include "study/text/words.hpp"
#include "validation/report/real_story.hpp"

namespace acksim::validation {
namespace {

std::string stories_as_json(const RealStories& stories) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const RealStory& story : stories.stories) {
    Json steps = Json::array();
    for (const auto& [time, sentences] : story.steps)
      steps.push_back({{"time", seconds(time)}, {"text", sentences}});
    list.push_back({{"message", story.message},
                    {"task_id", story.id},
                    {"task", story.task},
                    {"headline", story.headline},
                    {"steps", std::move(steps)}});
  }
  const Json cell{{"name", stories.name}, {"run", stories.run}, {"stories", std::move(list)}};
  return text::json_dump(Json{{"cells", Json::array({cell})}}, 2) + '\n';
}

std::string stories_as_csv(const RealStories& stories) {
  std::string out = "run,message,task_id,task,time,text\n";
  for (const RealStory& story : stories.stories) {
    for (const auto& [time, sentences] : story.steps) {
      out += fmt::format("{},{},{},{},{},{}\n", text::csv_text(stories.run), story.message,
                         text::csv_text(story.id), text::csv_text(story.task),
                         text::csv_number(seconds(time)), text::csv_text(sentences));
    }
  }
  return out;
}

}  // namespace

std::string render(const RealStories& stories, text::Format format) {
  if (format == text::Format::Json) return stories_as_json(stories);
  if (format == text::Format::Csv) return stories_as_csv(stories);
  std::string out = render_heading(fmt::format("{}, run {}", stories.name, stories.run));
  for (const RealStory& story : stories.stories) {
    text::Table table{{{"time"}, {"what the records show", text::Align::Left}}};
    for (const auto& [time, sentences] : story.steps)
      table.add_row({text::instant_in_column(time), sentences});
    out += '\n' + text::paragraph(story.headline) + '\n' + table.render();
  }
  return out;
}

}  // namespace acksim::validation
