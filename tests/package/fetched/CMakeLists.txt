# A user's project that fetches reel with git. scripts/check-all builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(fetched LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(reel GIT_REPOSITORY ${REEL_URL} GIT_TAG ${REEL_COMMIT})
FetchContent_MakeAvailable(reel)

set(examples ${reel_SOURCE_DIR}/examples)
add_executable(descent ${examples}/descent.cpp)
target_link_libraries(descent PRIVATE reel::reel)

add_executable(custom_op)
reel_kernel_sources(custom_op ${examples}/custom_op.cpp)
target_link_libraries(custom_op PRIVATE reel::reel)
