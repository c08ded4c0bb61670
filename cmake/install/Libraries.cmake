# Installs the shared libraries of clrig_programs, so that the folder runs on a host where nothing can be
# installed, and leaves their paths in clrig_bundled. The C and C++ runtimes and the OpenCL loader are the host's.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${clrig_programs} RESOLVED_DEPENDENCIES_VAR clrig_bundled
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|OpenCL)\\.so")
foreach(library IN LISTS clrig_bundled)
  cmake_path(GET library FILENAME soname)
  file(REAL_PATH "${library}" real)
  file(INSTALL DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/clrig" TYPE FILE RENAME "${soname}" FILES "${real}")
endforeach()
