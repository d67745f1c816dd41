#include "models/scenario/document.hpp"

#include <nlohmann/json.hpp>
#include <pybind11/chrono.h>

#include "app/python/binding.hpp"
#include "app/python/columns.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/path.hpp"
#include "models/scenario/examples.hpp"
#include "models/scenario/schema.hpp"
#include "study/run/in_order.hpp"
#include "study/text/fields.hpp"
#include "study/text/output.hpp"

namespace acksim::python {

namespace {

Value parse_json_value(const std::string& json, const std::string& origin) {
  const auto parsed = nlohmann::ordered_json::parse(json, nullptr, false);
  if (parsed.is_discarded()) {
    throw InputError({origin}, "a number is not finite, or a text is not valid Unicode",
                     "leave the setting out to get its default");
  }
  return value_from_json(parsed, origin);
}

}  // namespace

py::str python_text(std::string_view text) {
  PyObject* const decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<py::ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

Parameter parameter_from(const Assignment& assignment, const std::string& option) {
  const std::string& path = assignment.at(0);
  if (assignment.size() == 1) return parse_parameter(path, option);
  return {path, parse_json_value(assignment[1], option + ' ' + path)};
}

Axis axis_from(const Assignment& assignment, const std::string& option) {
  if (assignment.size() == 1) return parse_axis(assignment[0], option);
  const auto [path, values] = parameter_from(assignment, option);
  if (!values.is(Value::Kind::List) || values.items().empty()) {
    throw InputError(values.origin(), "this is no list of values",
                     R"(give a list, a range, or text such as "1..64")");
  }
  return {path, values.items()};
}

void bind_document(py::module_& module) {
  using Text = const std::string&;
  py::class_<Document>(module, "Document")
      .def_static("load", [](const std::filesystem::path& path) { return Document::load(path.string()); })
      .def_static("parse", &Document::parse)
      .def_static("from_json",
                  [](Text json, Text name, const std::filesystem::path& folder) {
                    return Document(parse_json_value(json, name), name, folder);
                  })
      .def("copy", [](const Document& self) { return self; })
      .def("set",
           [](Document& self, const Assignment& assignment) { self.set(parameter_from(assignment, "set")); })
      .def("sweep",
           [](Document& self, const Assignment& assignment) { self.sweep(axis_from(assignment, "sweep")); })
      .def("keep_expectations", &Document::keep_expectations)
      .def("put",
           [](Document& self, const Assignment& assignment) {
             const auto [path, value] = parameter_from(assignment, "argument");
             self.put(path, value);
           })
      .def("name", [](const Document& self) { return python_text(self.name()); })
      .def("source", &Document::source)
      .def("folder", &Document::folder)
      .def("input_files", &Document::input_files)
      .def("cell_count", &Document::cell_count)
      .def("to_json", [](const Document& self) { return as_json(self.tree()).dump(); })
      .def("to_toml", &Document::to_toml);

  module.attr("MOST_VALUES") = limits::kAxisValues;
  module.attr("MOST_JOBS") = kMostJobs;
  module.def("available_cores", &available_cores);
  module.def("spell_time", [](Time time) { return spell_time(time); });
  module.def("number_in", &number_in);
  module.def("toml_key", &toml_key);
  module.def("csv_row", [](const std::vector<std::string>& fields) { return text::csv_row(fields); });
  module.def("schema", [] { return scenario_schema(); });
  module.def("examples", [] {
    std::vector<std::pair<std::string_view, std::string>> titles;
    for (const Example& example : examples()) titles.emplace_back(example.name, title_of(example));
    return titles;
  });
  module.def("write_file",
             [](const std::filesystem::path& path, std::string_view text,
                const std::vector<std::filesystem::path>& inputs) { write_file(path, text, inputs); });
}

}  // namespace acksim::python
