# Read by ctest, on the host that has the devices. Adds the tests of one call of clrig_add_tests:
#   NAME.plan      before the cases; fails if they could not be listed
#   NAME/CASE      one for each case
#   NAME.summary   after them; fails on what no single case can show

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/AddTests.cmake")

# Sets `listing` to the plan's JSON, or `problem` to why there is none. `plan` is code, as in AddTests.cmake.
function(_clrig_list_cases plan directory)
  set(program "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/clrig")
  cmake_language(EVAL CODE "
    execute_process(COMMAND \"\${program}\" run --dry-run --json ${plan} WORKING_DIRECTORY \"\${directory}\"
      RESULT_VARIABLE status OUTPUT_VARIABLE listing ERROR_VARIABLE errors)")
  string(JSON count ERROR_VARIABLE unreadable LENGTH "${listing}" cases)
  set(problem "")
  if(NOT status EQUAL 0)
    set(problem "${errors}clrig could not list the plan's cases in ${directory} (status: ${status})")
  elseif(unreadable OR count EQUAL 0)
    set(problem "${errors}${listing}clrig listed no cases")
  endif()
  set(listing "${listing}" PARENT_SCOPE)
  set(problem "${problem}" PARENT_SCOPE)
endfunction()

# The case's device ids as a list. Whatever could not be in a list or a file's name is written as %XX.
function(_clrig_devices_of case result)
  set(devices "")
  string(JSON count LENGTH "${case}" devices)
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON id GET "${case}" devices ${index})
    foreach(code 37 43 47 59 91 92 93) # % + / ; [ \ ]
      string(ASCII ${code} character)
      string(HEX "${character}" hex)
      string(REPLACE "${character}" "%${hex}" id "${id}")
    endforeach()
    list(APPEND devices "${id}")
  endforeach()
  set(${result} "${devices}" PARENT_SCOPE)
endfunction()

# The case's title without spaces, which ctest's record of test times cannot hold.
function(_clrig_name_of case result)
  string(JSON title GET "${case}" title)
  string(REGEX REPLACE "^(.*) on " "\\1@" title "${title}")
  string(REGEX REPLACE " ([a-z0-9_]+=)" "/\\1" title "${title}")
  string(REPLACE ", " "," title "${title}")
  string(REGEX REPLACE "[ \t\r\n]" "_" title "${title}")
  set(${result} "${title}" PARENT_SCOPE)
endfunction()

# Generous, since clrig's own watchdog gives the better account of a hang, after 100 s if it uses CPU.
function(_clrig_timeout_of case trials budget result)
  string(JSON estimate GET "${case}" estimate_s)
  string(JSON drivers LENGTH "${case}" drivers)
  if(estimate STREQUAL "")
    # The user's program has no estimate, and each execution may take its whole time limit.
    string(JSON limit GET "${case}" command time_limit_s)
    string(REGEX MATCH "^[0-9]+" limit "${limit}")
    math(EXPR estimate "${limit} * ${trials} * ${drivers} / 10")
  endif()
  string(REGEX MATCH "^[0-9]+" estimate "${estimate}")
  if(NOT budget)
    # The trials that clrig adds by itself take 10 minutes at most, or twice as long as the first ones.
    set(budget 600)
  endif()
  math(EXPR seconds "300 + 10 * ${estimate} + 120 * ${trials} * ${drivers} + 2 * ${budget}")
  set(${result} ${seconds} PARENT_SCOPE)
endfunction()

function(_clrig_discover_tests program arguments name plan judging directory results baseline labels locks serial
    timeout budget)
  set(clrig "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/clrig")
  if(NOT program STREQUAL "")
    _clrig_append_quoted(plan -- "${program}")
    string(APPEND plan "${arguments}")
  endif()
  list(PREPEND labels clrig)
  _clrig_list_cases("${plan}" "${directory}")
  if(NOT problem STREQUAL "")
    add_test("${name}.plan" "${clrig}" ctest-step fail "${problem}")
    set_tests_properties("${name}.plan" PROPERTIES LABELS "${labels}")
    return()
  endif()
  add_test("${name}.plan" "${clrig}" ctest-step start "${results}" "${baseline}")
  set_tests_properties("${name}.plan" PROPERTIES LABELS "${labels}" FIXTURES_SETUP "clrig-${name}" TIMEOUT 300)

  if(NOT serial)
    set(serial FALSE)
  endif()
  set(all_devices "")
  set(new_cases 0)
  string(JSON trials GET "${listing}" trials)
  string(JSON count LENGTH "${listing}" cases)
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON case GET "${listing}" cases ${index})
    string(JSON id GET "${case}" id)
    _clrig_name_of("${case}" title)
    string(MD5 digest "${title}")
    if(seen_${digest})
      string(APPEND title "#${id}")
    endif()
    set(seen_${digest} TRUE)
    set(test "${name}/${title}")

    _clrig_devices_of("${case}" devices)
    list(APPEND all_devices ${devices})
    list(JOIN devices + shelf)
    if(NOT baseline STREQUAL "" AND NOT EXISTS "${baseline}/${name}/${shelf}/${id}")
      math(EXPR new_cases "${new_cases} + 1")
    endif()
    list(TRANSFORM devices PREPEND "opencl:")
    list(APPEND devices ${locks})

    set(seconds "${timeout}")
    if(NOT seconds)
      _clrig_timeout_of("${case}" ${trials} "${budget}" seconds)
    endif()
    set(command "")
    _clrig_append_quoted(command "${test}" "${clrig}" ctest-step case "${results}/${id}" "${baseline}" "${name}/${shelf}"
      "--only=${id}" "--gates=${count}")
    cmake_language(EVAL CODE "add_test(${command} ${judging} ${plan})")
    set_tests_properties("${test}" PROPERTIES LABELS "${labels}" FIXTURES_REQUIRED "clrig-${name}"
      RESOURCE_LOCK "${devices}" RUN_SERIAL ${serial} TIMEOUT ${seconds} SKIP_RETURN_CODE 77
      WORKING_DIRECTORY "${directory}")
  endforeach()

  # ctest hides the output of a test that passes.
  if(new_cases GREATER 0)
    message(NOTICE "clrig: NO BASELINE for ${new_cases} of the ${count} cases of ${name}")
  endif()
  list(REMOVE_DUPLICATES all_devices)
  add_test("${name}.summary" "${clrig}" ctest-step finish "${results}" "${baseline}" "${name}" ${all_devices})
  set_tests_properties("${name}.summary" PROPERTIES LABELS "${labels}" FIXTURES_CLEANUP "clrig-${name}"
    TIMEOUT 300)
endfunction()

cmake_policy(POP)
