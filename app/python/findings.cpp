#include "app/python/findings.hpp"

#include <algorithm>

#include "study/check/check.hpp"
#include "study/check/counterexample_file.hpp"
#include "study/check/render.hpp"
#include "study/estimate/render.hpp"
#include "study/explain/render.hpp"
#include "study/report/check_page.hpp"
#include "study/report/tune_page.hpp"
#include "study/tune/render.hpp"
#include "validation/report/real_story.hpp"

namespace acksim::python {
namespace {

using CaseName = std::optional<std::string>;
using Texts = std::vector<std::string>;

Findings find_explanations(const Document& document, const std::vector<std::int64_t>& messages,
                           std::optional<std::int64_t> replication, const CaseName& only) {
  const auto explanations = shared_outcome([&](Interrupt interrupt) {
    return explain_messages(document, {messages, replication, only, interrupt});
  });
  return findings_of(explanations, document.input_files());
}

Findings find_real_stories(const std::filesystem::path& file, const std::vector<std::int64_t>& messages,
                           const Texts& ids, std::optional<std::int64_t> run, const CaseName& only) {
  Paths inputs;
  const auto stories = shared_outcome([&](Interrupt interrupt) {
    const validation::Measurements trace = validation::read_measurements({&file, 1}, {}, interrupt);
    inputs = trace.files;
    return tell_stories(trace, {messages, ids, run, only});
  });
  return findings_of(stories, inputs);
}

Findings find_violations(const Document& document, std::int64_t faults, std::int64_t messages, bool remedies,
                         const Texts& kinds, const Texts& properties, const Texts& tasks, bool allow_failures,
                         bool allow_unavoidable, bool strict, const CaseName& only, std::size_t jobs,
                         const std::optional<std::filesystem::path>& folder) {
  CheckOptions options{.faults = faults,
                       .messages = messages,
                       .remedies = remedies,
                       .case_name = only,
                       .jobs = jobs,
                       .tasks = tasks,
                       .allow_failures = allow_failures,
                       .allow_unavoidable = allow_unavoidable,
                       .strict = strict};
  std::ranges::transform(kinds, std::back_inserter(options.kinds), fault_kind_named);
  std::ranges::transform(properties, std::back_inserter(options.properties), property_named);
  const auto reports = shared_outcome([&](Interrupt interrupt) {
    options.interrupt = interrupt;
    return check_safety(document, options);
  });
  Findings findings =
      findings_of(reports, document.input_files(), std::ranges::all_of(*reports, &CheckReport::passed));
  findings.page = [=](Interrupt interrupt) {
    return with_options(report::check_page(document.cell(0).scenario.title, *reports, interrupt), document,
                        only);
  };
  if (folder) {
    for (const auto& path : save_counterexamples(*reports, *folder, findings.inputs)) {
      findings.notes.push_back("saved " + path.string());
    }
  }
  return findings;
}

Findings find_theory(const Document& document, bool simulate, std::size_t jobs) {
  const auto cells =
      shared_outcome([&](Interrupt interrupt) { return estimate(document, {simulate, jobs, interrupt}); });
  return findings_of(cells, document.input_files());
}

Findings find_settings(const Document& document, const std::vector<Assignment>& vary, const Texts& require,
                       const Texts& minimize, const Texts& maximize, std::optional<std::int64_t> faults,
                       const CaseName& only, bool exhaustive, std::size_t jobs) {
  TuneOptions options{.faults = faults, .only = only, .exhaustive = exhaustive, .jobs = jobs};
  for (const Assignment& axis : vary) options.vary.push_back(axis_from(axis, "vary"));
  for (const std::string& bound : require) options.require.push_back(parse_requirement(bound, "require"));
  for (const std::string& goal : minimize) options.goals.push_back({goal, false, {"minimize"}});
  for (const std::string& goal : maximize) options.goals.push_back({goal, true, {"maximize"}});
  const auto tunings = shared_outcome([&](Interrupt interrupt) {
    options.interrupt = interrupt;
    return tune_settings(document, options);
  });
  Findings findings = findings_of(tunings, document.input_files(), all_feasible(*tunings));
  findings.page = [=](Interrupt interrupt) {
    return with_options(report::tune_page(document, *tunings, interrupt), document, only);
  };
  return findings;
}

py::str html_of(const Findings& findings, bool bare) {
  report::require_html();
  return python_text(computed([&](Interrupt interrupt) {
    report::Page page = findings.page(interrupt);
    page.bare = bare;
    return report::to_html(page);
  }));
}

}  // namespace

void bind_findings(py::module_& module) {
  py::class_<Findings>(module, "Findings")
      .def("render",
           [](const Findings& self, text::Format format) { return python_text(self.render(format)); })
      .def("html", &html_of)
      .def("inputs", [](const Findings& self) { return self.inputs; })
      .def("notes", [](const Findings& self) { return self.notes; })
      .def_readonly("ok", &Findings::ok);

  module.def("explain", &find_explanations);
  module.def("explain_trace", &find_real_stories);
  module.def("names_measurements", &validation::names_measurements);
  module.def("check", &find_violations);
  module.def("estimate", &find_theory);
  module.def("tune", &find_settings);
  module.def("topology", &draw_topology);
  module.attr("MOST_FAULTS") = CheckOptions::kMostFaults;
  module.attr("MOST_MESSAGES") = CheckOptions::kMostMessagesOfTask;
  module.attr("MOST_TUNED_FAULTS") = TuneOptions::kMostFaults;
}

}  // namespace acksim::python
