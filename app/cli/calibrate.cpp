#include "validation/calibrate/calibrate.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/common_options.hpp"
#include "app/cli/measurement_options.hpp"
#include "study/text/output.hpp"
#include "validation/compare/validate.hpp"

namespace acksim::cli {
namespace {

class CalibrateCommand final : public Command {
 public:
  Usage usage() override {
    return {"calibrate",
            "Which durations and overheads fit my system?",
            common_.around(measured_.around(
                {.name = "MEASURED",
                 .help = "An attempts table or any CSV, Celery's events, worker logs, or Flower's tasks",
                 .required = true},
                {{"-o,--output", "FILE.toml",
                  "Save the calibrated scenario and print the report, instead of printing the scenario",
                  &output_},
                 {"--case", "NAME", "The case or cell that was run, by its name or its number",
                  &options_.cell}})),
            {"acksim calibrate scenario.toml attempts.csv -o calibrated.toml",
             "acksim calibrate scenario.toml worker.log > calibrated.toml"}};
  }

  Status execute(Console& console) override {
    const Document scenario = common_.load(console);
    const validation::Measurements measurements =
        read_measurements(measured_.files(), measured_.read_options(), console.interrupt());
    std::optional<OutputFile> file;
    if (output_) {
      Console::refuse_to_print_into(*output_);
      file.emplace(*output_, input_files(scenario, measurements));
    }

    const validation::Calibration calibration =
        calibrate(scenario, measurements, options_, console.interrupt());
    if (file) {
      file->write(to_toml(calibration, std::filesystem::path{*output_}.parent_path()));
      file->commit();
    }
    const bool prints_report = file || !common_.format_name().empty();
    console.print(prints_report ? render(calibration, common_.format()) : to_toml(calibration));
    return Status::Done;
  }

 private:
  CommonOptions common_;
  MeasurementOptions measured_;
  validation::CalibrateOptions options_;
  std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Command> calibrate_command() { return std::make_unique<CalibrateCommand>(); }

}  // namespace acksim::cli
