# Builds the plugin of docs/guides/own-layer.md from that page's own blocks, as it is and for the simulator.

function(build source folder)
  file(REMOVE_RECURSE ${WORK}/${folder})
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${source} -B ${WORK}/${folder} -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_CXX_COMPILER=${COMPILER} "-DCMAKE_CXX_FLAGS=${FLAGS}"
    -DCMAKE_CXX_COMPILER_LAUNCHER=${LAUNCHER} -DCMAKE_COMPILE_WARNING_AS_ERROR=${WERROR} ${ARGN}
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK}/${folder} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(READ ${SOURCE}/docs/guides/own-layer.md page)
foreach(language_and_file "cmake;CMakeLists.txt" "cpp;myrms.cu")
  list(POP_FRONT language_and_file language file)
  string(REGEX MATCH "```${language}\n([^`]*)```" block "${page}")
  file(WRITE ${WORK}/guide_source/${file} "${CMAKE_MATCH_1}")
endforeach()

build(${WORK}/guide_source guide)
if(SIMULATOR)
  build(${WORK}/guide_source guide_simulated -DREEL_SIMULATOR=ON)
  build(${CMAKE_CURRENT_LIST_DIR}/planted planted -DREEL_SIMULATOR=ON)
endif()
