cmake_minimum_required(VERSION 3.28)

# pip starts CMake itself, so the compiler and libraries are fetched from here.
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_SOURCE_DIR}/tools/env build OUTPUT_VARIABLE prefix
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_PREFIX_PATH ${prefix} ${CMAKE_PREFIX_PATH})
  set(CMAKE_BUILD_RPATH ${prefix}/lib)
  set(CMAKE_CXX_COMPILER ${prefix}/bin/g++)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/tools/with build ccache)
  set(CMAKE_CXX_FLAGS "" CACHE STRING "")
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
endif()

project(elek VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS ON) # __int128 in the standard library's traits
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # for libelek and the Python module
add_compile_options(-fno-semantic-interposition -Wall -Wextra -Werror -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)

find_package(Threads REQUIRED)
find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libhwy libutf8proc libxxhash sqlite3)
find_library(expat_library expat REQUIRED)
find_library(zip_library zip REQUIRED)
find_library(iconv_library iconv REQUIRED)
find_library(re2_library re2 REQUIRED)
find_library(postgres_library pq REQUIRED)
find_library(adbc_library adbc_driver_manager REQUIRED)
find_library(curl_library curl REQUIRED)
find_library(kafka_library rdkafka REQUIRED)
find_library(crypto_library crypto REQUIRED)

# The pages' templates and the pipeline's schema are compiled in.
foreach(template style.css head.html morning.html drill.html)
  cmake_path(GET template STEM name)
  file(READ src/report/${template} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/report/${template})
endforeach()
configure_file(src/report/templates.h.in generated/templates.h @ONLY)
file(READ docs/elek.schema.json pipeline_schema)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS docs/elek.schema.json)
configure_file(src/cli/pipeline_schema.h.in generated/pipeline_schema.h @ONLY)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(elek_core STATIC ${library_sources})
target_include_directories(elek_core PUBLIC src ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(elek_core PUBLIC
  Arrow::arrow_shared Parquet::parquet_shared FastFloat::fast_float fmt::fmt
  nlohmann_json::nlohmann_json simdjson::simdjson yaml-cpp::yaml-cpp PkgConfig::libraries Threads::Threads
  ${expat_library} ${zip_library} ${iconv_library} ${re2_library} ${curl_library} ${crypto_library}
  ${postgres_library} ${adbc_library} ${kafka_library} prometheus-cpp::core prometheus-cpp::pull)
target_precompile_headers(elek_core PRIVATE
  <algorithm> <chrono> <expected> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges>
  <set> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
set_source_files_properties(src/format/simd.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(src/base/version.cc PROPERTIES
  COMPILE_DEFINITIONS ELEK_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
add_executable(elek ${cli_sources})
target_link_libraries(elek PRIVATE elek_core CLI11::CLI11)
target_precompile_headers(elek REUSE_FROM elek_core)
set_target_properties(elek PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(elek PRIVATE -fPIC) # as the precompiled header has it

# Most of a file's time goes into library templates, which a folder compiled as one needs only once.
# clang-tidy still compiles each file alone.
foreach(source IN LISTS library_sources cli_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  if(NOT source MATCHES "/(simd|version|page|utf8).cc$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
set_target_properties(elek_core elek PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(SKBUILD)
  add_subdirectory(python)
else()
  include(tools/install.cmake)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
