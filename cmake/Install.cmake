# What an installed folder has beyond the build folder's layout: shared libraries, licences and the manual.
# The scripts in install/ do the work, when it is installed.

# The static libraries from outside the project that the targets in a folder, or beneath it, link.
function(clrig_find_archives result folder)
  set(archives "")
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(own TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(passed_on TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(APPEND archives ${own} ${passed_on})
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    clrig_find_archives(beneath ${child})
    list(APPEND archives ${beneath})
  endforeach()
  list(FILTER archives INCLUDE REGEX "^/.*\\.a$")
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

set_target_properties(clrig PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/clrig")
# DT_RPATH, unlike DT_RUNPATH, serves the libraries' own dependencies too.
target_link_options(clrig PRIVATE LINKER:--disable-new-dtags)

block()
  clrig_find_archives(built_in ${PROJECT_SOURCE_DIR})
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND built_in ${runtime} ${OpenCL_LINK_LIBRARIES})
  # Their headers hold code. So do Boost's, whose licence asks for no notice with a program.
  foreach(package benchmark CLI11 fmt nlohmann_json simdjson tomlplusplus)
    list(APPEND built_in ${${package}_DIR})
  endforeach()
  get_property(magick GLOBAL PROPERTY CLRIG_STATIC_MAGICK_PREFIX)

  install(CODE "
    set(clrig_source [[${PROJECT_SOURCE_DIR}]])
    set(clrig_programs [[$<TARGET_FILE:clrig>;$<TARGET_FILE:clrig-micro>]])
    set(clrig_built_in [[${built_in}]])
    set(clrig_magick [[${magick}]])")
  foreach(script Libraries Licences Manual)
    install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/install/${script}.cmake)
  endforeach()
endblock()
