# Finds the libraries as the core does, and tells R where they are. ../configure runs this.
cmake_minimum_required(VERSION 3.22)
project(wmlr_r LANGUAGES CXX)

include(${CORE}/cmake/dependencies.cmake)

set(include_flags "-I'${CORE}/include' -I'${CORE}/src'")
set(link_flags "'${LIBRARY}'")
foreach(library ${wmlr_header_libraries} ${wmlr_linked_libraries})
  if(NOT TARGET ${library})
    string(APPEND link_flags " '${library}'")
    continue()
  endif()
  set(folders $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
  string(APPEND include_flags "$<$<BOOL:${folders}>: -idirafter '$<JOIN:${folders},' -idirafter '>'>")
  if(library IN_LIST wmlr_linked_libraries)
    string(APPEND link_flags " '$<TARGET_LINKER_FILE:${library}>'")
  endif()
endforeach()

file(GENERATE OUTPUT ${PROJECT_SOURCE_DIR}/../src/Makevars
  CONTENT "CXX_STD = CXX20\nPKG_CPPFLAGS = ${include_flags}\nPKG_LIBS = ${link_flags}\n")
