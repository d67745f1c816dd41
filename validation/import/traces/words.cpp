#include "validation/import/traces/words.hpp"

#include <vector>

#include <fmt/format.h>

#include "models/formats/csv.hpp"
#include "models/formats/csv_fields.hpp"
#include "models/formats/suggest.hpp"
#include "models/formats/syntax.hpp"
#include "validation/import/traces/columns.hpp"

namespace acksim::validation {
namespace {

template <class Enum>
Enum read_enumerator(std::string_view word, Enum last, std::string_view what) {
  const auto enumerator = [](int index) { return static_cast<Enum>(index); };
  const int count = static_cast<int>(last) + 1;
  for (int index = 0; index < count; ++index) {
    if (word == name_of(enumerator(index))) return enumerator(index);
  }
  std::vector<std::string_view> names;
  for (int index = 0; index < count; ++index) {
    names.push_back(name_of(enumerator(index)));
    if (heading_key(word) == heading_key(names.back())) return enumerator(index);
  }
  throw InputError{fmt::format("{} is not {}", excerpt(word), what), suggest(word, names)};
}

}  // namespace

OutcomeWords::OutcomeWords(std::span<const std::string> mapping) {
  const auto mean = [&](Outcome outcome, std::initializer_list<const char*> others) {
    meanings_.emplace(name_of(outcome), outcome);
    for (const char* word : others) meanings_.emplace(word, outcome);
  };
  mean(Outcome::Pending, {"queued", "received", "sent", "waiting", "revoked", "expired"});
  mean(Outcome::Running, {"started", "active"});
  mean(Outcome::Ok, {"success", "succeeded", "successful", "done", "completed", "complete", "finished"});
  mean(Outcome::Retry, {"retried", "retrying"});
  mean(Outcome::Failed, {"failure", "fail", "error", "rejected", "reject", "requeue"});
  mean(Outcome::Timeout, {"timedout"});
  mean(Outcome::Killed, {"crashed"});
  for (const std::string& assignment : mapping) {
    const auto [word, outcome] = split_assignment(assignment, "--outcome", "DONE=ok");
    try {
      meanings_[heading_key(word)] = read_enumerator(outcome, Outcome::Killed, "an outcome");
    } catch (const InputError& error) {
      throw error.at({"--outcome " + assignment});
    }
  }
}

Outcome OutcomeWords::operator()(std::string_view word) {
  if (const auto known = meanings_.find(word); known != meanings_.end()) return known->second;
  const auto alike = meanings_.find(heading_key(word));
  if (alike == meanings_.end()) {
    throw InputError{
        excerpt(word) + " is not an outcome",
        "say what it means with --outcome WORD=ok, or retry, failed, timeout, killed, running, pending"};
  }
  return meanings_.emplace(word, alike->second).first->second;
}

bool read_flag(std::string_view word) {
  if (word.empty() || word == "false") return false;
  // Spreadsheets translate TRUE and FALSE.
  constexpr auto kYes =
      syntax::words("true", "1", "yes", "y", "t", "wahr", "vrai", "verdadero", "vero", "waar");
  constexpr auto kNo = syntax::words("false", "0", "no", "n", "f", "falsch", "faux", "falso", "onwaar");
  const std::string key = heading_key(word);
  if (is_among(key, kYes)) return true;
  if (is_among(key, kNo)) return false;
  throw InputError{excerpt(word) + " is neither true nor false", "write true or false"};
}

std::string read_run_name(std::string_view field) {
  const std::optional<std::uint32_t> number = without_null(field).empty() ? 1 : whole_in_field(field);
  return number ? std::to_string(*number) : std::string{without_guard(field)};
}

Fate read_fate(std::string_view word) { return read_enumerator(word, Fate::Lost, "a fate"); }

TaskState read_task_state(std::string_view word) {
  // The model keeps no state for a task that has only begun, as Celery keeps none by default.
  if (const std::string key = heading_key(word); key == "started" || key == "received")
    return TaskState::Pending;
  return read_enumerator(word, TaskState::Revoked, "a state of a Celery task");
}

}  // namespace acksim::validation
