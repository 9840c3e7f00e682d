# The reference implementation itself, not whichever BLAS the system prefers.
find_library(REEL_SIMULATOR_BLAS blas HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas)
find_package(Boost QUIET CONFIG COMPONENTS context)
if(NOT REEL_SIMULATOR_BLAS OR NOT TARGET Boost::context)
  if(REEL_TESTS)
    message(FATAL_ERROR "The CUDA simulator, which the tests use, needs Boost.Context and BLAS.")
  endif()
  message(NOTICE "reel: Boost.Context or BLAS was not found, so the CUDA simulator is left out")
  return()
endif()

# The headers, and the libraries that the simulator's objects need.
add_library(reel_simulator INTERFACE)
target_include_directories(reel_simulator INTERFACE ..)
target_include_directories(reel_simulator SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(reel_simulator INTERFACE
  Boost::context fmt::fmt Threads::Threads ${REEL_SIMULATOR_BLAS} ${CMAKE_DL_LIBS})

reel_sources_in(sources src)
list(FILTER sources EXCLUDE REGEX /tsan_hooks.cpp$)
add_library(reel_simulator_runtime OBJECT ${sources})
add_library(reel_simulator_hooks OBJECT src/tsan_hooks.cpp)
foreach(target reel_simulator_runtime reel_simulator_hooks)
  target_link_libraries(${target} PRIVATE reel_simulator)
  target_compile_options(${target} PRIVATE -O1 -fno-sanitize=all)
endforeach()
# These run for every CUDA thread, access or allocation.
set_source_files_properties(src/access_checker.cpp src/block_scheduler.cpp src/device_memory.cpp
  src/fiber.cpp src/fragments.cpp PROPERTIES COMPILE_OPTIONS -O3)

include(Simulated.cmake)
get_target_property(cuda_sources reel_kernels REEL_CUDA_SOURCES)
reel_simulated(cuda_kernels ${cuda_sources} ${PROJECT_SOURCE_DIR}/core/src/cuda/probe.cu
  INCLUDES ${PROJECT_SOURCE_DIR}/kernels USES reel_kernels reel_kernels_internal)

if(NOT REEL_SHARED)
  return()
endif()

# reel once more, under the same name, with the simulator in the place of all that nvcc built.
reel_layer_objects(objects)
list(TRANSFORM objects REPLACE ".+" "$<FILTER:\\0,EXCLUDE,(\\\\.cu|/blas\\\\.cpp)\\\\.o$>")
reel_library(reel_simulated ${objects} $<TARGET_OBJECTS:reel_simulator_runtime>
  $<TARGET_OBJECTS:reel_simulator_hooks> $<TARGET_OBJECTS:cuda_kernels_plain_objects>)
target_link_libraries(reel_simulated PRIVATE reel_simulator reel_static)
target_link_options(reel_simulated PRIVATE LINKER:--strip-debug)
set_target_properties(reel_simulated PROPERTIES OUTPUT_NAME reel LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/reel/simulator)
configure_file(reel-simulate.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/reel-simulate @ONLY)
if(REEL_APPS)
  add_dependencies(programs reel_simulated)
endif()

if(REEL_INSTALL)
  install(TARGETS reel_simulated
    LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/reel/simulator OPTIONAL NAMELINK_SKIP)
  install(DIRECTORY standin DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/reel/simulator)
  install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/reel-simulate TYPE BIN)
endif()
