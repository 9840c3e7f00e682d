# Installs the build, moves the result, and builds the examples against it.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK}/staged ${WORK}/prefix ${WORK}/examples)
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/staged)
file(RENAME ${WORK}/staged ${WORK}/prefix)

file(GLOB_RECURSE package ${WORK}/prefix/*.cmake)
foreach(path IN LISTS package)
  file(READ ${path} text)
  string(FIND "${text}" "${SOURCE}/" found)
  if(NOT found EQUAL -1)
    message(FATAL_ERROR "${path} points into the source folder")
  endif()
endforeach()

run(${WORK}/prefix/bin/reel-chess --version)
run(${CMAKE_COMMAND} -S ${SOURCE}/examples -B ${WORK}/examples -G ${GENERATOR}
  -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_CXX_COMPILER=${COMPILER} "-DCMAKE_CXX_FLAGS=${FLAGS}"
  -DCMAKE_CXX_COMPILER_LAUNCHER=${LAUNCHER} -DCMAKE_COMPILE_WARNING_AS_ERROR=${WERROR})
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
run(${CMAKE_COMMAND} --build ${WORK}/examples --parallel ${cores})
