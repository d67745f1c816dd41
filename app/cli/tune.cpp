#include "study/tune/tune.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "app/cli/report_option.hpp"
#include "study/report/tune_page.hpp"
#include "study/tune/render.hpp"

namespace acksim::cli {
namespace {

class TuneCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "tune",
        "Which settings should I use? Finds the best that meet your requirements",
        common_.around(
            {
                {"--vary", "PATH=VALUES", "A key to vary: a list (1,2,4) or a range (1..64); may be repeated",
                 &vary_},
                {"--require", "BOUND",
                 "A bound on a metric, such as 'latency_p95<2s' or lost=0; * stands for any text; may be "
                 "repeated",
                 &require_},
                {"--minimize", "GOAL",
                 "A metric, a varied key, or a sum or product of keys (default: the cost, or the workers); "
                 "later "
                 "goals break ties",
                 &minimize_},
                {"--maximize", "GOAL", "Likewise; it ranks after any --minimize", &maximize_},
                {"--faults", "N", "The most faults that check combines to confirm lost=0 (default 1)",
                 &options_.faults, 0, TuneOptions::kMostFaults},
                {"--case", "NAME", "Only this case or cell, by its name or its number", &options_.only},
                {"--exhaustive", "", "Run every setting in full, and assume nothing", &options_.exhaustive},
                report_.option(),
            },
            {"markdown"}),
        {"acksim tune fleet",
         "acksim tune fleet --require 'latency_p99<3s' --vary workers.w.concurrency=1,2,4",
         "acksim tune prefetch-matrix --set workers.w.count=3 --vary workers.w.prefetch=1..30 --minimize "
         "elapsed"}};
  }

  Status execute(Console& console) override {
    const Document document = common_.load(console);
    for (const std::string& axis : vary_) options_.vary.push_back(parse_axis(axis, "--vary"));
    for (const std::string& bound : require_) options_.require.push_back(parse_requirement(bound));
    for (const std::string& goal : minimize_) options_.goals.push_back({goal, false, {"--minimize"}});
    for (const std::string& goal : maximize_) options_.goals.push_back({goal, true, {"--maximize"}});
    options_.jobs = common_.jobs();
    options_.interrupt = console.interrupt();
    options_.progress = [&](double done, double total) { console.progress(done, total, "settings"); };

    report_.open(document.input_files());
    const std::vector<Tuning> tunings = tune_settings(document, options_);
    console.print(render(tunings, common_.format()));
    report_.write(console, [&] { return report::tune_page(document, tunings, console.interrupt()); });
    return all_feasible(tunings) ? Status::Done : Status::Finding;
  }

 private:
  CommonOptions common_;
  ReportOption report_;
  TuneOptions options_;
  std::vector<std::string> vary_;
  std::vector<std::string> require_;
  std::vector<std::string> minimize_;
  std::vector<std::string> maximize_;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace acksim::cli
