#include <algorithm>

#include "app/python/binding.hpp"
#include "models/topology/drawing.hpp"
#include "study/check/render.hpp"
#include "study/explain/cases.hpp"
#include "study/explain/render.hpp"
#include "validation/lab/plan.hpp"

namespace acksim::python {
namespace {

using Paths = std::vector<std::filesystem::path>;
using CaseName = std::optional<std::string>;

/// What a command found, for Python to render when it is asked to.
struct Findings {
  std::function<std::string(text::Format)> render;
  Paths inputs;
  bool ok = true;
  std::vector<std::string> notes;
};

/// `render` is found beside the type of the data.
template <class Data>
Findings findings_of(std::shared_ptr<const Data> data, const Document& document, bool ok = true) {
  return {[data = std::move(data)](text::Format format) { return render(*data, format); },
          document.input_files(), ok};
}

/// Calls a command whose options have an `interrupt`.
template <class Options, class Command>
auto outcome_of(Options options, Command command) {
  auto data = computed([&](Interrupt interrupt) {
    options.interrupt = interrupt;
    return command(options);
  });
  return std::make_shared<const decltype(data)>(std::move(data));
}

Findings find_explanations(const Document& document, const std::vector<std::int64_t>& messages,
                           std::optional<std::int64_t> replication, const CaseName& only) {
  const auto command = [&](const ExplainOptions& options) { return explain(document, options); };
  return findings_of(outcome_of(ExplainOptions{messages, replication, only}, command), document);
}

Findings find_violations(const Document& document, std::int64_t faults, std::int64_t messages, bool remedies,
                         const CaseName& only, std::size_t jobs,
                         const std::optional<std::filesystem::path>& folder) {
  const auto command = [&](const CheckOptions& options) { return check(document, options); };
  const auto reports = outcome_of(CheckOptions{faults, messages, remedies, only, jobs}, command);
  Findings findings = findings_of(reports, document, std::ranges::all_of(*reports, &CheckReport::passed));
  if (folder) {
    for (const auto& path : save_counterexamples(*reports, *folder, findings.inputs)) {
      findings.notes.push_back("saved " + path.string());
    }
  }
  return findings;
}

std::string draw_topology(const Document& document, const CaseName& only) {
  std::string dot;
  for (const Cell& cell : chosen_cases(document, only)) {
    dot += topology::draw_dot(cell.scenario, document.cell_count() > 1 ? cell.name : "");
  }
  return dot;
}

}  // namespace

void bind_findings(py::module_& module) {
  py::class_<Findings>(module, "Findings")
      .def("render",
           [](const Findings& self, text::Format format) { return python_text(self.render(format)); })
      .def("inputs", [](const Findings& self) { return self.inputs; })
      .def("notes", [](const Findings& self) { return self.notes; })
      .def_readonly("ok", &Findings::ok);

  module.def("explain", &find_explanations);
  module.def("check", &find_violations);
  module.attr("MOST_FAULTS") = CheckOptions::kMostFaults;
  module.attr("MOST_MESSAGES") = CheckOptions::kMostMessagesOfTask;
  module.def("topology", &draw_topology);
  module.def("plan", [](const Document& document, const std::string& only, std::int64_t runs) {
    return computed([&](Interrupt interrupt) { return lab::plan(document, {only, runs}, interrupt); });
  });
}

}  // namespace acksim::python
