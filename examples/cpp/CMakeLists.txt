cmake_minimum_required(VERSION 3.28)
project(nightly LANGUAGES CXX)

find_package(elek REQUIRED)
add_executable(nightly nightly.cc)
target_link_libraries(nightly PRIVATE elek::elek)
