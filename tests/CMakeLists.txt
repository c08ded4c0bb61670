find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_subdirectory(fixtures)
add_subdirectory(simulation)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.cpp)
add_executable(unit-tests ${unit_tests})
clrig_link_harness(unit-tests clrig_report clrig_telemetry GTest::gmock_main rapidcheck)
target_compile_options(unit-tests PRIVATE -O0)
clrig_precompile(unit-tests)
add_test(NAME unit COMMAND unit-tests --gtest_brief=1)
# The property tests try the same cases each time. By hand, without this, they try new ones.
set_tests_properties(unit PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)

# Debian's Python packages are visible to its own interpreter, which need not be the first on PATH.
find_program(CLRIG_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

set(time_limit 900)
if(CLRIG_SANITIZE)
  set(time_limit 3600)
endif()

# One CTest test for each pytest file.
file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(file IN LISTS python_tests)
  string(REGEX REPLACE "/test_(.*)\\.py" ".\\1" name ${file})
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CLRIG_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider tests/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${time_limit} ENVIRONMENT CLRIG_BUILD=${PROJECT_BINARY_DIR})
endforeach()
