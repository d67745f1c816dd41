#include "study/tune/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "study/tune/code.hpp"
#include "study/tune/front.hpp"

namespace acksim::tune {

void extend_front(Ledger& ledger, std::span<const Settings> levels, std::size_t level, const Trial& answer) {
  if (ledger.question.goals.size() < 2) return;
  Settings more;
  for (std::size_t back = 1; back <= std::min<std::size_t>(level, 2); ++back) {
    more.push_back(ledger.longest_lasting(levels[level - back]));
  }
  ledger.simulate_passed_over(std::exchange(more, {}));
  Settings alike;
  for (std::size_t later = level + 1; later < levels.size(); ++later) {
    const auto like = std::ranges::find_if(
        levels[later], [&](Setting setting) { return ledger.question.are_alike(setting, answer.setting); });
    if (like != levels[later].end()) alike.push_back(*like);
  }
  for (std::size_t ahead = 1; ahead <= std::min<std::size_t>(alike.size(), 8); ahead *= 2)
    more.push_back(alike[ahead - 1]);
  ledger.simulate_in_full(std::move(more));
}

void seek_closest_miss(Ledger& ledger, std::span<const Settings> levels, std::size_t candidates) {
  Settings chosen(ledger.trials.size());
  std::iota(chosen.begin(), chosen.end(), Setting{0});
  std::ranges::stable_sort(chosen, std::greater{},
                           [&](Setting setting) { return ledger.trials[setting].lasted; });
  chosen.resize(std::min(chosen.size(), candidates));
  for (std::size_t step = 1; step <= candidates; ++step) {
    const Setting setting = ledger.longest_lasting(levels[(levels.size() - 1) * step / candidates]);
    if (std::ranges::count(chosen, setting) == 0) chosen.push_back(setting);
  }
  ledger.simulate_passed_over(chosen);
}

void sum_up(Ledger& ledger, const Trial* answer, Tuning& tuning) {
  const auto turns_out_unsafe = [&](const Trial* trial) { return !ledger.is_safe(trial->setting); };
  std::vector<const Trial*> front = front_of(ledger.question, ledger.trials, answer);
  while (std::ranges::count_if(front, turns_out_unsafe) > 0)
    front = front_of(ledger.question, ledger.trials, answer);
  for (const Trial* trial : front) tuning.front.push_back(ledger.shown(*trial));
  if (const Trial* const closest = closest_of(ledger.question, ledger.trials);
      !tuning.answer && closest != nullptr) {
    tuning.closest = ledger.shown(*closest);
    if (closest->refuted > 0)
      std::ranges::move(ledger.safety.account(closest->setting), std::back_inserter(tuning.notes));
  }

  TuneEffort& effort = tuning.effort;
  effort.messages = ledger.messages;
  effort.settings = ledger.trials.size();
  effort.invalid = static_cast<std::size_t>(std::ranges::count_if(ledger.trials, &Trial::is_invalid));
  if (effort.invalid > 0) {
    const Trial& first = *std::ranges::find_if(ledger.trials, &Trial::is_invalid);
    tuning.notes.push_back(
        fmt::format("Skipped {}, such as {} ({}).", text::counted(effort.invalid, "invalid setting"),
                    as_assignments(ledger.question.parameters(first.setting)), first.objection));
  }
  double published = 0;
  for (const Trial& trial : ledger.trials) {
    effort.in_full += trial.in_full ? 1 : 0;
    effort.cut_short += !trial.in_full && trial.messages > 0 ? 1 : 0;
    published += static_cast<double>(trial.published);
  }
  effort.enumeration =
      std::llround(published / static_cast<double>(std::max<std::size_t>(effort.in_full, 1)) *
                   static_cast<double>(effort.settings - effort.invalid));
}

}  // namespace acksim::tune
