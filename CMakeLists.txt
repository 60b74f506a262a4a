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

project(elek VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS ON) # __int128 in the standard library's traits
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # for libelek and the Python module
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
add_link_options(LINKER:--as-needed)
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
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libhwy libutf8proc libxxhash libzstd sqlite3 zlib-ng)
foreach(name adbc_driver_manager bz2 crypto curl duckdb expat iconv lzma pq rdkafka re2 snappy ssh2 zip)
  find_library(${name}_library ${name} REQUIRED)
endforeach()

find_library(mariadb_library mariadb PATH_SUFFIXES mariadb REQUIRED)

# The pages' templates and the pipeline's schema are compiled in.
foreach(template style.css head.html morning.html drill.html)
  cmake_path(GET template STEM name)
  file(READ src/commands/report/${template} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/commands/report/${template})
endforeach()
configure_file(src/commands/report/templates.h.in generated/templates.h @ONLY)
file(READ docs/elek.schema.json pipeline_schema)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS docs/elek.schema.json)
configure_file(src/cli/pipeline_schema.h.in generated/pipeline_schema.h @ONLY)

# Most of a file's time goes into library templates, which files compiled as one unit need only once.
# A unit is a folder, or an even share of a large one, so that a change to one file is soon built.
function(compile_in_units target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/(simd|version|page|utf8).cc$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(GLOB siblings ${folder}/*.cc)
    list(LENGTH siblings count)
    list(FIND siblings ${source} index)
    math(EXPR share "${index} * ((${count} + 7) / 8) / ${count}")
    file(RELATIVE_PATH group ${CMAKE_SOURCE_DIR} ${folder}/${share})
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)

# Moves a folder's files out of the library, into a target of their own.
function(take_folder target folder)
  set(sources ${library_sources})
  list(FILTER sources INCLUDE REGEX "/src/${folder}/")
  list(REMOVE_ITEM library_sources ${sources})
  target_sources(${target} PRIVATE ${sources})
  target_link_libraries(${target} PRIVATE elek_library elek_headers ${ARGN})
  target_precompile_headers(${target} REUSE_FROM elek_library)
  compile_in_units(${target})
  return(PROPAGATE library_sources)
endfunction()

# See src/base/io/module.h.
macro(add_module name folder)
  add_library(elek_${name} MODULE)
  take_folder(elek_${name} ${folder} ${ARGN})
  set_target_properties(elek_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} DEFINE_SYMBOL ""
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/elek)
  list(APPEND modules elek_${name})
endmacro()

add_library(elek_headers INTERFACE)
target_include_directories(elek_headers INTERFACE src ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(elek_headers INTERFACE
  FastFloat::fast_float fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson PkgConfig::libraries)
add_library(elek_library SHARED)

add_module(arrow read/arrow Parquet::parquet_shared Arrow::arrow_shared)
add_module(duckdb store/duckdb ${adbc_driver_manager_library} ${duckdb_library} Arrow::arrow_shared)
add_module(http base/net/curl ${curl_library})
add_module(kafka feeds/kafka/rdkafka ${rdkafka_library} ${re2_library})
add_module(lake publish/exports/lake Parquet::parquet_shared Arrow::arrow_shared ${re2_library})
target_sources(elek_lake PRIVATE src/read/arrow/rows.cc)
add_module(mysql feeds/database/mysql ${mariadb_library})
add_module(postgres store/postgres ${pq_library})
add_module(postgres_source feeds/database/postgres ${pq_library})
add_module(s3 feeds/files/folders/s3 Arrow::arrow_shared)
add_module(sftp feeds/files/folders/remote/libssh2 ${ssh2_library})

# The connector loads its ways of logging in from beside the modules.
cmake_path(GET mariadb_library PARENT_PATH mariadb_folder)
foreach(plugin caching_sha2_password client_ed25519 sha256_password)
  list(APPEND login_plugins ${mariadb_folder}/plugin/${plugin}.so)
endforeach()
file(COPY ${login_plugins} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/elek)
list(APPEND CMAKE_BUILD_RPATH ${mariadb_folder})

add_executable(elek)
take_folder(elek cli CLI11::CLI11)
add_dependencies(elek ${modules})
set_target_properties(elek PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(elek PRIVATE -fPIC) # as the precompiled header has it

target_sources(elek_library PRIVATE ${library_sources})
target_link_libraries(elek_library PRIVATE elek_headers yaml-cpp::yaml-cpp prometheus-cpp::core
  prometheus-cpp::pull Threads::Threads ${CMAKE_DL_LIBS} ${bz2_library} ${crypto_library} ${expat_library}
  ${iconv_library} ${lzma_library}
  ${re2_library} ${snappy_library} ${zip_library})
target_compile_features(elek_library INTERFACE cxx_std_23)
# Calls within the library are then bound when it is linked, and not at each start.
target_link_options(elek_library PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(elek_library PROPERTIES OUTPUT_NAME elek EXPORT_NAME elek DEFINE_SYMBOL "")
target_precompile_headers(elek_library PRIVATE
  <algorithm> <chrono> <deque> <expected> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges>
  <set> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
set_source_files_properties(src/read/csv/simd.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(src/base/version.cc PROPERTIES
  COMPILE_DEFINITIONS ELEK_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
compile_in_units(elek_library)

if(SKBUILD)
  add_subdirectory(python)
else()
  include(tools/install.cmake)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
