# Settings for all of reel's own code. None of them reaches a program that links reel.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The build folder is laid out as an installation is, so programs find the libraries in both.
file(RELATIVE_PATH REEL_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(SET CMAKE_LIBRARY_OUTPUT_DIRECTORY NORMALIZE ${PROJECT_BINARY_DIR}/bin/${REEL_BIN_TO_LIB})
if(REEL_SHARED)
  list(APPEND CMAKE_INSTALL_RPATH $ORIGIN/${REEL_BIN_TO_LIB})
endif()

# Alone, a small file spends most of its time on the headers and templates that all of them share.
set(CMAKE_UNITY_BUILD ${REEL_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# A run path that is rewritten at installation is padded with an empty entry: the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_program(REEL_CCACHE ccache)
if(REEL_CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${REEL_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${REEL_CCACHE})
endif()

# Options structs are filled with designated initialisers that name only some fields.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>"  # it takes unity parts for headers
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # These take a lookup by a temporary key, and an assignment to a vector, for faults.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference;-Wno-array-bounds;-Wno-stringop-overread>")
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${REEL_WERROR})
