include(CheckLinkerFlag)

# The modes that this compiler can build. Some installations of clang lack the sanitizer libraries.
set(CMAKE_REQUIRED_FLAGS -fsanitize=address,undefined)
check_linker_flag(CXX -fsanitize=address,undefined REEL_HAS_ASAN)
unset(CMAKE_REQUIRED_FLAGS)
if(REEL_HAS_ASAN)
  set(REEL_SIMULATOR_MODES plain asan tsan CACHE INTERNAL "")
else()
  set(REEL_SIMULATOR_MODES plain tsan CACHE INTERNAL "")
endif()
message(STATUS "reel: CUDA simulator modes ${REEL_SIMULATOR_MODES}")

# reel_simulated(<prefix> <file>... [AS_NVCC] [INCLUDES <folder>...] [USES <target>...])
#
# Compiles the files as C++ for the simulator, with the headers of INCLUDES and USES. Makes a target
# <prefix>_<mode> for each of REEL_SIMULATOR_MODES. A program that links one gets the simulator and
# these files as objects, ahead of any library, so their nvcc-built twins are never pulled in.
# AS_NVCC is for a file that serves both compilers.
function(reel_simulated prefix)
  cmake_parse_arguments(PARSE_ARGV 1 arg AS_NVCC "" "INCLUDES;USES")
  set(prelude)
  if(arg_AS_NVCC)
    set(prelude "#include <as_nvcc.h>\n")
  endif()

  # A source file has one language in a folder, so each is included by a C++ file of its own.
  set(sources)
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER ${name} name)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${prefix}_sources/${name}.cpp)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "${prelude}#include \"${file}\"  // NOLINT\n")
    list(APPEND sources ${wrapper})
  endforeach()

  set(asan_options -fsanitize=address,undefined -fno-sanitize-recover=all)
  # g++ would otherwise hoist loads out of the conditions that guard them, and so invent races.
  # It would also split a pack's access into one for each element, which would count as uncoalesced.
  set(tsan_options -fsanitize=thread "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-im;-fno-tree-sra>")
  set(tsan_objects $<TARGET_OBJECTS:reel_simulator_hooks>)
  # Under wide address randomisation, a relocatable program may land where ASan keeps its heap.
  set(asan_link_options -fsanitize=address,undefined -no-pie)

  foreach(mode IN LISTS REEL_SIMULATOR_MODES)
    set(objects ${prefix}_${mode}_objects)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${sources})
    if(NOT mode STREQUAL plain)  # clang-tidy reads each file once
      set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    target_include_directories(${objects} BEFORE PRIVATE
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/standin ${arg_INCLUDES})
    target_link_libraries(${objects} PRIVATE reel_simulator ${arg_USES})
    target_compile_definitions(${objects} PRIVATE REEL_CUBLAS_LIBRARY=reel::sim::cublas_file)
    target_compile_options(${objects} PRIVATE
      -O1 -g1 -fno-strict-aliasing -Wno-unknown-pragmas $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>
      -fno-sanitize=all ${${mode}_options})

    # The simulator comes first, so that it keeps its own, uninstrumented, inline functions.
    add_library(${prefix}_${mode} INTERFACE)
    target_sources(${prefix}_${mode} INTERFACE
      $<TARGET_OBJECTS:reel_simulator_runtime> ${${mode}_objects} $<TARGET_OBJECTS:${objects}>)
    target_link_libraries(${prefix}_${mode} INTERFACE reel_simulator ${arg_USES})
    target_link_options(${prefix}_${mode} INTERFACE
      LINKER:--export-dynamic-symbol=cublas* ${${mode}_link_options})
  endforeach()
endfunction()

# reel_simulated_test(<name> <program> [<argument>...]): runs the program in both orders.
function(reel_simulated_test name program)
  foreach(order forward reversed)
    add_test(NAME ${name}_${order} COMMAND ${program} ${ARGN})
    set_tests_properties(${name}_${order} PROPERTIES ENVIRONMENT REEL_SIMULATOR_ORDER=${order})
  endforeach()
endfunction()
