# The extension wmlr._core: for a wheel under pip, or else in place for the tests.
if(NOT SKBUILD AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Install Python 3.11 or later with its headers (python3-dev in Debian). "
    "Outside pip, run scripts/python-env too.")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_cmake OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# pip puts nanobind in a new folder for each build. A copy gives it one path, as ccache needs.
cmake_path(GET nanobind_cmake PARENT_PATH nanobind_package)
file(COPY ${nanobind_package} DESTINATION ${PROJECT_BINARY_DIR})
set(nanobind_DIR ${PROJECT_BINARY_DIR}/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp command/*.cpp)
# The part of nanobind that depends on Python's version comes from the package nanobind-backend.
# So the extension keeps to the stable ABI, and one wheel serves Python 3.11 and all later ones.
nanobind_add_module(_core NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11
  ${binding_sources})
target_compile_definitions(_core PRIVATE WMLR_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE wmlr wmlr_cli wmlr_internal wmlr_older_glibc)
wmlr_unity_by_folder(_core)

if(SKBUILD)
  install(TARGETS _core DESTINATION wmlr COMPONENT python)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    find_program(PATCHELF patchelf REQUIRED)
    install(SCRIPT ../cmake/bundle.cmake CODE "wmlr_bundle($<TARGET_FILE:_core> wmlr ${PATCHELF})"
      COMPONENT python)
  endif()
  return()
endif()

# The build folder holds the package as links, so an edit to a Python file needs no build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/wmlr)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
# Python would prefer an extension that an earlier build made for its own version.
file(REMOVE ${package}/_core.${Python_SOABI}.so)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} wmlr/*)
list(FILTER entries EXCLUDE REGEX __pycache__)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/${entry} SYMBOLIC)
endforeach()

# Build this target after a change to the bindings. A test holds the committed stub to them.
add_custom_target(python_stub
  COMMAND ${Python_EXECUTABLE} -m nanobind.stubgen -q -i ${CMAKE_CURRENT_BINARY_DIR} -m wmlr._core
    -o ${CMAKE_CURRENT_SOURCE_DIR}/wmlr/_core.pyi
  DEPENDS _core)
