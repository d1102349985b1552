# Under -DCMAKE_UNITY_BUILD=ON, compiles each folder of a target as one file, with the folders in it.
# Heavy headers are then parsed, and their templates instantiated, only a few times in all.
# scripts/lint finds a folder's file by the name of its group.
function(wmlr_unity_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    # A Highway kernel includes itself once for each instruction set, so it stays alone.
    file(STRINGS ${source} includes_itself REGEX "HWY_TARGET_INCLUDE")
    if(NOT includes_itself AND NOT folder STREQUAL src/base/kernels)
      string(REGEX MATCH "^[^/]+(/[^/]+)?" folder ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
