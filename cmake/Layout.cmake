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

function(clrig_place_link path target)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${path} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()
