# The build folder and an installed folder have one layout, and clrig finds its parts relative to itself.

function(clrig_place folder)
  set_target_properties(${ARGN} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${ARGN} RUNTIME DESTINATION ${folder} LIBRARY DESTINATION ${folder})
endfunction()

# For programs whose stacks are never evidence. It keeps the installed folder small enough to copy about.
function(clrig_slim)
  foreach(target IN LISTS ARGN)
    target_link_options(${target} PRIVATE $<$<CONFIG:Release>:LINKER:--gc-sections,--strip-all>)
  endforeach()
endfunction()

function(clrig_place_file path source)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${path} COPYONLY)
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()

# Installs the shared libraries of a program in bin/, apart from the C and C++ runtimes, so that the
# installed folder runs on a host where nothing can be installed.
function(clrig_bundle_libraries target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/clrig")
  # DT_RPATH, unlike DT_RUNPATH, serves the libraries' own dependencies too.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(CODE "set(program \"$<TARGET_FILE:${target}>\")")
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" RESOLVED_DEPENDENCIES_VAR libraries
      PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME soname)
      file(REAL_PATH "${library}" real)
      file(INSTALL DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/clrig" TYPE FILE RENAME "${soname}" FILES "${real}")
    endforeach()
  ]])
endfunction()
