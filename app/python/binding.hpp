#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "models/scenario/document.hpp"

// The compiled half of the package, acksim._core. app/python/acksim/_core.pyi has its types.
namespace acksim::python {

namespace py = pybind11;

using Interrupt = const std::atomic<bool>*;

/// Does the work without the GIL. If Ctrl-C raises an exception meanwhile, the work is
/// interrupted, and that exception is thrown once it has stopped.
void without_gil(const std::function<void(Interrupt)>& work);

/// The same, for work that gives something.
template <class Work>
auto computed(Work work) {
  std::optional<decltype(work(nullptr))> result;
  without_gil([&](Interrupt interrupt) { result.emplace(work(interrupt)); });
  return std::move(*result);
}

/// Bytes that are not UTF-8 become U+FFFD.
py::str python_text(std::string_view text);

/// A path with its values: {path, JSON}, or the one text that the command's option takes.
using Assignment = std::vector<std::string>;

/// `option` stands in the errors.
Parameter parameter_from(const Assignment& assignment, const std::string& option);
Axis axis_from(const Assignment& assignment, const std::string& option);

void bind_document(py::module_& module);
void bind_findings(py::module_& module);
void bind_measured(py::module_& module);
void bind_study(py::module_& module);

}  // namespace acksim::python
