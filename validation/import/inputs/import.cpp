#include "validation/import/import.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "study/run/attempt_rows.hpp"
#include "validation/import/inputs/folder.hpp"
#include "validation/import/scenario/scenario_maker.hpp"
#include "validation/import/source.hpp"

namespace acksim::validation {
namespace {

/// What the records do not show stays empty, so that it is not judged when the table is read again.
void write_attempts(const Measurements& measurements, const TextSink& sink) {
  const auto views = [](const std::vector<std::string>& names) {
    return std::vector<std::string_view>{names.begin(), names.end()};
  };
  const auto has_cell = [](const MeasuredRun& run) { return !run.cell.empty(); };
  AttemptRows rows{sink,
                   {.cell = std::ranges::any_of(measurements.runs, has_cell),
                    .task_id = true,
                    .retries = measurements.coverage.retries,
                    .redelivered = measurements.coverage.redelivered}};
  rows.set_names(views(measurements.workers), views(measurements.tasks), views(measurements.queues));
  for (const MeasuredRun& run : measurements.runs) {
    rows.begin_run(run.cell, run.name);
    for (const Attempt& row : run.attempts) {
      const MessageRecord& record = run.messages[row.message - 1];
      rows.write(row, run.id_of(row.message), record.fate || row.fate == Fate::Succeeded);
    }
  }
  rows.flush();
}

bool has_answers(const ImportOptions& options) {
  const Answers& answers = options.answers;
  return answers.workers || answers.concurrency || answers.prefetch || answers.prefetch_multiplier ||
         !answers.ack.empty() || !answers.client.empty() || !answers.duration.empty() ||
         !options.overrides.empty() || options.rates;
}

/// An earlier import has most likely been edited since.
void refuse_if_present(const std::filesystem::path& path) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return;
  throw InputError{{path.string()}, "the file exists already", "choose another name, or add --overwrite"};
}

}  // namespace

void aim_at(const std::filesystem::path& output, ImportOptions& options) {
  if (!options.overwrite) refuse_if_present(output);
  if (options.target != ImportTarget::Natural) return;
  if (same_letters(output.extension().string(), ".toml")) options.target = ImportTarget::Scenario;
  if (same_letters(output.extension().string(), ".csv")) options.target = ImportTarget::Attempts;
}

Imported import_files(std::span<const std::filesystem::path> files, const ImportOptions& options,
                      const std::atomic<bool>* interrupt) {
  Imported imported;
  SystemFacts facts;
  std::vector<Source> traces;
  std::string settings_file;
  const InputFiles inputs = expand_folders(files, Wanted::Everything);
  for (const std::filesystem::path& file : inputs.files) {
    Source source = load_source(file);
    imported.inputs.push_back(source.path);
    if (may_hold_settings(source)) {
      // A folder's settings are left aside if only its trace is wanted.
      if (options.target == ImportTarget::Attempts && std::ranges::count(files, file) == 0) continue;
      if (!read_settings(source, options.answers.vhost, facts)) {
        throw InputError{
            {source.name()},
            "this JSON is none of the exports of Celery, Flower, RabbitMQ or SQS that acksim knows",
            "see `acksim import --help` for what can be read"};
      }
      settings_file = source.name();
    } else {
      traces.push_back(std::move(source));
    }
  }

  const bool describes_system = !settings_file.empty() || has_answers(options);
  if (options.target == ImportTarget::Attempts && describes_system) {
    throw InputError{{settings_file},
                     "settings have no place in an attempts table",
                     "leave them out, or make a scenario: --output FILE.toml"};
  }
  if (!traces.empty() || settings_file.empty()) {
    imported.measurements = read_sources(traces, options.read, interrupt);
    imported.notes = imported.measurements->notes;
    if (imported.measurements->runs.empty()) {
      throw InputError{
          {traces.front().name()},
          "it holds no task and no execution",
          traces.front().kind == SourceKind::WorkerLog ? "a worker logs its tasks only with --loglevel INFO"
          : traces.front().kind == SourceKind::Table   ? "give a table with rows under its header"
                                                     : "a worker sends the events of its tasks only with -E"};
    }
  }
  imported.notes.insert(imported.notes.begin(), inputs.notes.begin(), inputs.notes.end());
  const bool is_dashboard = imported.measurements && imported.measurements->is_dashboard();
  if (is_dashboard && options.target == ImportTarget::Attempts)
    throw InputError{
        {traces.front().name()}, "metrics show no single execution", "make a scenario: --output FILE.toml"};
  if (options.target == ImportTarget::Scenario || describes_system || is_dashboard) {
    const std::optional<Measurements> trace = std::exchange(imported.measurements, std::nullopt);
    make_scenario(std::move(facts), trace ? &*trace : nullptr, options, imported);
  }
  return imported;
}

void write(const Imported& imported, const TextSink& sink) {
  if (imported.scenario) sink(*imported.scenario);
  if (imported.measurements) write_attempts(*imported.measurements, sink);
}

void save(const Imported& imported, const std::filesystem::path& output, bool overwrite) {
  for (const SampleFile& sample : imported.samples) {
    const std::filesystem::path path = output.parent_path() / sample.name;
    if (is_same_file(path, output))
      throw InputError{{path.string()}, "--output and --samples both name it", "give each its own name"};
    refuse_to_overwrite(path, imported.inputs);
    if (!overwrite) refuse_if_present(path);
  }
  if (!overwrite) refuse_if_present(output);
  std::deque<OutputFile> files;
  for (const SampleFile& sample : imported.samples)
    files.emplace_back(output.parent_path() / sample.name, imported.inputs).write(sample.text);
  OutputFile& main = files.emplace_back(output, imported.inputs);
  write(imported, [&](std::string_view text) { main.write(text); });
  for (OutputFile& file : files) file.commit();
}

}  // namespace acksim::validation
