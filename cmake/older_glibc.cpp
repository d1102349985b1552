// glibc 2.35 has a new version of hypot, and a program that is linked against it will not start on
// an older one. The linker's --wrap sends each call here, to a function that every glibc has.
#include <cmath>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name.
extern "C" double __wrap_hypot(double x, double y) { return static_cast<double>(hypotl(x, y)); }
