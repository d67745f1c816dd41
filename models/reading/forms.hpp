#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "models/reading/input.hpp"
#include "models/settings/form.hpp"

// Each form has a `read` into its member, a `write` back, and a `shape` for the manual and the schema.
namespace acksim::reading {

/// Nothing stands for a key that is left out.
using Written = std::optional<Value>;

struct Shape {
  std::string words;   // "a whole number from 1"
  std::string schema;  // JSON Schema.
};

// plain_forms.cpp
void read(form::Flag, const Input& input, bool& flag);
Written write(form::Flag, bool flag, const Output& output);
Shape shape(form::Flag);

void read(form::Text, const Input& input, std::string& text);
Written write(form::Text, const std::string& text, const Output& output);
Shape shape(form::Text);

void read(const form::Whole& form, const Input& input, std::int64_t& number);
Written write(const form::Whole& form, std::int64_t number, const Output& output);
Shape shape(const form::Whole& form);

void read(const form::Number& form, const Input& input, double& number);
Written write(const form::Number& form, double number, const Output& output);
Shape shape(const form::Number& form);

void read(const form::Span& form, const Input& input, Time& time);
Written write(const form::Span& form, Time time, const Output& output);
Shape shape(const form::Span& form);

std::size_t read_choice(const form::Choice& form, const Input& input);
Shape shape(const form::Choice& form);

void read(const form::Release& form, const Input& input, Version& version);
Written write(const form::Release& form, Version version, const Output& output);
Shape shape(const form::Release& form);

void read(form::Name form, const Input& input, std::uint32_t& index);
Written write(form::Name form, std::uint32_t index, const Output& output);
Shape shape(form::Name form);
/// The index of a name that `input` gave in some other way.
std::uint32_t look_up(form::Name form, const Input& input, std::string_view name);

// message_forms.cpp
void read(form::Times form, const Input& input, Distribution& times);
Written write(form::Times form, const Distribution& times, const Output& output);
Shape shape(form::Times form);

void read(form::Spans, const Input& input, std::vector<Time>& times);
Written write(form::Spans, const std::vector<Time>& times, const Output& output);
Shape shape(form::Spans);

void read(const form::Wholes& form, const Input& input, std::vector<std::int64_t>& numbers);
Written write(const form::Wholes& form, const std::vector<std::int64_t>& numbers, const Output& output);
Shape shape(const form::Wholes& form);

void read(form::QueueNames, const Input& input, std::vector<QueueId>& queues);
Written write(form::QueueNames, const std::vector<QueueId>& queues, const Output& output);
Shape shape(form::QueueNames);

void read(form::CostValue, const Input& input, CostCurve& cost);
Written write(form::CostValue, const CostCurve& cost, const Output& output);
Shape shape(form::CostValue);

void read(form::During, const Input& input, Time& from, Time& to);
Written write(form::During, Time from, Time to, const Output& output);
Shape shape(form::During);

void read(form::During form, const Input& input, auto& period) { read(form, input, period.from, period.to); }
Written write(form::During form, const auto& period, const Output& output) {
  return write(form, period.from, period.to, output);
}

// traffic_forms.cpp
void read(form::Numbers, const Input& input, std::vector<double>& numbers);
Written write(form::Numbers, const std::vector<double>& numbers, const Output& output);
Shape shape(form::Numbers);

void read(form::Instants form, const Input& input, std::vector<Time>& times);
Written write(form::Instants, const std::vector<Time>& times, const Output& output);
Shape shape(form::Instants form);

void read(form::Rate, const Input& input, double& rate);
Written write(form::Rate, double rate, const Output& output);
Shape shape(form::Rate);

Distribution read_histogram(const Input& input);
/// Adds a stage for each step of the profile that `name` names, in place of `whole`.
void add_profiled(const Input& name, const workload::ArrivalStage& whole, Time begin,
                  std::vector<workload::ArrivalStage>& stages);

// amount_form.cpp
void read(form::Amount form, const Input& input, Amount& amount);
Written write(form::Amount, Amount amount, const Output& output);
Shape shape(form::Amount);

// lineage_forms.cpp
void read(form::TaskNames, const Input& input, std::vector<TaskId>& tasks);
Written write(form::TaskNames, const std::vector<TaskId>& tasks, const Output& output);
Shape shape(form::TaskNames);

void read(form::Steps, const Input& input, std::vector<workload::Step>& steps);
Written write(form::Steps, const std::vector<workload::Step>& steps, const Output& output);
Shape shape(form::Steps);

void read(form::Keys, const Input& input, workload::Keys& keys);
Written write(form::Keys, const workload::Keys& keys, const Output& output);
Shape shape(form::Keys);

// schedule_forms.cpp
void read(form::BeatSchedule, const Input& input, workload::BeatSchedule& schedule);
Written write(form::BeatSchedule, const workload::BeatSchedule& schedule, const Output& output);

void read(form::WallClock, const Input& input, Time& time);
Written write(form::WallClock, Time time, const Output& output);
Shape shape(form::WallClock);

// arrivals_form.cpp
void read(form::Arrivals, const Input& input, std::vector<workload::ArrivalStage>& stages);
Written write(form::Arrivals, const std::vector<workload::ArrivalStage>& stages, const Output& output);
Shape shape(form::Arrivals);

template <class Enum>
  requires std::is_enum_v<Enum>
void read(const form::Choice& form, const Input& input, Enum& choice) {
  choice = static_cast<Enum>(read_choice(form, input));
}

template <class Enum>
  requires std::is_enum_v<Enum>
Written write(const form::Choice& form, Enum choice, const Output& /*output*/) {
  return form.words.at(static_cast<std::size_t>(choice));
}

template <class Result, class Form>
Result read_as(const Form& form, const Input& input) {
  Result result{};
  read(form, input, result);
  return result;
}

}  // namespace acksim::reading
