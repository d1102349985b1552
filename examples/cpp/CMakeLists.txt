# cmake -S examples/cpp -B /tmp/two_lines -DCMAKE_PREFIX_PATH=WHERE_WMLR_IS_INSTALLED
cmake_minimum_required(VERSION 3.22)
project(two_lines LANGUAGES CXX)

find_package(wmlr 0.1 REQUIRED)

add_executable(two_lines two_lines.cpp)
target_link_libraries(two_lines PRIVATE wmlr::wmlr)

add_executable(own_driver own_driver.cpp)
target_link_libraries(own_driver PRIVATE wmlr::wmlr)
