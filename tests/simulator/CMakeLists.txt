find_package(Boost REQUIRED COMPONENTS context)
find_package(Threads REQUIRED)
# The reference implementation itself, not whichever BLAS the system prefers.
find_library(REEL_REFERENCE_BLAS libblas.a
  PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas NO_DEFAULT_PATH REQUIRED)

# The headers, and the libraries that the simulator's objects need.
add_library(reel_simulator INTERFACE)
target_include_directories(reel_simulator INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(reel_simulator SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(reel_simulator INTERFACE
  Boost::context fmt::fmt Threads::Threads ${REEL_REFERENCE_BLAS} ${CMAKE_DL_LIBS})

add_library(reel_simulator_runtime OBJECT
  src/access_checker.cpp
  src/block_scheduler.cpp
  src/cublas.cpp
  src/cublas_api.cpp
  src/device_access.cpp
  src/device_memory.cpp
  src/diagnosis.cpp
  src/fiber.cpp
  src/gemm.cpp
  src/launcher.cpp
  src/runtime_api.cpp
  src/simulator.cpp
  src/streams.cpp
  src/symbols.cpp
  src/transfers.cpp)
add_library(reel_simulator_hooks OBJECT src/tsan_hooks.cpp)
foreach(target reel_simulator_runtime reel_simulator_hooks)
  target_link_libraries(${target} PRIVATE reel_simulator)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
endforeach()
# These run for every CUDA thread, access or allocation.
set_source_files_properties(src/access_checker.cpp src/block_scheduler.cpp src/device_memory.cpp
  src/fiber.cpp PROPERTIES COMPILE_OPTIONS -O3)

include(Simulated.cmake)
add_subdirectory(tests)
