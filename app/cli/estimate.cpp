#include "study/estimate/estimate.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "study/estimate/render.hpp"

namespace acksim::cli {
namespace {

class EstimateCommand final : public Command {
 public:
  Usage usage() override {
    return {"estimate",
            "What does queueing theory say? Loads, limits and waits, beside the simulated ones",
            common_.around({{"--theory-only", "", "Simulate nothing", &theory_only_}}),
            {"acksim estimate fleet", "acksim estimate fleet --set workers.w.count=12 --theory-only"}};
  }

  Status execute(Console& console) override {
    const Document document = common_.load(console);
    const auto total = static_cast<double>(document.cell_count());
    const auto progress = [&](double done) { console.progress(done, total, "cells"); };
    console.print(render(estimate(document, {!theory_only_, common_.jobs(), console.interrupt(), progress}),
                         common_.format()));
    return Status::Done;
  }

 private:
  CommonOptions common_;
  bool theory_only_ = false;
};

}  // namespace

std::unique_ptr<Command> estimate_command() { return std::make_unique<EstimateCommand>(); }

}  // namespace acksim::cli
