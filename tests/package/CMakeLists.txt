# A project outside kernfit, which scripts/check-packages builds against the installed library.
cmake_minimum_required(VERSION 3.24)
project(outside LANGUAGES CXX)

find_package(kernfit 0.1 REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE kernfit::kernfit)
