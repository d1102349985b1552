# Finds every library, then names all that are missing at once.
set(missing_packages "")

macro(wmlr_find_package name debian_package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

wmlr_find_package(Boost libboost-dev)
wmlr_find_package(CLI11 libcli11-dev)
wmlr_find_package(Eigen3 libeigen3-dev)
wmlr_find_package(FastFloat libfast-float-dev)
wmlr_find_package(fmt libfmt-dev)
wmlr_find_package(hwy libhwy-dev)
wmlr_find_package(nlohmann_json nlohmann-json3-dev)
wmlr_find_package(TBB libtbb-dev)
find_library(IOSTREAMS_LIBRARY boost_iostreams)
if(NOT IOSTREAMS_LIBRARY)
  list(APPEND missing_packages libboost-iostreams-dev)
endif()
find_library(XXHASH_LIBRARY xxhash)
if(NOT XXHASH_LIBRARY)
  list(APPEND missing_packages libxxhash-dev)
endif()
if(WMLR_TESTS)
  wmlr_find_package(GTest libgmock-dev)
  wmlr_find_package(rapidcheck librapidcheck-dev)
endif()

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "Install these libraries, given by their names in Debian: ${names}")
endif()

set(wmlr_header_libraries
  Boost::headers Eigen3::Eigen FastFloat::fast_float nlohmann_json::nlohmann_json)

# A program that uses the installed library links these too: see wmlrConfig.cmake.
set(wmlr_linked_libraries fmt::fmt hwy::hwy TBB::tbb ${IOSTREAMS_LIBRARY} ${XXHASH_LIBRARY})

# iconv is part of glibc. But where GNU's libiconv is installed, as in conda, its header comes first.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  list(APPEND wmlr_linked_libraries ${ICONV_LIBRARY})
endif()
