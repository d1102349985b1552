# Each source is one program, bench_<name>. bench/run calls them.
add_custom_target(benchmarks)
foreach(name check data gram privacy rivals rounds search solvers)
  add_executable(bench_${name} ${name}.cpp)
  set_target_properties(bench_${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(bench_${name} PRIVATE ../tests)
  target_link_libraries(bench_${name} PRIVATE wmlr wmlr_internal ${CMAKE_DL_LIBS})
  add_dependencies(benchmarks bench_${name})
endforeach()
