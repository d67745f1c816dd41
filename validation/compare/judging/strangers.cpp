#include "validation/compare/judging/strangers.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::validation {
namespace {

using Matches =
    std::span<const ObservedMessage* const>;  // By simulation; null where one has no such message.

Strangers none_yet(std::string name, Topic topic, std::size_t simulations) {
  return {std::move(name), topic, {.values = std::vector<double>(simulations), .is_whole = true}};
}

void for_each_match(const ObservedRun& real, std::span<const ObservedRun> simulated, const auto& visit) {
  std::vector<const ObservedMessage*> matches(simulated.size());
  for (std::size_t task = 0; task < real.by_task.size(); ++task) {
    for (std::size_t place = 0; place < real.by_task[task].size(); ++place) {
      const ObservedMessage* message = real.in_place(task, place);
      std::ranges::transform(simulated, matches.begin(),
                             [&](const ObservedRun& run) { return run.in_place(task, place); });
      // One that some simulations lack is at the edge of what was observed.
      if (message != nullptr && std::ranges::count(matches, nullptr) == 0)
        visit(real.by_task[task][place], *message, Matches{matches});
    }
  }
}

void count_tokens(Strangers& strangers, std::uint32_t number, const ObservedMessage& real, Matches matches,
                  const auto& token_of) {
  const Token own = token_of(real);
  if (own == 0) return;
  std::vector<std::pair<Token, std::size_t>> tokens;
  tokens.reserve(matches.size());
  for (const ObservedMessage* match : matches) tokens.emplace_back(token_of(*match), tokens.size());
  std::ranges::sort(tokens);
  if (tokens.front().first == 0) return;
  ++strangers.compared;
  if (!std::ranges::binary_search(tokens, own, {}, &std::pair<Token, std::size_t>::first))
    strangers.real.push_back(number);
  for (std::size_t at = 0; at < tokens.size() && tokens.size() > 1; ++at) {
    const bool is_shared = (at > 0 && tokens[at - 1].first == tokens[at].first) ||
                           (at + 1 < tokens.size() && tokens[at + 1].first == tokens[at].first);
    strangers.simulated.values[tokens[at].second] += is_shared ? 0 : 1;
  }
}

/// What the simulations reach, and what they still reach without any one of them.
class Reach {
 public:
  void add(Range range) {
    lows_[1] = std::min(lows_[1], std::max(lows_[0], range.low));
    lows_[0] = std::min(lows_[0], range.low);
    highs_[1] = std::max(highs_[1], std::min(highs_[0], range.high));
    highs_[0] = std::max(highs_[0], range.high);
  }
  [[nodiscard]] Range all() const { return {lows_[0], highs_[0]}; }
  [[nodiscard]] Range without(Range own) const {
    return {lows_.at(own.low == lows_[0] ? 1 : 0), highs_.at(own.high == highs_[0] ? 1 : 0)};
  }

 private:
  std::array<double, 2> lows_{INFINITY, INFINITY};
  std::array<double, 2> highs_{-INFINITY, -INFINITY};
};

bool misses(Range range, double value, double play = 0) {
  return value < range.low - play || value > range.high + play;
}

/// A start is strange if neither its time nor its wait is any simulation's: a late publisher moves only one.
void count_starts(Strangers& strangers, std::uint32_t number, const ObservedMessage& real, Matches matches,
                  Tolerance grain) {
  const auto is_timed = [](const ObservedMessage* one) {
    return one->started != kNever && one->published != kNever;
  };
  if (!is_timed(&real) || !std::ranges::all_of(matches, is_timed)) return;
  const auto start = [](const ObservedMessage& one) {
    return Range{seconds(one.started), seconds(one.started)};
  };
  const auto wait = [](const ObservedMessage& one) {
    return Range{seconds(one.started - one.published), seconds(one.started - one.published)};
  };
  Reach starts;
  Reach waits;
  for (const ObservedMessage* match : matches) {
    starts.add(start(*match));
    waits.add(wait(*match));
  }
  const auto is_strange = [&](const ObservedMessage& one, Range of_starts, Range of_waits) {
    const double play = 2 * grain.slack + grain.share * std::abs(wait(one).low);
    return misses(of_starts, start(one).low, play) && misses(of_waits, wait(one).low, play);
  };
  ++strangers.compared;
  if (is_strange(real, starts.all(), waits.all())) strangers.real.push_back(number);
  for (std::size_t member = 0; member < matches.size(); ++member) {
    const ObservedMessage& one = *matches[member];
    strangers.simulated.values[member] +=
        is_strange(one, starts.without(start(one)), waits.without(wait(one))) ? 1 : 0;
  }
}

std::vector<Strangers> with_first_messages(std::vector<Strangers> all) {
  std::erase_if(all, [](const Strangers& each) { return each.compared == 0; });
  for (Strangers& each : all) {
    std::ranges::sort(each.real);
    if (!each.real.empty()) each.first = fmt::format("the first is message {}", each.real.front());
  }
  return all;
}

}  // namespace

std::vector<Strangers> strange_endings(const ObservedRun& real, std::span<const ObservedRun> simulated) {
  Strangers histories = none_yet("histories", Topic::Histories, simulated.size());
  Strangers fates = none_yet("fates", Topic::Fates, simulated.size());
  Strangers states = none_yet("final_states", Topic::States, simulated.size());
  const auto token_of = [](const auto& ending) { return ending ? 1 + static_cast<Token>(*ending) : 0; };
  for_each_match(real, simulated, [&](std::uint32_t number, const ObservedMessage& message, Matches matches) {
    const bool loops = std::ranges::any_of(matches, &ObservedMessage::loops);
    count_tokens(histories, number, message, matches,
                 [&](const ObservedMessage& one) { return loops ? one.opening : one.history; });
    count_tokens(fates, number, message, matches,
                 [&](const ObservedMessage& one) { return token_of(one.fate); });
    count_tokens(states, number, message, matches,
                 [&](const ObservedMessage& one) { return token_of(one.state); });
  });
  return with_first_messages({std::move(histories), std::move(fates), std::move(states)});
}

std::vector<Strangers> strange_starts(const RealRun& real, std::span<const ObservedRun> simulated,
                                      Tolerance grain) {
  Strangers order = none_yet("order", Topic::Order, simulated.size());
  Strangers starts = none_yet("starts", Topic::Timing, simulated.size());
  const Coverage& coverage = real.view.coverage;
  for_each_match(
      real.summary, simulated, [&](std::uint32_t number, const ObservedMessage& message, Matches matches) {
        if (coverage.worker && coverage.started)
          count_tokens(order, number, message, matches, [](const ObservedMessage& one) { return one.order; });
        count_starts(starts, number, message, matches, grain);
      });
  // One pause that is longer than any simulated moves every message until the backlog has gone.
  constexpr double kMovedByAPause = 0.2;
  for (Strangers* each : {&order, &starts})
    each->simulated.grain.slack = 1 + kMovedByAPause * static_cast<double>(each->compared);
  return with_first_messages({std::move(order), std::move(starts)});
}

Strangers strange_depths(const Scenario& scenario, std::span<const Probe> probes, const ObservedRun& real,
                         std::span<const ObservedRun> simulated) {
  Strangers strangers = none_yet("depths", Topic::Depths, simulated.size());
  bool ends_strange = false;
  for (std::uint32_t index = 0; index < probes.size(); ++index) {
    const double count = real.depths[index].value;
    if (std::isnan(count)) continue;
    ++strangers.compared;
    Reach reach;
    for (const ObservedRun& run : simulated) reach.add({run.depths[index].low, run.depths[index].high});
    for (std::size_t member = 0; member < simulated.size(); ++member) {
      const Reading& own = simulated[member].depths[index];
      strangers.simulated.values[member] += misses(reach.without({own.low, own.high}), own.value) ? 1 : 0;
    }
    ends_strange = misses(reach.all(), count);
    if (!ends_strange) continue;
    strangers.real.push_back(index);
    if (strangers.real.size() > 1) continue;
    const Probe& probe = probes[index];
    strangers.first = fmt::format(
        "at {}, {} had {} {}, not {}", text::instant(probe.time),
        probe.queue < scenario.queues.size() ? scenario.queues[probe.queue].name : "the queues",
        text::number(count), probe.unacked ? "Unacked" : "Ready", spell_range(reach.all(), Unit::Count));
  }
  // A sample may catch a passing moment, but the last one holds to the end.
  strangers.simulated.grain.slack =
      std::max(static_cast<double>(strangers.compared) / 4, ends_strange ? 0.0 : 1.0);
  return strangers;
}

}  // namespace acksim::validation
