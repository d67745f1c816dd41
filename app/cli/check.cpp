#include "study/check/check.hpp"

#include <algorithm>

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "app/cli/report_option.hpp"
#include "study/check/counterexample_file.hpp"
#include "study/check/render.hpp"
#include "study/report/check_page.hpp"

namespace acksim::cli {
namespace {

class CheckCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "check",
        "What could happen? Tries every crash point; also finds hazards in the topology",
        common_.around(
            {
                {"--faults", "N", "The most faults in one run (default 2)", &faults_, 0,
                 CheckOptions::kMostFaults},
                {"--messages", "N", "The most messages of each task (default 3)", &messages_, 1,
                 CheckOptions::kMostMessagesOfTask},
                {"--only", "KIND", "Try only this kind of fault, such as term_then_kill; may be repeated",
                 &kinds_},
                {"--property", "NAME", "Check only no_loss, no_duplicate or ends; may be repeated",
                 &properties_},
                {"--task", "NAME", "Count only what happens to this task; may be repeated", &options_.tasks},
                {"--allow-failures", "", "Accept that tasks fail in the ways that their failures state",
                 &options_.allow_failures},
                {"--allow-unavoidable", "", "Accept a loss that no setting prevents on this broker",
                 &options_.allow_unavoidable},
                {"--strict", "", "Also fail if the publisher or a killed broker can lose a task",
                 &options_.strict},
                {"--case", "NAME", "Only this case or cell, by its name or its number", &options_.case_name},
                {"--save", "DIR", "Save each counterexample there, as a scenario that run replays", &folder_},
                {"--no-remedies", "", "Do not search for settings that remove the violations", &no_remedies_},
                report_.option(),
            },
            {"dot"}),
        {"acksim check profile-a", "acksim check profile-d --faults 1 --save counterexamples",
         "acksim check profile-d --property no_loss --task job", "acksim check flaky-task --format dot"}};
  }

  Status execute(Console& console) override {
    const Document document = common_.load(console);
    if (common_.format_name() == "dot") return draw(document, console);
    report_.open(document.input_files());
    options_.faults = faults_.value_or(options_.faults);
    options_.messages = messages_.value_or(options_.messages);
    for (const std::string& kind : kinds_) options_.kinds.push_back(fault_kind_named(kind));
    for (const std::string& name : properties_) options_.properties.push_back(property_named(name));
    options_.remedies = !no_remedies_;
    options_.jobs = common_.jobs();
    options_.interrupt = console.interrupt();
    options_.progress = [&](double done, double total) { console.progress(done, total, "runs"); };

    const std::vector<CheckReport> reports = check_safety(document, options_);
    console.print(render(reports, common_.format()));
    if (folder_) {
      for (const auto& path : save_counterexamples(reports, *folder_, document.input_files()))
        console.note("saved " + path.string());
    }
    report_.write(console, [&] {
      return report::check_page(document.cell(0).scenario.title, reports, console.interrupt());
    });
    return std::ranges::all_of(reports, &CheckReport::passed) ? Status::Done : Status::Finding;
  }

 private:
  Status draw(const Document& document, Console& console) const {
    if (folder_ || report_.wanted())
      throw InputError{"--format dot draws the topology and tries no fault, so there is nothing to save",
                       "leave out one of the two"};
    console.print(draw_topology(document, options_.case_name));
    return Status::Done;
  }

  CommonOptions common_;
  CheckOptions options_;
  ReportOption report_;
  std::optional<std::int64_t> faults_;
  std::optional<std::int64_t> messages_;
  std::vector<std::string> kinds_;
  std::vector<std::string> properties_;
  std::optional<std::string> folder_;
  bool no_remedies_ = false;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace acksim::cli
