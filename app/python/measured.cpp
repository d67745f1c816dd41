#include "app/python/findings.hpp"
#include "validation/calibrate/calibrate.hpp"
#include "validation/compare/folder.hpp"
#include "validation/import/import.hpp"
#include "validation/lab/plan.hpp"
#include "validation/report/validate_page.hpp"

namespace acksim::python {
namespace {

using validation::ReadOptions;
using Validations = std::shared_ptr<const std::vector<validation::Validation>>;
using Count = std::optional<std::int64_t>;

ReadOptions read_options(std::vector<std::string> columns, std::vector<std::string> outcomes,
                         std::string time_unit, std::optional<bool> day_first) {
  ReadOptions options{std::move(columns), std::move(outcomes), std::move(time_unit)};
  if (day_first)
    options.date_order = *day_first ? validation::DateOrder::DayFirst : validation::DateOrder::MonthFirst;
  return options;
}

/// Also notes the files that no output may replace.
validation::Measurements read_noting(const Document& document, const Paths& files, const ReadOptions& read,
                                     Paths& inputs, Interrupt interrupt) {
  validation::Measurements measurements = read_measurements(files, read, interrupt);
  inputs = input_files(document, measurements);
  return measurements;
}

std::vector<Parameter> parameters_from(const std::vector<Assignment>& assignments) {
  std::vector<Parameter> parameters;
  for (const Assignment& assignment : assignments) parameters.push_back(parameter_from(assignment, "set"));
  return parameters;
}

/// `stated` adds to a page the settings that it was made with.
Findings verdict_of(const Validations& validations, Paths inputs, const auto& stated) {
  Findings findings =
      findings_of(validations, std::move(inputs), overall(*validations) == validation::Verdict::Agrees);
  findings.page = [=](Interrupt interrupt) { return stated(validate_page(*validations, interrupt)); };
  return findings;
}

Findings validate_files(const Document& document, const Paths& files, const ReadOptions& read,
                        const std::string& only, std::int64_t replications, std::size_t jobs) {
  Paths inputs;
  const Validations validations = shared_outcome([&](Interrupt interrupt) {
    return validate(document, read_noting(document, files, read, inputs, interrupt),
                    {.cell = only, .replications = replications, .jobs = jobs}, interrupt);
  });
  return verdict_of(validations, inputs, [=](report::Page page) {
    return with_options(std::move(page), document, only.empty() ? std::nullopt : std::optional{only});
  });
}

Findings validate_recordings(const std::filesystem::path& folder, const std::vector<Assignment>& overrides,
                             const ReadOptions& read, const std::string& only, std::int64_t replications,
                             std::size_t jobs) {
  const Validations validations = shared_outcome([&](Interrupt interrupt) {
    return validation::validate_folder(folder, parameters_from(overrides), read,
                                       {.cell = only, .replications = replications, .jobs = jobs}, interrupt);
  });
  const std::vector<Parameter> changes = parameters_from(overrides);
  return verdict_of(validations, validation::recorded_files(folder), [=](report::Page page) {
    std::ranges::transform(changes, std::back_inserter(page.options), report::option_for);
    return page;
  });
}

/// With the text of the calibrated scenario.
std::pair<Findings, std::string> find_calibration(const Document& document, const Paths& files,
                                                  const ReadOptions& read, const std::string& only) {
  Paths inputs;
  const auto calibration = shared_outcome([&](Interrupt interrupt) {
    return calibrate(document, read_noting(document, files, read, inputs, interrupt), {only}, interrupt);
  });
  Findings findings = findings_of(calibration, inputs);
  findings.notes = calibration->notes;
  return {findings, to_toml(*calibration)};
}

/// The text of the scenario or table, and the notes.
py::tuple import_text(const Paths& files, validation::ImportOptions options,
                      const std::optional<std::filesystem::path>& output) {
  std::string text;
  const auto notes = computed([&](Interrupt interrupt) {
    if (output) aim_at(*output, options);
    const validation::Imported imported = import_files(files, options, interrupt);
    if (output && !*interrupt) save(imported, *output, options.overwrite);
    write(imported, [&](std::string_view part) { text += part; });
    return imported.notes;
  });
  return py::make_tuple(python_text(text), notes);
}

}  // namespace

void bind_measured(py::module_& module) {
  py::class_<ReadOptions>(module, "ReadOptions").def(py::init(&read_options));
  module.def("validate", &validate_files);
  module.def("validate_folder", &validate_recordings);
  module.def("calibrate", &find_calibration);
  module.def("import_attempts", [](const Paths& files, const ReadOptions& read) {
    return import_text(files, {.target = validation::ImportTarget::Attempts, .read = read}, std::nullopt);
  });
  module.def(
      "import_scenario",
      [](const Paths& files, const ReadOptions& read, Count workers, Count concurrency, Count prefetch,
         Count prefetch_multiplier, const std::string& ack, const std::string& vhost,
         const std::string& duration, const std::string& client, const std::vector<Assignment>& overrides,
         bool rates, const std::optional<std::filesystem::path>& output, const std::string& samples,
         bool overwrite) {
        return import_text(
            files,
            {.target = validation::ImportTarget::Scenario,
             .read = read,
             .answers = {workers, concurrency, prefetch, prefetch_multiplier, ack, vhost, duration, client},
             .overrides = parameters_from(overrides),
             .rates = rates,
             .sample_stem = samples,
             .overwrite = overwrite},
            output);
      });
  module.def("plan", [](const Document& document, const std::string& only, std::int64_t runs) {
    return computed([&](Interrupt interrupt) { return lab::plan(document, {only, runs}, interrupt); });
  });
}

}  // namespace acksim::python
