find_package(benchmark REQUIRED)

# A library apart, so that only those who time kernels need Google Benchmark.
reel_sources_in(sources src)
reel_library(reel_bench ${sources})
set_target_properties(reel_bench PROPERTIES EXPORT_NAME bench)
target_include_directories(reel_bench
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(reel_bench
  PUBLIC reel PRIVATE $<BUILD_INTERFACE:reel_train_internal> benchmark::benchmark)
add_library(reel::bench ALIAS reel_bench)
