#include "validation/compare/validate.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "app/cli/measurement_options.hpp"
#include "app/cli/report_option.hpp"
#include "validation/compare/folder.hpp"
#include "validation/report/validate_page.hpp"

namespace acksim::cli {
namespace {

class ValidateCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options = common_.around(
        measured_.around(
            {.name = "MEASURED",
             .help = "An attempts table or any CSV, Celery's events, worker logs, or Flower's tasks"},
            {{"--case", "NAME", "The case or cell that was run, by its name or its number", &options_.cell},
             report_.option()}),
        {"markdown"});
    for (Option& option : options) {
      if (option.name == "SCENARIO") option.help += "; or, by itself, a folder of recordings";
      if (option.name == "--replications")
        option.help = "Compare with at most so many simulations: quicker, but less sure";
    }
    return {"validate",
            "Did the real run match the prediction? Given one folder, every recording below it",
            std::move(options),
            {"acksim validate scenario.toml attempts.csv", "acksim validate scenario.toml events.jsonl",
             "acksim validate recordings"}};
  }

  Status execute(Console& console) override {
    options_.replications = common_.replications().value_or(0);
    options_.jobs = common_.jobs();
    const std::vector<validation::Validation> validations =
        measured_.files().empty() ? of_folder(console) : of_files(console);
    console.print(render(validations, common_.format()));
    report_.write(console, [&] { return validate_page(validations, console.interrupt()); });
    return overall(validations) == validation::Verdict::Agrees ? Status::Done : Status::Finding;
  }

 private:
  [[nodiscard]] std::vector<validation::Validation> of_folder(const Console& console) {
    if (report_.wanted()) report_.open(validation::recorded_files(common_.scenario()));
    std::vector<Parameter> overrides;
    for (const std::string& assignment : common_.overrides())
      overrides.push_back(parse_parameter(assignment));
    if (const std::optional<std::int64_t> seed = common_.seed()) overrides.push_back({"seed", *seed});
    return validate_folder(common_.scenario(), overrides, measured_.read_options(), options_,
                           console.interrupt());
  }

  [[nodiscard]] std::vector<validation::Validation> of_files(Console& console) {
    const Document scenario = common_.load(console);
    const validation::Measurements measurements =
        read_measurements(measured_.files(), measured_.read_options(), console.interrupt());
    report_.open(input_files(scenario, measurements));
    return validate(scenario, measurements, options_, console.interrupt());
  }

  CommonOptions common_;
  ReportOption report_;
  MeasurementOptions measured_;
  validation::ValidateOptions options_;
};

}  // namespace

std::unique_ptr<Command> validate_command() { return std::make_unique<ValidateCommand>(); }

}  // namespace acksim::cli
