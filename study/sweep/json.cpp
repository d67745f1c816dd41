#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/run/labels.hpp"
#include "study/sweep/encoding.hpp"
#include "study/text/fields.hpp"

// A sweep writes millions of figures, and a tree of them would take longer to build than the runs take.
namespace acksim {
namespace {

using text::json_text;

char* put_text(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* put_figure(char* out, double value) {
  return std::isfinite(value) ? text::write_number(out, value) : put_text(out, "null");
}

/// Appends JSON, and puts the commas in.
class JsonLine {
 public:
  explicit JsonLine(std::string& out) : out_(&out) {}

  /// `name` needs no escapes.
  JsonLine& key(std::string_view name) {
    separate().append(1, '"').append(name).append("\":");
    return *this;
  }
  JsonLine& quoted_key(std::string_view quoted) {
    separate().append(quoted).push_back(':');
    return *this;
  }

  void open(char bracket) { separate().push_back(bracket); }
  void close(char bracket) { out_->push_back(bracket); }
  void raw(std::string_view json) { separate().append(json); }
  void text(std::string_view text) { raw(json_text(text)); }
  void flag(bool value) { raw(value ? "true" : "false"); }
  void integer(std::int64_t value) { raw(std::to_string(value)); }
  void figure(double value) { raw(std::isfinite(value) ? text::csv_number(value) : "null"); }

  void setting(const Value& value) {
    if (value.is(Value::Kind::Integer)) {
      integer(value.integer());
    } else if (value.is(Value::Kind::Text)) {
      text(value.text());
    } else {
      raw(text::json_dump(as_json(value)));
    }
  }

  void estimate(const Estimate& estimate) {
    std::array<char, 6 * text::kLongestNumber>
        buffer;  // NOLINT(*-member-init): clearing it would double the cost.
    char* end = put_figure(put_text(buffer.data(), R"({"mean":)"), estimate.mean);
    end = put_figure(put_text(end, R"(,"low":)"), estimate.low);
    end = put_figure(put_text(end, R"(,"high":)"), estimate.high);
    if (estimate.missing > 0)
      end = put_figure(put_text(end, R"(,"missing":)"), static_cast<double>(estimate.missing));
    *end++ = '}';
    out_->append(buffer.data(), static_cast<std::size_t>(end - buffer.data()));
  }

 private:
  std::string& separate() {
    const char last = out_->empty() ? '\n' : out_->back();
    if (last != '{' && last != '[' && last != ':' && last != '\n') out_->push_back(',');
    return *out_;
  }

  std::string* out_;
};

void add_rules(JsonLine& json, const Scenario& scenario) {
  json.key("rules").open('[');
  for (const RuleSet& set : rule_sets(scenario)) {
    json.open('{');
    json.key("product").text(set.product);
    json.key("version").text(set.version.text());
    json.key("rule_set").text(set.rules);
    json.key("measured").flag(set.measured);
    if (!set.stand_in.empty()) json.key("measured_on").text(set.stand_in);
    json.close('}');
  }
  json.close(']');
}

void add_details(JsonLine& json, const Ending& ending, const Scenario& scenario) {
  if (!ending.loops.empty()) {
    json.key("loops").open('[');
    for (const Loop& loop : ending.loops) {
      json.open('{');
      json.key("message").integer(loop.message);
      if (loop.task != kNone) json.key("task").text(scenario.tasks[loop.task].name);
      json.key("executions").integer(loop.executions);
      if (loop.ending != Reason::None) json.key("ends_with").text(text_of(loop.ending).key);
      if (loop.cause != Reason::None) json.key("cause").text(text_of(loop.cause).key);
      json.close('}');
    }
    json.close(']');
  }
  if (!ending.refused.empty()) {
    json.key("refused_workers").open('[');
    for (const WorkerId worker : ending.refused) json.text(scenario.workers[worker].name);
    json.close(']');
  }
}

void add_ending(JsonLine& json, const CellResult& result) {
  const Endings& endings = result.endings;
  json.key("ending").open('{');
  json.key("stop").text(name_of(endings.stop()));
  json.key("stops").open('{');
  for (std::size_t i = 0; i < kStopCount; ++i) {
    if (endings.stops.at(i) > 0) json.key(name_of(static_cast<Stop>(i))).integer(endings.stops.at(i));
  }
  json.close('}');
  json.key("looping").integer(endings.looping);
  json.key("refused").integer(endings.refused);
  json.key("backlog_grows").integer(endings.backlog_grows);
  json.key("replication").integer(endings.notable.replication);
  json.key("time").figure(seconds(endings.notable.result.ending.time));
  add_details(json, endings.notable.result.ending, result.cell.scenario);
  json.close('}');
}

void add_estimates(JsonLine& json, const MetricSet& metrics, const std::vector<Estimate>& estimates) {
  json.open('{');
  for (const std::size_t metric : metrics.shown)
    json.quoted_key(metrics.quoted[metric]).estimate(estimates[metric]);
  json.close('}');
}

void add_expectations(JsonLine& json, const CellResult& result) {
  json.key("expect").open('[');
  for (std::size_t line = 0; line < result.expectations.size(); ++line) {
    const Expectation& expectation = (*result.cell.expect)[line];
    json.open('{');
    json.key("metric").text(expectation.metric);
    json.key("bound").text(expectation.bound.text);
    json.key("mean").figure(result.estimates[result.expectations[line].metric].mean);
    json.key("met").flag(result.expectations[line].met);
    json.close('}');
  }
  json.close(']');
}

class JsonEncoding final : public Encoding {
 public:
  explicit JsonEncoding(const SweepHeader& header) : header_(&header) {}

  [[nodiscard]] std::string head() const override {
    std::string out;
    JsonLine json{out};
    json.open('{');
    json.key("format").integer(kResultsFormat);
    json.key("acksim").text(header_->version);
    json.key("title").text(header_->title);
    json.key("fingerprint").text(header_->fingerprint);
    json.key("cell_count").integer(static_cast<std::int64_t>(header_->cell_count));
    if (header_->differences) json.key("baseline").text(header_->baseline);
    json.key("cells").open('[');
    return out;
  }

  void add_cell(std::string& out, const CellResult& result, bool is_first) const override {
    if (!is_first) out += ",\n";
    JsonLine json{out};
    json.open('{');
    json.key("name").text(result.cell.name);
    json.key("parameters").open('{');
    for (const Parameter& parameter : result.cell.parameters)
      json.quoted_key(json_text(parameter.path)).setting(parameter.value);
    json.close('}');
    json.key("seed").integer(result.cell.scenario.seed);
    json.key("replications").integer(result.replications);
    if (result.precise) json.key("precise").flag(*result.precise);
    json.key("random").flag(result.random);
    json.key("work").text(kind_of_work(result.cell.scenario));
    add_rules(json, result.cell.scenario);
    add_ending(json, result);
    add_estimates(json.key("metrics"), *result.metrics, result.estimates);
    if (!result.differences.empty())
      add_estimates(json.key("differences"), *result.metrics, result.differences);
    if (!result.expectations.empty()) add_expectations(json, result);
    json.key("number").integer(static_cast<std::int64_t>(result.index) + 1);
    json.close('}');
  }

  [[nodiscard]] std::string foot(bool has_cells, bool complete) const override {
    return fmt::format("{}],\"complete\":{}}}\n", has_cells ? "\n" : "", complete);
  }

  [[nodiscard]] std::string_view cell_in(std::string_view line, std::size_t index) const override {
    line = line.substr(0, line.find_last_not_of(",\n") + 1);
    return line.ends_with(fmt::format(",\"number\":{}}}", index + 1)) ? line : std::string_view{};
  }

  [[nodiscard]] bool shows_miss(std::string_view line, std::size_t /*index*/) const override {
    return line.find(R"("met":false})") != std::string_view::npos;
  }

 private:
  const SweepHeader* header_;
};

}  // namespace

std::unique_ptr<Encoding> json_encoding(const SweepHeader& header) {
  return std::make_unique<JsonEncoding>(header);
}

}  // namespace acksim
