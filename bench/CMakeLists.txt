find_package(benchmark REQUIRED)

add_executable(reel-bench harness.cpp linalg.cpp products.cpp streams.cpp)
target_link_libraries(reel-bench PRIVATE
  reel_autograd reel_autograd_internal fmt::fmt benchmark::benchmark)
