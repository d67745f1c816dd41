#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "models/scenario/document.hpp"

namespace acksim::web {

using Json = nlohmann::json;

inline constexpr std::string_view kFileName = "scenario.toml";

/// The files that were dropped on the page, in the program's own memory for as long as one question takes.
class DroppedFiles {
 public:
  explicit DroppedFiles(const Json& files);
  DroppedFiles(const DroppedFiles&) = delete;
  DroppedFiles(DroppedFiles&&) = delete;
  DroppedFiles& operator=(const DroppedFiles&) = delete;
  DroppedFiles& operator=(DroppedFiles&&) = delete;
  ~DroppedFiles();

  /// A page is not told the folders of its files, so each is put wherever the scenario looks for its name.
  void supply(const Document& document);

 private:
  void write(const std::filesystem::path& path);

  const Json& files_;
  std::vector<std::filesystem::path> written_;
};

/// The scenario in the editor, and the same with the page's changes worked in as overrides. Everything that
/// the page shows or saves comes from that one document.
class Setup {
 public:
  explicit Setup(const Json& question);

  [[nodiscard]] const Document& written() const { return written_; }
  [[nodiscard]] const Document& changed() const { return changed_; }

  /// What the text calls the case of a changed cell; empty if it has no cases.
  [[nodiscard]] std::string case_of(const Cell& cell) const;
  /// A name for a changed cell that no change alters.
  [[nodiscard]] std::string key_of(const Cell& cell) const;

  /// The kills that are left out because their worker is not there, as {case, worker}.
  [[nodiscard]] const Json& idle_kills() const { return idle_kills_; }

 private:
  [[nodiscard]] std::vector<Parameter> overrides_of(std::size_t case_index, const Json& changes,
                                                    const std::vector<Parameter>& shared);

  DroppedFiles files_;
  Document written_;
  Document changed_;
  std::vector<std::string> cases_;
  Json idle_kills_ = Json::array();
};

/// The index of a case's first cell.
std::size_t first_cell_of(const Document& document, std::size_t case_index);

}  // namespace acksim::web
