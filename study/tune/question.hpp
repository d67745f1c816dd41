#pragma once

#include <optional>
#include <string>
#include <vector>

#include "study/run/metric_set.hpp"
#include "study/tune/tune.hpp"

namespace acksim::tune {

/// A setting is its number among the combinations of the axes; the last axis changes fastest.
using Setting = std::size_t;

/// Something to make small: a metric, or else a sum of products of varied keys.
struct Goal {
  struct Term {
    double weight = 1;
    std::vector<std::size_t> axes;
  };

  std::string name;
  double sign = 1;                    // -1 to make it large.
  std::optional<std::size_t> metric;  // Among the question's.
  std::vector<Term> terms;
};

struct Requirement {
  std::size_t metric = 0;  // Among the question's.
  Expectation line;
};

/// Without the quotes that a name with dots may have.
std::string plain_path(std::string_view path);

/// What is asked of one cell, with every name checked.
class Question {
 public:
  /// Throws InputError. The document must outlive the question.
  Question(const Document& document, std::size_t cell, const TuneTable& table);

  [[nodiscard]] std::size_t settings() const { return settings_; }
  [[nodiscard]] std::vector<Parameter> parameters(Setting setting) const;
  /// Throws InputError if the values do not go together.
  [[nodiscard]] Cell cell(Setting setting) const;
  /// Why the setting's values do not go together; empty if they do. A malformed value throws InputError.
  [[nodiscard]] std::string refusal(Setting setting) const;
  /// The scenario of a setting, or without one as it is written, which measures all that the question names.
  [[nodiscard]] Scenario scenario(std::optional<Setting> setting) const;

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] std::size_t position(Setting setting, std::size_t axis) const;

  /// The same setting, but with the value at `position` on this axis.
  [[nodiscard]] Setting moved(Setting setting, std::size_t axis, std::size_t to) const {
    return setting - position(setting, axis) * strides_[axis] + to * strides_[axis];
  }

  /// The axis that varies this key of a group of workers, if any.
  [[nodiscard]] std::optional<std::size_t> axis_of(const WorkerGroup& group, std::string_view key) const;

  /// Whether some key in this group's table is varied.
  [[nodiscard]] bool varies(const WorkerGroup& group) const;

  [[nodiscard]] Setting first_valid() const { return first_valid_; }

  /// Of a goal that needs no simulation, with its sign.
  [[nodiscard]] double cost(const Goal& goal, Setting setting) const;

  /// Whether the settings differ only in what the first goal counts.
  [[nodiscard]] bool are_alike(Setting one, Setting other) const;

  /// The stated goals. One more breaks their ties: the margin on the first requirement that is not a count.
  std::vector<Goal> goals;
  std::size_t leading_goals = 0;  // Those before the first that is a metric.
  std::vector<Requirement> requirements;
  std::vector<MetricName> metrics;
  std::int64_t faults;

 private:
  [[nodiscard]] MetricSet metrics_of(Setting setting, const std::string& name) const;
  void require(const Expectation& line, std::span<const Expectation> all);
  [[nodiscard]] TuneTable::Goal usual_goal() const;
  void work_out_cost(Goal& goal);
  [[nodiscard]] Goal key_goal(const std::string& name);
  [[nodiscard]] std::size_t watch(const std::string& name, const Bound* bound);
  void find_valid_settings();
  [[nodiscard]] bool is_starting_count(std::string_view path) const;
  void add_goals(std::vector<TuneTable::Goal> stated);

  const Document& document_;
  std::size_t cell_;
  std::vector<Axis> axes_;
  std::vector<std::size_t> strides_;
  std::vector<std::vector<double>> numbers_;  // By axis, for those that a goal names.
  std::size_t settings_ = 1;
  Setting first_valid_ = 0;
  Setting last_valid_ = 0;
};

}  // namespace acksim::tune
