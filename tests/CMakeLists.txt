find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${unit_sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE elek_library elek_headers ${re2_library} ${rdkafka_library} ${pq_library} ${zip_library}
  GTest::gmock GTest::gtest_main)
add_dependencies(unit_tests ${modules})
compile_in_units(unit_tests)
target_precompile_headers(unit_tests PRIVATE
  <algorithm> <chrono> <filesystem> <random> <fmt/format.h> <gmock/gmock.h> <gtest/gtest.h>)

add_executable(fuzz fuzz/targets.cc)
target_link_libraries(fuzz PRIVATE elek_library elek_headers)
add_dependencies(fuzz ${modules})
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

add_library(fault_injector MODULE fault_injector.cc)
set_target_properties(fault_injector PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
