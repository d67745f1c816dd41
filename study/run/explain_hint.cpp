#include "study/run/explain_hint.hpp"

#include <algorithm>
#include <utility>

#include "study/run/parameters.hpp"
#include "study/text/words.hpp"

namespace acksim {

ExplainHint::ExplainHint(const Document& document, std::string command)
    : command_(std::move(command)), cases_(document.case_names()), swept_(swept_paths(document)) {}

std::string ExplainHint::for_run(std::size_t case_index, std::span<const Parameter> parameters,
                                 std::int64_t replication) const {
  if (command_.empty()) return {};
  std::string command = command_;
  if (!cases_.empty()) command += " --case " + text::shell_word(cases_[case_index]);
  for (const auto& [path, value] : parameters) {
    if (std::ranges::count(swept_, path) > 0)
      command += " --set " + text::shell_word(path + '=' + to_text(value));
  }
  if (replication > 0) command += " --replication " + std::to_string(replication);
  return command + " --message";
}

}  // namespace acksim
