#include "validation/compare/runs/recording.hpp"

#include <fstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/formats/path.hpp"

namespace acksim::validation {

Document as_recorded(Document scenario) {
  const std::filesystem::path file{scenario.name()};
  std::ifstream note{file.parent_path() / "lab.json"};
  if (file.filename() != "scenario.toml" || !note) return scenario;
  const nlohmann::json about = nlohmann::json::parse(note, nullptr, false);
  if (!about.is_object() || about.contains("format")) return scenario;

  const Value stated = scenario.tree();
  if (value_at(stated, Path{"timing", "start_spread"}) == nullptr) scenario.put("timing.start_spread", "0s");
  const Value* deploys = stated.find("deploys");
  if (deploys == nullptr || !deploys->is(Value::Kind::List)) return scenario;
  for (std::size_t index = 0; index < deploys->items().size(); ++index) {
    if (deploys->items()[index].find("batch") == nullptr)
      scenario.put(fmt::format("deploys.{}.batch", index), 1);
  }
  return scenario;
}

}  // namespace acksim::validation
