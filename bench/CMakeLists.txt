add_executable(reel-bench-search search.cpp)
target_include_directories(reel-bench-search PRIVATE ${PROJECT_SOURCE_DIR}/apps/sweep/src)
target_link_libraries(reel-bench-search PRIVATE reel::reel)
