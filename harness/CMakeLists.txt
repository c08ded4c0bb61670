# The layers, from the lowest. A layer's files may include util's headers and those of the layers that it USES.
# ci/check-includes reads this list.
include(Layers)

# These five are also linked into the programs in benchmarks/.
clrig_layer(util SHARED_WITH_WORKERS)
clrig_layer(os SHARED_WITH_WORKERS)
clrig_layer(protocol SHARED_WITH_WORKERS USES os)
clrig_layer(images SHARED_WITH_WORKERS USES os protocol)
clrig_layer(trace SHARED_WITH_WORKERS USES os protocol)

clrig_layer(model OPTIMIZED USES protocol)
clrig_layer(stats OPTIMIZED)
clrig_layer(analysis OPTIMIZED USES protocol model stats)
clrig_layer(masking OPTIMIZED USES os protocol model)
clrig_layer(config USES os)
clrig_layer(output USES os protocol masking)
clrig_layer(results OPTIMIZED USES os protocol model masking config output)
clrig_layer(process USES os protocol masking)
clrig_layer(drivers USES os protocol model masking config process)
clrig_layer(trial USES os protocol images model masking process drivers)
clrig_layer(scenarios USES os protocol images trace model stats masking process drivers trial)
clrig_layer(plan USES os protocol images trace model masking config drivers trial scenarios)
clrig_layer(doctor USES os protocol images model masking process drivers trial scenarios)
clrig_layer(runner USES os protocol images model stats analysis masking config results process drivers trial scenarios plan)
clrig_layer(diff USES os protocol trace model stats analysis masking results process drivers trial plan runner)
clrig_layer(cluster USES os protocol model masking results drivers trial scenarios plan runner)
clrig_layer(bundle USES os protocol images model stats analysis masking output results drivers trial scenarios plan runner diff)
clrig_layer(report USES ALL_ABOVE)
clrig_layer(gate USES ALL_ABOVE)
clrig_layer(cli USES ALL_ABOVE)

include(StaticLibraries)
target_link_libraries(clrig_util PRIVATE ${CLRIG_PCRE2})
target_link_libraries(clrig_protocol PUBLIC nlohmann_json::nlohmann_json)
target_link_libraries(clrig_images PRIVATE clrig_codec_libraries)
target_link_libraries(clrig_trace PRIVATE ${CLRIG_ZSTD})
target_link_libraries(clrig_stats PRIVATE Boost::headers)
target_link_libraries(clrig_analysis PRIVATE Boost::headers)
target_link_libraries(clrig_masking PRIVATE Boost::headers)
target_link_libraries(clrig_config PUBLIC tomlplusplus::tomlplusplus)
target_link_libraries(clrig_results PRIVATE simdjson::simdjson)
target_link_libraries(clrig_process PRIVATE PkgConfig::Dw Threads::Threads)
target_link_libraries(clrig_trial PRIVATE ${CLRIG_PUGIXML})
target_link_libraries(clrig_bundle PRIVATE clrig_archive_library tomlplusplus::tomlplusplus)
target_link_libraries(clrig_gate PRIVATE ${CLRIG_MD})
target_link_libraries(clrig_cli PRIVATE CLI11::CLI11)

# The one hot file, and the only one that is optimised for speed.
set_source_files_properties(results/quick_decoder.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)

add_executable(clrig cli/clrig_main.cpp)
clrig_link_harness(clrig clrig_cli)
clrig_place(bin clrig)
# clrig is the gate when it is started under that name.
clrig_place_link(bin/clrig-gate clrig)

add_executable(clrig-supervisor process/supervisor_main.cpp)
target_link_libraries(clrig-supervisor PRIVATE clrig_protocol Threads::Threads)
add_executable(clrig-rank-wrapper process/rank_wrapper_main.cpp)
target_link_libraries(clrig-rank-wrapper PRIVATE clrig_protocol)
# They call nothing of fmt, but only a release build drops the functions in their libraries that do.
foreach(program clrig-supervisor clrig-rank-wrapper)
  target_link_libraries(${program} PRIVATE $<$<NOT:$<CONFIG:Release>>:fmt::fmt>)
endforeach()
clrig_place(libexec/clrig clrig-supervisor clrig-rank-wrapper)

clrig_slim(clrig clrig-rank-wrapper clrig-supervisor)
