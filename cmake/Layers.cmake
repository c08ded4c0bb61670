# A layer is a folder of harness/ and a static library, clrig_FOLDER, of all the .cpp files under it but *_main.cpp.
# Of its subfolders posix/ and win32/, only the one for this system is built.
#
#   clrig_layer(FOLDER [SHARED_WITH_WORKERS | OPTIMIZED] [USES FOLDER... | USES ALL_ABOVE])
#
# OPTIMIZED is for a layer whose time grows with the number of trials.
function(clrig_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "SHARED_WITH_WORKERS;OPTIMIZED" "" USES)
  get_property(above GLOBAL PROPERTY CLRIG_LAYERS)
  set_property(GLOBAL APPEND PROPERTY CLRIG_LAYERS ${folder})
  if(layer_USES STREQUAL ALL_ABOVE)
    set(layer_USES ${above})
  elseif(above)
    list(APPEND layer_USES util)
  endif()
  list(TRANSFORM layer_USES PREPEND clrig_)

  set(target clrig_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  foreach(left_out IN LISTS CLRIG_LINUX_ONLY)
    list(FILTER sources EXCLUDE REGEX "^${left_out}")
  endforeach()
  set(halves ${sources})
  list(FILTER halves INCLUDE REGEX "/${CLRIG_HALF}/")
  list(FILTER sources EXCLUDE REGEX "/(posix|win32)/")
  list(APPEND sources ${halves})
  if(NOT sources)
    add_library(${target} INTERFACE)
    return()
  endif()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC clrig_options ${layer_USES})
  clrig_unite(${target})

  if(layer_SHARED_WITH_WORKERS)
    # The OpenCL layer must need no shared library but libc. So each program takes only the functions that it calls, and
    # brings its own fmt if those need it.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target} PRIVATE -ffunction-sections)
    target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
    return()
  endif()

  target_link_libraries(${target} PUBLIC fmt::fmt)
  target_compile_definitions(${target} PUBLIC CLRIG_VERSION="${PROJECT_VERSION}")
  # -Og compiles in a third less time than -Os.
  set(level -Og)
  if(layer_OPTIMIZED)
    set(level -Os)
  endif()
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  # A precompiled header serves only one level.
  set(headers clrig_headers${level})
  if(NOT TARGET ${headers})
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(${headers} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${headers} PRIVATE clrig_options)
    target_compile_options(${headers} PRIVATE $<$<CONFIG:Release>:${level}>)
    clrig_precompile(${headers})
  endif()
  clrig_precompile(${target} REUSE_FROM ${headers})
endfunction()

# Nothing refers to the file of a scenario or a subcommand, which registers itself, so those layers are linked whole.
function(clrig_link_harness target)
  target_link_libraries(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,clrig_scenarios,clrig_cli")
endfunction()
