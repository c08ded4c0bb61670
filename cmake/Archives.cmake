# CPack makes a tarball of the installed folder and, where there is dpkg, a .deb. See docs/install.md.

# .invalid is reserved, so no mail to it reaches anyone.
set(CPACK_PACKAGE_CONTACT "The clrig authors <nobody@clrig.invalid>" CACHE STRING "The Maintainer of the .deb")

set(CPACK_GENERATOR TGZ)
find_program(CLRIG_SHLIBDEPS dpkg-shlibdeps)
if(CLRIG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME clrig-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmark and reproducibility suite for OpenCL stacks")
set(CPACK_PACKAGE_DESCRIPTION [[
clrig runs an OpenCL device the way production does: with many processes, in
exclusive mode, after kills, beside MPI and OpenGL, and as a batch job. It
checks every result, and says what changed between driver versions.

Only drawing reports needs Python. Trials of an MPI or of OpenGL are recorded
as unsupported unless the suggested packages for them are installed.]])
set(CPACK_VERBATIM_VARIABLES ON)
# It would pack the build folder too. Use git archive.
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "pocl-opencl-icd | opencl-icd, python3 (>= 3.10), python3-jinja2, python3-matplotlib")
# Only suggested: they are part of the stack under test, which installing clrig should leave as it is.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "mpich, openmpi-bin, libegl1, libgl1, libvulkan1, libx11-6")

set(CPACK_PRE_BUILD_SCRIPTS
  ${CMAKE_CURRENT_LIST_DIR}/archives/Debianise.cmake ${CMAKE_CURRENT_LIST_DIR}/archives/Permissions.cmake)

include(CPack)
