# What other projects use: find_package(clrig) and the CI templates.

include(CMakePackageConfigHelpers)

block()
  set(package share/cmake/clrig)
  foreach(file clrigConfig.cmake AddTests.cmake DiscoverTests.cmake)
    clrig_place_file(${package}/${file} ${CMAKE_CURRENT_LIST_DIR}/package/${file})
  endforeach()

  # Nothing is linked, so the word size of the project that uses it does not matter.
  set(version_file ${PROJECT_BINARY_DIR}/${package}/clrigConfigVersion.cmake)
  write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
  install(FILES ${version_file} DESTINATION ${package})

  foreach(file github-actions.yml gitlab-ci.yml)
    clrig_place_file(share/clrig/templates/${file} ${PROJECT_SOURCE_DIR}/ci/templates/${file})
  endforeach()
endblock()
