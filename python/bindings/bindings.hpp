// The parts of wmlr._core. It is private: python/wmlr gives it a face.
// To add a part, put its file in this folder, declare it here and call it in command/module.cpp.
// Then build the target python_stub.
#pragma once

#include <nanobind/nanobind.h>

namespace wmlr::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

void bind_messages(nb::module_& module);
void bind_options(nb::module_& module);
void bind_sources(nb::module_& module);
void bind_model(nb::module_& module);
void bind_fit(nb::module_& module);
void bind_privacy(nb::module_& module);
void bind_predict(nb::module_& module);
void bind_check(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_questions(nb::module_& module);
void bind_report(nb::module_& module);
void bind_transport(nb::module_& module);

}  // namespace wmlr::python
