#pragma once

#include <span>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "study/explain/explain.hpp"
#include "study/text/fields.hpp"

namespace acksim {

/// The steps as a table, then the three views and their disagreements. The headline is not part of it.
std::string render_steps(const Story& story);

/// For each step, the views that change with it, as that table has them: "broker: unacked · effects: 1".
std::vector<std::string> changes_in_views(const Story& story);

/// A title with a rule under it.
std::string render_heading(std::string_view title, char rule = '=');

/// Times are seconds.
nlohmann::ordered_json to_json(const Story& story);
nlohmann::ordered_json to_json(std::span<const Explanation> explanations);

/// What `acksim explain` prints. The CSV has one row for each step.
std::string render(std::span<const Explanation> explanations, text::Format format = text::Format::Table);

}  // namespace acksim
