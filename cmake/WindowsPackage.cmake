# The zip for Windows, which has the build folder's layout.

# It makes UTF-8 the code page of each program, for the C library's and the drivers' paths.
file(CONFIGURE OUTPUT manifest.rc CONTENT "1 24 \"${CMAKE_CURRENT_LIST_DIR}/clrig.manifest\"\n")
foreach(program clrig clrig-inspect clrig-service clrig-supervisor clrig-worker)
  target_sources(${program} PRIVATE ${PROJECT_BINARY_DIR}/manifest.rc)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/clrig FILES_MATCHING PATTERN *.md
  PATTERN sample EXCLUDE PATTERN schema EXCLUDE)

foreach(runtime libstdc++.a libwinpthread.a)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${runtime}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND CLRIG_BUILT_IN ${path})
endforeach()
install(CODE "set(clrig_built_in [[${CLRIG_BUILT_IN}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/install/Licences.cmake)

set(CPACK_GENERATOR ZIP)
set(CPACK_PACKAGE_FILE_NAME clrig-${PROJECT_VERSION}-windows-x64)
include(CPack)

clrig_unite(clrig-layer clrig-worker clrig_worker_core)
