find_package(benchmark REQUIRED)

add_executable(reel-bench harness.cpp limits.cpp linalg.cpp products.cpp streams.cpp)
target_link_libraries(reel-bench PRIVATE
  reel_autograd reel_autograd_internal fmt::fmt benchmark::benchmark)

add_executable(reel-bench-search search.cpp)
target_include_directories(reel-bench-search PRIVATE ${PROJECT_SOURCE_DIR}/apps/sweep/src)
target_link_libraries(reel-bench-search PRIVATE reel_sweep)
