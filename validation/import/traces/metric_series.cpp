#include "validation/import/traces/metric_series.hpp"

#include <array>

#include <boost/spirit/home/x3.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/formats/csv.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "validation/import/traces/clock.hpp"
#include "validation/import/traces/json.hpp"
#include "validation/import/traces/lines.hpp"

namespace acksim::validation {
namespace {

using MetricLabels = std::map<std::string, std::string, std::less<>>;
constexpr const char* kMetricLabel = "__name__";
constexpr auto kScrapeLabels =
    syntax::words("instance", "job", "pod", "container", "service", "endpoint", "namespace", "cluster", "env",
                  "environment", "prometheus", "prometheus_replica");

/// How the names end, as `heading_key` spells them and less any "total". The exporter's prefix can be
/// changed, and RabbitMQ's differs between its endpoints.
constexpr std::array<std::pair<std::string_view, Meaning>, 12> kMetricNames{{
    {"tasksent", Meaning::Sent},
    {"queuemessagespublished", Meaning::Published},
    {"queueexchangemessagespublished", Meaning::Published},
    {"taskreceived", Meaning::Received},
    {"taskstarted", Meaning::Started},
    {"tasksucceeded", Meaning::Succeeded},
    {"taskfailed", Meaning::Failed},
    {"taskretried", Meaning::Retried},
    {"taskruntimebucket", Meaning::RuntimeBucket},
    {"taskruntimesum", Meaning::RuntimeSum},
    {"queuelength", Meaning::Ready},
    {"messagesready", Meaning::Ready},
}};

std::optional<Meaning> meaning_of(std::string_view name, bool is_file_name) {
  std::string key = heading_key(name);
  if (key.ends_with("total")) key.resize(key.size() - std::string_view{"total"}.size());
  const auto has = [&](std::string_view part) {
    return is_file_name ? key.find(part) != std::string::npos : key.ends_with(part);
  };
  for (const auto& [ending, meaning] : kMetricNames) {
    if (has(ending)) return meaning;
  }
  return has("messagesunacked") ? std::optional{Meaning::Unacked} : std::nullopt;
}

/// Takes `name{label="value",...}`, or either part of it, off the front of the text.
std::optional<MetricLabels> take_selector(std::string_view& text) {
  namespace x3 = boost::spirit::x3;
  MetricLabels labels;
  std::string key = kMetricLabel;
  const auto text_of = [](auto& context) {
    return std::string{x3::_attr(context).begin(), x3::_attr(context).end()};
  };
  const auto set_key = [&](auto& context) { key = text_of(context); };
  const auto set_value = [&](auto& context) { labels[key] = text_of(context); };
  const auto name = x3::raw[x3::char_("a-zA-Z_:") >> *x3::char_("a-zA-Z0-9_:")];
  const auto blanks = *x3::lit(' ');
  const auto value = '"' >> x3::raw[*(('\\' >> x3::char_) | ~x3::char_('"'))][set_value] >> '"';
  const auto list = '{' >> *(blanks >> name[set_key] >> '=' >> value >> -x3::lit(',')) >> blanks >> '}';
  const char* position = text.data();
  const char* const end = text.data() + text.size();
  if (!x3::parse(position, end, (name[set_value] >> -list) | list)) return std::nullopt;
  text = {position, end};
  return labels;
}

std::string label_of(const MetricLabels& labels, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = labels.find(name); found != labels.end()) return found->second;
  }
  return {};
}

std::optional<double> bucket_bound(std::string_view text) {
  return text.ends_with("Inf") ? std::optional{HUGE_VAL} : parse_number(text);
}

bool is_celerys_own_queue(std::string_view queue) {
  return queue.starts_with("celeryev.") || queue.ends_with(".pidbox") ||
         queue.starts_with("celery_delayed_") || queue.starts_with("amq.gen-");
}

/// Reads one file.
class MetricsReader {
 public:
  MetricsReader(const Source& source, AllSeries& all)
      : source_(source), by_file_name_(meaning_of(source.path.filename().string(), true)), all_(all) {}

  void read_text() {
    TextStream stream{source_};
    for_each_line(stream, [&](std::string_view line) {
      const std::string_view whole = line = trimmed(line);
      const std::optional<MetricLabels> labels = take_selector(line);
      MetricSeries* series = labels ? series_of(*labels) : nullptr;
      if (series == nullptr) return true;
      line = trimmed(line.substr(0, line.find('#')));  // An exemplar may follow.
      const std::size_t gap = std::min(line.find(' '), line.size());
      const std::optional<double> value = parse_number(line.substr(0, gap));
      const std::optional<double> time = parse_number(trimmed(line.substr(gap)));
      if (line.starts_with("NaN")) return true;
      if (!value || (!time && gap < line.size())) {
        throw InputError{
            {source_.name(), stream.line_of(static_cast<std::size_t>(whole.data() - stream.piece().data()))},
            excerpt(line) + " is not a value, with or without its time",
            "repair or delete the line"};
      }
      if (time) series->points[epoch_seconds(*time)] = *value;
      if (!time) series->untimed = std::max(series->untimed.value_or(0), *value);
      return true;
    });
  }

  void read_json() {
    std::size_t offset = source_.json_begins;
    while (offset < source_.text.size()) {
      const nlohmann::json reply = read_json_tree(source_, offset);
      for (const nlohmann::json& result : reply.at("data").at("result")) {
        MetricSeries* series = series_of(result.at("metric").get<MetricLabels>());
        if (series == nullptr) continue;
        for (const nlohmann::json& point :
             result.contains("values") ? result["values"] : nlohmann::json::array({result.at("value")})) {
          if (const std::optional<double> value = parse_number(point.at(1).get<std::string>()))
            series->points[point.at(0).get<double>()] = *value;
        }
      }
      offset = source_.text.find_first_not_of(" \t\r\n", offset);
    }
  }

  /// A heading is a series's name and labels, a query, or a legend: the name of a task or a queue, or a
  /// bucket's bound.
  [[nodiscard]] MetricLabels labels_in_heading(std::string_view heading) const {
    std::string_view rest = heading;
    std::optional<MetricLabels> labels = take_selector(rest);
    const bool is_legend =
        !labels || !rest.empty() || (!heading.ends_with('}') && !meaning_of(heading, false));
    if (!is_legend) return *labels;
    const bool is_of_queue = by_file_name_ >= Meaning::Ready || by_file_name_ == Meaning::Published;
    if (heading == "Value") return {};
    if (heading.find('(') != std::string_view::npos) {
      rest = heading.substr(std::min(heading.find('{'), heading.size()));
      return take_selector(rest).value_or(MetricLabels{});
    }
    return {{is_of_queue ? "queue" : bucket_bound(heading) ? "le" : "name", std::string{heading}}};
  }

  [[nodiscard]] bool is_grafana_header(std::span<const std::string_view> row) const {
    return std::ranges::count(row, "time", heading_key) == 1 &&
           std::ranges::any_of(row, [&](std::string_view heading) {
             if (heading.empty() || heading_key(heading) == "time") return false;
             return by_file_name_ || heading.ends_with('}') ||
                    meaning_of(label_of(labels_in_heading(heading), {kMetricLabel}), false);
           });
  }

  /// Returns another order of day and month, if a late date shows that it must be read again with that.
  std::optional<DateOrder> read_csv(DateOrder order) {
    CsvReader csv{source_.text, source_.name(), [&](auto row) { return is_grafana_header(row); }};
    const auto times =
        static_cast<std::size_t>(std::ranges::find(csv.header(), "time", heading_key) - csv.header().begin());
    std::vector<MetricSeries*> columns;
    for (const std::string& heading : csv.header()) {
      if (heading.find("increase(") != std::string::npos)
        throw InputError{"it holds an increase(), which is neither a count nor a rate", "use rate() or none"};
      columns.push_back(heading.empty() || columns.size() == times ? nullptr
                                                                   : series_of(labels_in_heading(heading)));
    }
    TableClock clock{order};
    TableNumbers numbers;
    try {
      while (csv.next()) {
        const double time = clock.instant(csv[times], std::nullopt);
        for (std::size_t column = 0; column < columns.size(); ++column) {
          const std::string_view field = without_null(csv[column]);
          if (columns[column] == nullptr || field.empty() || field == "undefined") continue;
          const std::optional<double> value = numbers.read(field);
          if (!value)
            throw InputError{excerpt(field) + " is not a plain number",
                             "export it with \"Formatted data\" turned off"};
          columns[column]->points[time] = *value;
        }
      }
    } catch (const InputError& error) {
      throw error.at(csv.origin());
    }
    numbers.settle(",");
    return clock.settle();
  }

 private:
  /// Null for one that is of no use.
  MetricSeries* series_of(const MetricLabels& labels) {
    MetricSeries series{.metric = label_of(labels, {kMetricLabel}),
                        .task = label_of(labels, {"name"}),
                        .queue = label_of(labels, {"queue_name", "queue"}),
                        .file = source_.name()};
    const std::optional<Meaning> meaning =
        series.metric.empty() ? by_file_name_ : meaning_of(series.metric, false);
    if (series.metric.empty() &&
        (!meaning || heading_key(source_.path.filename().string()).starts_with("increase"))) {
      throw InputError{{source_.name()},
                       "nothing says which metric one of its series is, or whether it is a count or a rate",
                       "name the file after the metric, as in celery_task_sent.json, and use rate() or none"};
    }
    const std::optional<double> bound = bucket_bound(label_of(labels, {"le"}));
    if (meaning == Meaning::RuntimeBucket && !bound)
      throw InputError{
          {source_.name()}, "these runtimes have no buckets", "keep the label `le` in the query"};
    if (!meaning || is_celerys_own_queue(series.queue)) return nullptr;
    series.meaning = *meaning;
    series.bound = bound.value_or(0);
    std::string key = std::to_string(static_cast<int>(*meaning));
    for (const auto& [name, value] : labels) {
      key += fmt::format("\n{}={}", name, value);
      (is_among(name, kScrapeLabels) ? series.scraped : series.counted) += fmt::format(" {}={}", name, value);
    }
    return &all_.try_emplace(key, std::move(series)).first->second;
  }

  const Source& source_;
  std::optional<Meaning> by_file_name_;
  AllSeries& all_;
};

enum class MetricsFormat : std::uint8_t { None, Text, Json, Csv };

MetricsFormat format_of(const Source& source) {
  constexpr std::size_t kHead = 200;
  const std::string_view text = source.text;
  const auto has = [&](std::string_view key) {
    return text.substr(source.json_begins, kHead).find(key) != std::string_view::npos;
  };
  if (has("\"resultType\"") || (has("\"result\"") && has("\"metric\""))) return MetricsFormat::Json;
  AllSeries none;
  const MetricsReader reader{source, none};
  if (!CsvReader{text, "", [&](auto row) { return reader.is_grafana_header(row); }}.header().empty())
    return MetricsFormat::Csv;
  const bool is_text = any_line(text, [](std::string_view line) {
    line = trimmed(line);
    const std::optional<MetricLabels> labels = take_selector(line);
    return labels && line.starts_with(' ') && meaning_of(label_of(*labels, {kMetricLabel}), false);
  });
  return is_text ? MetricsFormat::Text : MetricsFormat::None;
}

}  // namespace

bool has_metrics(const Source& source) { return format_of(source) != MetricsFormat::None; }

void read_metrics(const Source& source, const ReadOptions& options, AllSeries& all) {
  const MetricsFormat format = format_of(source);
  try {
    if (format == MetricsFormat::Text) MetricsReader{source, all}.read_text();
    if (format == MetricsFormat::Json) MetricsReader{source, all}.read_json();
    if (format != MetricsFormat::Csv) return;
    AllSeries trial;
    const std::optional<DateOrder> order = MetricsReader{source, trial}.read_csv(options.date_order);
    MetricsReader{source, all}.read_csv(order.value_or(options.date_order));
  } catch (const nlohmann::json::exception&) {
    throw InputError{
        {source.name()}, "this is not the reply to a query of series", "save that of /api/v1/query_range"};
  } catch (const InputError& error) {
    throw error.file().empty() ? error.at({source.name()}) : error;
  }
}

}  // namespace acksim::validation
