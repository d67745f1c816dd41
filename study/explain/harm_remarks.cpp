#include "study/explain/harm_remarks.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

constexpr std::size_t kMostCausesTold = 4;
constexpr std::size_t kMostTasksNamed = 3;

struct HarmWords {
  HarmKind harm;
  RemarkKind remark;
  std::string_view noun;
  std::string_view of_one;
  std::string_view of_many;

  [[nodiscard]] std::string_view verb(std::int64_t count) const { return count == 1 ? of_one : of_many; }
};

constexpr std::array kHarmWords{
    HarmWords{HarmKind::Lost, RemarkKind::Lost, "message", "was lost", "were lost"},
    HarmWords{HarmKind::DuplicateEffect, RemarkKind::DuplicateEffect, "effect", "was a duplicate",
              "were duplicates"},
    HarmWords{HarmKind::DuplicateExternalEffect, RemarkKind::DuplicateExternalEffect, "external effect",
              "was a duplicate", "were duplicates"},
    HarmWords{HarmKind::Dropped, RemarkKind::Dropped, "message", "was dropped", "were dropped"},
    HarmWords{HarmKind::Failed, RemarkKind::Failed, "message", "failed", "failed"},
};

/// The harms of one kind and cause.
struct CommonCause {
  std::vector<Harm> by_task;  // Largest first.
  std::int64_t count = 0;

  [[nodiscard]] const Harm& example() const { return by_task.front(); }
};

/// Largest first.
std::vector<CommonCause> causes_of(HarmKind kind, const RunResult& result) {
  std::vector<CommonCause> causes;
  for (const Harm& harm : result.findings.harms) {
    if (harm.kind != kind) continue;
    auto cause = std::ranges::find_if(causes, [&](const CommonCause& known) {
      return known.example().cause == harm.cause && known.example().group == harm.group;
    });
    if (cause == causes.end()) cause = causes.emplace(cause);
    cause->by_task.push_back(harm);
    cause->count += harm.count;
  }
  for (CommonCause& cause : causes) std::ranges::stable_sort(cause.by_task, std::greater{}, &Harm::count);
  std::ranges::stable_sort(causes, std::greater{}, &CommonCause::count);
  return causes;
}

bool is_in_loop(const RunResult& result, std::uint32_t message) {
  return std::ranges::count(result.ending.loops, message, &Loop::message) > 0;
}

/// "208 messages of task job were lost", "7 more messages were lost (5 of task a and 2 of task b)".
std::string count_clause(const CommonCause& cause, const HarmWords& words, bool is_first,
                         const Scenario& scenario) {
  const std::string counted =
      text::counted(cause.count, fmt::format("{}{}", is_first ? "" : "more ", words.noun));
  const auto name = [&](const Harm& harm) -> const std::string& { return scenario.tasks[harm.task].name; };
  if (cause.by_task.size() == 1)
    return fmt::format("{} of task {} {}", counted, name(cause.example()), words.verb(cause.count));
  std::vector<std::string> parts;
  std::int64_t rest = cause.count;
  for (const Harm& harm : std::span{cause.by_task}.first(std::min(cause.by_task.size(), kMostTasksNamed))) {
    parts.push_back(fmt::format("{} of task {}", text::number(harm.count), name(harm)));
    rest -= harm.count;
  }
  if (rest > 0) {
    parts.push_back(fmt::format("{} of {}", text::number(rest),
                                text::counted(cause.by_task.size() - kMostTasksNamed, "other task")));
  }
  return fmt::format("{} {} ({})", counted, words.of_many, text::listed(parts));
}

std::string cause_clause(const Harm& harm, const RunResult& result, const Narrator& narrator) {
  if (is_in_loop(result, harm.first_message)) return "it goes round without end";
  if (narrator.is_settled(harm.first_message)) return narrator.cause(harm.first_message, harm.kind);
  if (harm.cause.reason == Reason::None) {
    // Nothing went wrong for the message itself, so it ran only once.
    const bool is_repeat =
        harm.kind == HarmKind::DuplicateEffect || harm.kind == HarmKind::DuplicateExternalEffect;
    return is_repeat ? "another message had carried the same job" : "`acksim explain` gives the cause";
  }
  std::string clause{text_of(harm.cause.reason).clause};
  if (harm.cause.signalled_for != Reason::None)
    clause += fmt::format(", because {}", text_of(harm.cause.signalled_for).clause);
  return clause;
}

/// The headline of the one message that makes up this whole kind of harm; otherwise empty.
std::string sole_headline(const Harm& harm, const RunResult& result, const Narrator& narrator) {
  if (!narrator.is_settled(harm.first_message) || is_in_loop(result, harm.first_message)) return {};
  const std::optional<Story> story = narrator.story(harm.first_message, result.ending);
  if (!story) return {};
  const Views& views = story->views;
  std::int64_t own = 1;
  if (harm.kind == HarmKind::DuplicateEffect) own = views.effects - 1;
  // A headline tells of external effects only if the store has no duplicate.
  if (harm.kind == HarmKind::DuplicateExternalEffect)
    own = views.effects > 1 ? 0 : views.external_effects - 1;
  return own == harm.count ? story->headline : "";
}

}  // namespace

std::vector<std::uint32_t> harm_examples(const RunResult& result) {
  std::vector<std::uint32_t> messages;
  for (const HarmWords& words : kHarmWords) {
    const std::vector<CommonCause> causes = causes_of(words.harm, result);
    for (const CommonCause& cause : std::span{causes}.first(std::min(causes.size(), kMostCausesTold))) {
      const std::uint32_t message = cause.example().first_message;
      if (!is_in_loop(result, message)) messages.push_back(message);
    }
  }
  return messages;
}

std::vector<Remark> harm_remarks(const RunResult& result, const Narrator& narrator, const Wording& wording) {
  std::vector<Remark> remarks;
  for (const HarmWords& words : kHarmWords) {
    const std::vector<CommonCause> causes = causes_of(words.harm, result);
    std::int64_t untold = 0;
    for (std::size_t index = 0; index < causes.size(); ++index) {
      const CommonCause& cause = causes[index];
      if (index >= kMostCausesTold) {
        untold += cause.count;
        continue;
      }
      const Harm& example = cause.example();
      std::string text;
      if (causes.size() == 1 && cause.by_task.size() == 1) text = sole_headline(example, result, narrator);
      if (text.empty()) {
        const std::string message =
            wording.message(example.first_message, cause.by_task.size() > 1 ? example.task : kNone);
        text = fmt::format("{}, {}{} {}: {}.", count_clause(cause, words, index == 0, wording.scenario()),
                           cause.count == 1 ? "namely" : "such as", words.noun == "message" ? "" : " one of",
                           message, cause_clause(example, result, narrator));
      }
      remarks.push_back({words.remark, example.first_message, std::move(text)});
    }
    if (untold == 0) continue;
    remarks.push_back(
        {words.remark, 0,
         fmt::format("{} {}, for {}.", text::counted(untold, fmt::format("more {}", words.noun)),
                     words.verb(untold), text::counted(causes.size() - kMostCausesTold, "other reason"))});
  }
  return remarks;
}

}  // namespace acksim::explain
