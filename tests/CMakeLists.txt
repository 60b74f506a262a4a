find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${unit_sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE elek_core GTest::gmock GTest::gtest_main)
target_precompile_headers(unit_tests PRIVATE
  <algorithm> <chrono> <filesystem> <random> <fmt/format.h> <gmock/gmock.h> <gtest/gtest.h>)

add_executable(fuzz fuzz/targets.cc)
target_link_libraries(fuzz PRIVATE elek_core)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

add_library(fault_injector MODULE fault_injector.cc)
set_target_properties(fault_injector PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
