cmake_minimum_required(VERSION 3.25)
project(clrig VERSION 0.1.0 DESCRIPTION "A test rig for OpenCL stacks" LANGUAGES CXX)

option(CLRIG_WERROR "Treat warnings as errors" OFF)
option(CLRIG_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CLRIG_UNITY "Compile the files of a folder in batches" ON)
option(BUILD_TESTING "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

find_package(Threads REQUIRED)
# Any folder of sources may have a half for each system, in a subfolder of this name.
if(WIN32)
  set(CLRIG_HALF win32)
  include(Windows)
else()
  set(CLRIG_HALF posix)
  find_package(Boost 1.74 CONFIG REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(fmt 9 REQUIRED)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(PkgConfig REQUIRED)
  find_package(simdjson REQUIRED)
  find_package(tomlplusplus 3.3 REQUIRED)
  pkg_check_modules(Dw REQUIRED IMPORTED_TARGET libdw libelf)
  # Not FindOpenCL, which prefers the CUDA toolkit's loader. That one has no layers.
  pkg_check_modules(OpenCL REQUIRED IMPORTED_TARGET OpenCL)
endif()

add_library(clrig_options INTERFACE)
target_include_directories(clrig_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(clrig_options INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
  $<$<BOOL:${CLRIG_WERROR}>:-Werror>)
if(CLRIG_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(clrig_options INTERFACE ${sanitizers})
  target_link_options(clrig_options INTERFACE ${sanitizers})
endif()

# Parsing the standard library once for a target takes about a third off its build.
function(clrig_precompile)
  cmake_parse_arguments(PARSE_ARGV 0 headers "" REUSE_FROM "")
  foreach(target IN LISTS headers_UNPARSED_ARGUMENTS)
    if(headers_REUSE_FROM)
      target_precompile_headers(${target} REUSE_FROM ${headers_REUSE_FROM})
    else()
      target_precompile_headers(${target} PRIVATE
        <algorithm> <chrono> <filesystem> <functional> <map> <optional> <set> <string> <variant> <vector>)
    endif()
    # GCC forgets, in a precompiled header, that std::string's own code is not to be warned about.
    target_compile_options(${target} PRIVATE
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overflow;-Wno-stringop-overread>")
  endforeach()
endfunction()

include(Layout)
include(Unity)
add_subdirectory(harness)
add_subdirectory(benchmarks)
clrig_place_file(share/doc/clrig/LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
if(WIN32)
  include(WindowsPackage)
  return()
endif()
add_subdirectory(benchmarks/peers)

file(GLOB_RECURSE report_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/reports
  reports/*.py reports/*.html reports/*.css)
foreach(file IN LISTS report_files)
  clrig_place_file(share/clrig/python/${file} ${PROJECT_SOURCE_DIR}/reports/${file})
endforeach()
include(Package)
include(Install)
include(Archives)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

clrig_unite(clrig-layer clrig-worker clrig-worker-gl clrig_magick_resize clrig_micro clrig_resize clrig_worker_core
  unit-tests)
