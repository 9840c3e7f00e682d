find_package(benchmark REQUIRED)

add_executable(reel-bench harness.cpp limits.cpp linalg.cpp products.cpp streams.cpp)
target_link_libraries(reel-bench PRIVATE
  reel_autograd reel_autograd_internal fmt::fmt benchmark::benchmark)
# Google Benchmark's macros use __COUNTER__.
target_compile_options(reel-bench PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-warning-option;-Wno-c2y-extensions>")

add_executable(reel-bench-search search.cpp)
target_include_directories(reel-bench-search PRIVATE ${PROJECT_SOURCE_DIR}/apps/sweep/src)
target_link_libraries(reel-bench-search PRIVATE reel_sweep)
