#include "validation/import/import.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/measurement_options.hpp"

namespace acksim::cli {
namespace {

class ImportCommand final : public Command {
 public:
  Usage usage() override {
    validation::Answers& answers = options_.answers;
    return {
        "import",
        "Turns settings and logs that you already have into a scenario or an attempts table",
        measured_.around(
            {.name = "FILE",
             .help =
                 "A folder of exports, as acksim-lab capture makes; Celery's events or event dump, worker "
                 "logs, Flower's tasks or any CSV; metrics from Prometheus or Grafana; RabbitMQ's "
                 "definitions, consumers and connections; an SQS queue's attributes; a Procfile; the output "
                 "of celery inspect conf, stats, active_queues or registered",
             .required = true},
            {{"-o,--output", "FILE",
              "Save a scenario (.toml) or an attempts table (.csv) instead of printing", &output_},
             {"--samples", "NAME", "Put long lists in NAME-1.csv and so on, beside the saved scenario",
              &options_.sample_stem},
             {"--overwrite", "", "Replace those files if they exist already", &options_.overwrite},
             {.name = "--to",
              .value = "KIND",
              .help = "attempts or scenario (default: a scenario if there are settings)",
              .target = &target_,
              .choices = {"attempts", "scenario"}},
             {"--rates", "",
              "Give the trace's rates and distributions instead of replaying it, so that the load can be "
              "changed",
              &options_.rates},
             {"--workers", "N", "How many workers there are, all alike", &answers.workers, 1},
             {"--concurrency", "N", "The processes or threads of each worker", &answers.concurrency, 1},
             {"--prefetch-multiplier", "N", "The prefetch multiplier of Celery workers",
              &answers.prefetch_multiplier, 0},
             {"--client", "NAME", "The library of plain consumers, such as spring-amqp", &answers.client},
             {"--prefetch", "N", "The prefetch count of plain consumers", &answers.prefetch, 0},
             {.name = "--ack",
              .value = "WHEN",
              .help = "When the workers ack: late, early or auto",
              .target = &answers.ack,
              .choices = {"late", "early", "auto"}},
             {"--duration", "TIME", "Give each listed task that no trace shows one message of this length",
              &answers.duration},
             {"--vhost", "NAME", "Which virtual host to take from RabbitMQ's exports", &answers.vhost},
             {"--set", "PATH=VALUE", "Set a key of the scenario; may be repeated", &overrides_}}),
        {"acksim import live/ -o service.toml", "acksim import events.jsonl -o attempts.csv",
         "acksim import events.jsonl conf.txt definitions.json --concurrency 4 -o shop.toml",
         "acksim import jobs.csv --column message=Job --column started=Begin --column finished=Done"}};
  }

  Status execute(Console& console) override {
    const std::vector<std::filesystem::path> files = measured_.files();
    options_.read = measured_.read_options();
    for (const std::string& assignment : overrides_)
      options_.overrides.push_back(parse_parameter(assignment));
    if (!target_.empty())
      options_.target =
          target_ == "scenario" ? validation::ImportTarget::Scenario : validation::ImportTarget::Attempts;
    if (output_) {
      refuse_to_overwrite(*output_, files);
      aim_at(*output_, options_);
    } else if (!options_.sample_stem.empty()) {
      throw InputError{"--samples writes files beside a saved scenario", "add --output FILE.toml"};
    }

    const validation::Imported imported = import_files(files, options_, console.interrupt());
    if (output_) {
      save(imported, *output_, options_.overwrite);
    } else {
      write(imported, [&](std::string_view text) { console.print(text); });
    }
    for (const std::string& note : imported.notes) console.note(note);
    return Status::Done;
  }

 private:
  MeasurementOptions measured_;
  validation::ImportOptions options_;
  std::vector<std::string> overrides_;
  std::optional<std::string> output_;
  std::string target_;
};

}  // namespace

std::unique_ptr<Command> import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace acksim::cli
