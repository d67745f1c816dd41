#include "study/check/counterexample_file.hpp"

#include <fmt/format.h>

#include "models/scenario/writer.hpp"
#include "study/text/output.hpp"
#include "study/text/words.hpp"

namespace acksim {
namespace {

std::string comment(std::string_view sentences) {
  std::string out;
  for (const std::string& line : text::lines_of(sentences, text::kPageWidth - 2)) out += "# " + line + '\n';
  return out;
}

}  // namespace

std::string counterexample_file(const Violation& violation) {
  const Counterexample& example = violation.counterexample;
  const std::string_view difference =
      example.is_reduced
          ? "It differs from its source: the workload and fleet are cut down, the faults are those of the "
            "check, "
            "dead workers are restarted, and `until` is ignored."
          : "It has the fleet and the load of its source, since a few messages do not show the harm.";
  const std::int64_t replication = example.scenario.replications;
  return comment(fmt::format("A counterexample from `acksim check`: {}.", example.faults)) +
         comment(example.story.headline) + "#\n" +
         comment(fmt::format(
             "{} `acksim run` replays it, and `acksim explain --message {}{}` tells the story.", difference,
             example.story.message, replication > 1 ? fmt::format(" --replication {}", replication) : "")) +
         '\n' + to_toml(example.scenario);
}

std::vector<std::filesystem::path> save_counterexamples(std::span<const CheckReport> reports,
                                                        const std::filesystem::path& folder,
                                                        std::span<const std::filesystem::path> inputs) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    throw OutputError{fmt::format("cannot make the folder {}: {}", folder.string(), error.message())};
  std::vector<std::filesystem::path> paths;
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    const std::string prefix = reports.size() > 1 ? fmt::format("case-{}-", index + 1) : "";
    for (const Violation& violation : reports[index].violations) {
      paths.push_back(folder / (prefix + violation.counterexample.name + ".toml"));
      texts.push_back(counterexample_file(violation));
      refuse_to_overwrite(paths.back(), inputs);
    }
  }
  for (std::size_t index = 0; index < paths.size(); ++index) write_file(paths[index], texts[index], inputs);
  return paths;
}

}  // namespace acksim
