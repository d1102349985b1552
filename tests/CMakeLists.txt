include(GoogleTest)

# Each folder that holds *_test.cpp files is one program, test_<folder>.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
if(NOT MPI_CXX_FOUND)
  list(REMOVE_ITEM folders mpi)
endif()
foreach(folder ${folders})
  file(GLOB sources ${folder}/*_test.cpp)
  add_executable(test_${folder} ${sources})
  target_include_directories(test_${folder} PRIVATE .)
  target_compile_options(test_${folder} PRIVATE $<$<CONFIG:Release,Checked>:-O0>)
  target_compile_definitions(test_${folder} PRIVATE WMLR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_${folder} PRIVATE
    wmlr wmlr_internal GTest::gmock GTest::gtest_main rapidcheck)
  wmlr_unity_by_folder(test_${folder})
  gtest_discover_tests(test_${folder} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${folder})
endforeach()

target_link_libraries(test_published PRIVATE wmlr_cli)
target_compile_definitions(test_report PRIVATE WMLR_PAGES_DIR="${PROJECT_BINARY_DIR}/report_pages")
add_dependencies(test_cli wmlr_command)
target_compile_definitions(test_cli PRIVATE WMLR_COMMAND="$<TARGET_FILE:wmlr_command>")
if(MPI_CXX_FOUND)
  add_dependencies(test_mpi wmlr_command)
  target_sources(test_mpi PRIVATE ${PROJECT_SOURCE_DIR}/cli/mpi/world.cpp)
  target_include_directories(test_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(test_mpi PRIVATE MPI::MPI_CXX)
  target_compile_definitions(test_mpi PRIVATE
    WMLR_COMMAND="$<TARGET_FILE:wmlr_command>" WMLR_MPIRUN="${MPIEXEC_EXECUTABLE}")
endif()

# Built here so that the linter sees them. scripts/test-install builds them as a user would.
foreach(example two_lines own_driver)
  add_executable(${example} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/${example}.cpp)
  target_link_libraries(${example} PRIVATE wmlr)
endforeach()
