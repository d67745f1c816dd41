#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "app/cli/command.hpp"
#include "study/report/page.hpp"
#include "study/text/output.hpp"

namespace acksim::cli {

/// `--report FILE.html`, for every command that has it.
class ReportOption {
 public:
  Option option() { return {"--report", "FILE.html", "Also write a page with timelines and charts", &path_}; }

  [[nodiscard]] bool wanted() const { return path_.has_value(); }
  [[nodiscard]] std::string path() const { return path_.value_or(""); }

  /// Before the long work, so that a bad path or a build without the page fails at once.
  void open(std::span<const std::filesystem::path> inputs) {
    if (!path_) return;
    report::require_html();
    Console::refuse_to_print_into(*path_);
    file_.emplace(*path_, inputs);
  }

  /// Writes what `make_page` returns, if a report is wanted. After Ctrl-C an older file stays as it was.
  template <class MakePage>
  void write(Console& console, MakePage make_page) {
    if (!file_) return;
    if (!console.interrupted()) {
      report::Page page = make_page();
      page.options = console.options();
      file_->write(report::to_html(page));
    }
    if (console.interrupted()) return console.note(path() + " was not written");
    file_->commit();
  }

 private:
  std::optional<std::string> path_;
  std::optional<OutputFile> file_;
};

}  // namespace acksim::cli
