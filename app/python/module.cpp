#include "acksim_version.hpp"
#include "app/python/binding.hpp"
#include "study/text/output.hpp"

namespace acksim::python {
namespace {

template <class... Arguments>
void raise(const char* type, Arguments&&... arguments) {
  const py::object error =
      py::module_::import("acksim.errors").attr(type)(std::forward<Arguments>(arguments)...);
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
void translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", python_text(error.what()), python_text(error.file()), error.line(),
          python_text(error.cause()), python_text(error.fix()));
  } catch (const OutputError& error) {
    raise("OutputError", python_text(error.what()));
  }
}

}  // namespace

}  // namespace acksim::python

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = acksim::kProgramVersion;
  pybind11::register_local_exception_translator(acksim::python::translate);
  acksim::python::bind_document(module);
  acksim::python::bind_study(module);
  acksim::python::bind_findings(module);
  acksim::python::bind_measured(module);
}
