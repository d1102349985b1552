# `cmake --install` gives the command, the library, its headers and find_package(wmlr).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wmlr)
write_basic_package_version_file(wmlrConfigVersion.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS wmlr_command)
install(TARGETS wmlr EXPORT wmlrTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/wmlr TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT wmlrTargets NAMESPACE wmlr:: DESTINATION ${package_folder})
install(FILES cmake/wmlrConfig.cmake ${PROJECT_BINARY_DIR}/wmlrConfigVersion.cmake
  DESTINATION ${package_folder})

# What is built here and run elsewhere links this.
add_library(wmlr_older_glibc INTERFACE)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_sources(wmlr_older_glibc INTERFACE ${PROJECT_SOURCE_DIR}/cmake/older_glibc.cpp)
  target_link_options(wmlr_older_glibc INTERFACE LINKER:--wrap=hypot)
endif()

# The component `standalone` is one folder that runs anywhere: the command without MPI, and its
# libraries. It needs patchelf on the PATH.
add_executable(wmlr_standalone EXCLUDE_FROM_ALL cli/main.cpp)
set_target_properties(wmlr_standalone PROPERTIES OUTPUT_NAME wmlr RUNTIME_OUTPUT_DIRECTORY standalone)
target_link_libraries(wmlr_standalone PRIVATE wmlr_cli wmlr_older_glibc)
target_link_options(wmlr_standalone PRIVATE -s)
set(standalone COMPONENT standalone EXCLUDE_FROM_ALL)
install(TARGETS wmlr_standalone DESTINATION . ${standalone})
install(FILES CHANGELOG.md CITATION.cff LICENSE NOTICE README.md DESTINATION . ${standalone})
install(DIRECTORY docs DESTINATION . ${standalone})
install(DIRECTORY examples/cpp examples/data DESTINATION examples ${standalone})
install(SCRIPT cmake/bundle.cmake CODE "wmlr_bundle($<TARGET_FILE:wmlr_standalone> . patchelf)"
  ${standalone})
