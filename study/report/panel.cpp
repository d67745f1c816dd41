#include <algorithm>
#include <unordered_set>

#include "study/explain/explain.hpp"
#include "study/explain/narrator.hpp"
#include "study/report/page.hpp"
#include "study/simulation/simulation.hpp"
#include "study/trace/audience.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kLeastStoryBytes = 600;

/// Which plain messages are drawn is known only afterwards, so their stories take a further run. It goes no
/// further than this.
constexpr std::uint32_t kLastPlainMessageTold = 500'000;

/// About what it takes as JSON.
std::size_t bytes_of(const Story& story) {
  std::size_t bytes =
      120 + story.headline.size() + story.broker.size() + story.state.size() + story.store.size();
  for (const Step& step : story.steps) bytes += 24 + step.text.size() + step.setting.size();
  for (const std::string& text : story.workflow) bytes += text.size();
  for (const std::string& text : story.disagreements) bytes += text.size();
  return bytes;
}

/// Chooses the messages whose stories a panel tells: each once, and no more than it has room for.
class Choice {
 public:
  explicit Choice(std::size_t most) : most_(most) {}

  /// The notable ones, and then the lost and doubled ones.
  std::vector<std::uint32_t> foremost(const RunResult& result) {
    for (const ChosenMessage& notable : worth_explaining(result)) add(notable.message);
    for (const HarmedMessage& harmed : result.highlights.harmed) add(harmed.message);
    return std::exchange(messages_, {});
  }

  /// Those with anything but a plain success, and then the rest.
  std::vector<std::uint32_t> others(const Timeline& timeline) {
    for (const bool is_plain : {false, true}) {
      for (const Item& item : timeline.items) {
        const bool is_setback = item.kind != ItemKind::Ok && item.kind <= ItemKind::Running;
        if (item.message <= kLastPlainMessageTold && is_setback != is_plain) add(item.message);
      }
    }
    return std::exchange(messages_, {});
  }

 private:
  void add(std::uint32_t message) {
    if (message != 0 && known_.size() < most_ && known_.insert(message).second) messages_.push_back(message);
  }

  std::size_t most_;
  std::unordered_set<std::uint32_t> known_;
  std::vector<std::uint32_t> messages_;
};

}  // namespace

Panel panel_of(const Scenario& scenario, const NotableRun& run, const Allowance& allowance,
               const std::atomic<bool>* interrupt, Observer* companion) {
  Panel panel;
  std::size_t bytes = 0;
  const auto tell = [&](const Narrator& narrator, const std::vector<std::uint32_t>& messages) {
    for (const std::uint32_t message : messages) {
      std::optional<Story> story = narrator.story(message, run.result.ending);
      if (!story) continue;
      bytes += bytes_of(*story);
      if (bytes > allowance.story_bytes) break;
      panel.stories.push_back(std::move(*story));
    }
  };
  Simulation simulation{scenario, interrupt};
  Choice choice{allowance.story_bytes / kLeastStoryBytes};

  const std::vector<std::uint32_t> foremost = choice.foremost(run.result);
  Narrator narrator{scenario, foremost, run.result};
  panel.timeline =
      record_timeline(scenario, run.result, run.result.highlights, allowance.room, [&](Observer& recorder) {
        Audience audience;
        audience.add(recorder);
        audience.add(narrator);
        if (companion != nullptr) audience.add(*companion);
        simulation.watch(run.replication, audience);
      });
  tell(narrator, foremost);

  const std::vector<std::uint32_t> others = choice.others(panel.timeline);
  if (others.empty() || bytes > allowance.story_bytes) return panel;
  Narrator of_others{scenario, others, run.result};
  simulation.watch(run.replication, of_others);
  tell(of_others, others);
  return panel;
}

}  // namespace acksim::report
