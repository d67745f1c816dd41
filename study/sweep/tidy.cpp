#include "study/sweep/tidy.hpp"

#include <array>

#include <fmt/format.h>

#include "study/run/labels.hpp"

namespace acksim {
namespace {

constexpr std::string_view kMissed = "missed";

std::vector<std::string_view> suffixes_of(const SweepHeader& header) {
  std::vector<std::string_view> suffixes{""};
  if (header.intervals) suffixes.insert(suffixes.end(), {"_low", "_high", "_missing"});
  if (header.differences) suffixes.emplace_back("_diff");
  if (header.differences && header.intervals) suffixes.insert(suffixes.end(), {"_diff_low", "_diff_high"});
  return suffixes;
}

void put_counts(RowSink& sink, std::initializer_list<std::int64_t> counts) {
  for (const std::int64_t count : counts) sink.numbers(std::array{static_cast<double>(count)});
}

}  // namespace

TidyTable::TidyTable(const SweepHeader& header) : header_(&header) {
  const auto add = [&](FieldKind kind, std::initializer_list<std::string> names) {
    for (const std::string& name : names) fields_.push_back({name, kind});
  };
  add(FieldKind::Text, {"cell"});
  const std::vector<std::string>& paths = header.parameters.paths();
  for (std::size_t column = 0; column < paths.size(); ++column) {
    if (paths[column] == "replications") continue;  // It has a column anyway.
    parameters_.push_back(column);
    add(FieldKind::Setting, {paths[column]});
  }
  add(FieldKind::Integer, {"replications"});
  const std::vector<std::string_view> suffixes = suffixes_of(header);
  per_metric_ = suffixes.size();
  for (const std::string& metric : header.metrics) {
    places_.emplace(metric, places_.size());
    for (const std::string_view suffix : suffixes) add(FieldKind::Number, {metric + std::string{suffix}});
  }
  if (header.precision) add(FieldKind::Flag, {"precise"});
  add(FieldKind::Text, {"ending"});
  add(FieldKind::Integer, {"looping", "refused", "backlog_grows"});
  add(FieldKind::Flag, {"random"});
  add(FieldKind::Text, {"work", "rules", "expect"});
  add(FieldKind::Integer, {"number", "format"});
  add(FieldKind::Text, {"fingerprint"});
}

std::vector<double> TidyTable::figures_of(const CellResult& result) const {
  const std::vector<std::string>& columns = header_->metrics;
  std::vector<double> figures(per_metric_ * columns.size(), kNoSample);
  std::size_t place = 0;
  for (const std::size_t metric : result.metrics->shown) {
    const std::string& name = result.metrics->names[metric].name;
    if (place == columns.size() || columns[place] != name) {
      const auto found = places_.find(name);
      if (found == places_.end() && header_->has_0_1_columns) continue;
      if (found == places_.end()) {
        throw InputError{fmt::format("cell {} has the metric {}, which only this combination of values gives",
                                     excerpt(result.cell.name), name),
                         "choose the columns with --metrics, or use --format json"};
      }
      place = found->second;
    }
    double* out = &figures[per_metric_ * place++];
    const Estimate& estimate = result.estimates[metric];
    *out++ = estimate.mean;
    if (header_->intervals) {
      out = std::ranges::copy(std::array{estimate.low, estimate.high, static_cast<double>(estimate.missing)},
                              out)
                .out;
    }
    if (result.differences.empty()) continue;
    const Estimate& difference = result.differences[metric];
    *out++ = difference.mean;
    if (header_->intervals) std::ranges::copy(std::array{difference.low, difference.high}, out);
  }
  return figures;
}

void TidyTable::put_row(const CellResult& result, RowSink& sink) const {
  const std::vector<double> figures = figures_of(result);
  sink.text(result.cell.name);
  for (const std::size_t column : parameters_) sink.setting(header_->parameters.value(result.cell, column));
  put_counts(sink, {result.replications});
  sink.numbers(figures);
  if (header_->precision) sink.flag(result.precise.value_or(false));
  const Endings& endings = result.endings;
  sink.text(name_of(endings.stop()));
  put_counts(sink, {endings.looping, endings.refused, endings.backlog_grows});
  sink.flag(result.random);
  sink.text(kind_of_work(result.cell.scenario));
  std::string rules;
  for (const RuleSet& set : rule_sets(result.cell.scenario))
    rules += (rules.empty() ? "" : " + ") + describe(set);
  sink.text(rules);
  const std::string_view verdict = result.meets_expectations() ? "met" : kMissed;
  sink.text(result.expectations.empty() ? "" : verdict);
  put_counts(sink, {static_cast<std::int64_t>(result.index) + 1, kResultsFormat});
  sink.text(header_->fingerprint);
}

std::string TidyTable::line_end(std::size_t index, bool missed) const {
  return fmt::format("{},{},{},{}", missed ? kMissed : "", index + 1, kResultsFormat, header_->fingerprint);
}

}  // namespace acksim
