#include <future>

#include "acksim_version.hpp"
#include "app/python/binding.hpp"
#include "study/text/output.hpp"

namespace acksim::python {
namespace {

constexpr auto kBetweenSignalChecks = 20ms;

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

// Python runs its signal handlers only when its main thread asks, so the work gets a thread of its own.
void without_gil(const std::function<void(Interrupt)>& work) {
  std::atomic<bool> interrupt{false};
  std::future<void> done = std::async(std::launch::async, std::cref(work), &interrupt);
  const auto ends_soon = [&] {
    const py::gil_scoped_release released;
    return done.wait_for(kBetweenSignalChecks) == std::future_status::ready;
  };
  while (!ends_soon()) {
    if (PyErr_CheckSignals() == 0) continue;
    interrupt = true;
    while (!ends_soon()) continue;
    throw py::error_already_set();
  }
  done.get();
}

}  // namespace acksim::python

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = acksim::kProgramVersion;
  pybind11::register_local_exception_translator(acksim::python::translate);
  acksim::python::bind_document(module);
  acksim::python::bind_study(module);
  acksim::python::bind_findings(module);
  acksim::python::bind_measured(module);
}
