cmake_minimum_required(VERSION 3.22)
project(wmlr VERSION 0.3.0 LANGUAGES CXX)

option(WMLR_TESTS "Build the tests" OFF)
option(WMLR_PYTHON "Build the Python package" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# These two check every index: the standard library's by this macro, and Eigen's for want of NDEBUG.
set(CMAKE_CXX_FLAGS_CHECKED "-O2 -D_GLIBCXX_ASSERTIONS")
set(CMAKE_CXX_FLAGS_SANITIZE "-D_GLIBCXX_ASSERTIONS")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow)
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  # Checking each pointer twice, and Eigen's own vector code, would double the time to compile.
  add_compile_options(-Og -fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-sanitize=null,object-size,pointer-overflow,vptr,alignment -DEIGEN_DONT_VECTORIZE)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

# What the library's own sources, its tests and its benchmarks compile against.
add_library(wmlr_internal INTERFACE)
target_include_directories(wmlr_internal INTERFACE include src)
target_link_libraries(wmlr_internal INTERFACE ${wmlr_header_libraries} ${wmlr_linked_libraries})

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(wmlr STATIC ${library_sources})
add_library(wmlr::wmlr ALIAS wmlr)
target_compile_features(wmlr PUBLIC cxx_std_20)
target_include_directories(wmlr PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wmlr PRIVATE $<BUILD_INTERFACE:wmlr_internal> ${wmlr_linked_libraries})
wmlr_unity_by_folder(wmlr)
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  # -Og halves the time to compile, but the kernels are where the tests spend theirs. Watching the
  # scope of each of their vectors would keep them all in memory.
  get_target_property(sources wmlr SOURCES)
  foreach(source ${sources})
    get_source_file_property(group ${source} UNITY_GROUP)
    if(NOT group)  # Only a kernel has none.
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize-address-use-after-scope)
    endif()
  endforeach()
endif()

# The command is a library, so that the Python package can carry it too.
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp cli/reproduce/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(wmlr_cli STATIC ${command_sources})
target_include_directories(wmlr_cli PUBLIC .)
target_compile_definitions(wmlr_cli PRIVATE WMLR_VERSION="${PROJECT_VERSION}")
target_link_libraries(wmlr_cli PRIVATE wmlr wmlr_internal CLI11::CLI11)
wmlr_unity_by_folder(wmlr_cli)

add_executable(wmlr_command cli/main.cpp)
set_target_properties(wmlr_command PROPERTIES OUTPUT_NAME wmlr)
target_link_libraries(wmlr_command PRIVATE wmlr_cli)

include(cmake/mpi.cmake)
include(cmake/install.cmake)

add_subdirectory(bench EXCLUDE_FROM_ALL)

if(WMLR_PYTHON)
  add_subdirectory(python)
endif()

if(WMLR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
