#include <pybind11/pybind11.h>

#include "acksim_version.hpp"

PYBIND11_MODULE(_core, module) { module.attr("__version__") = acksim::kProgramVersion; }
