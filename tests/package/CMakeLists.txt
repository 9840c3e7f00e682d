# reel as other projects meet it: installed, and then found from a folder of theirs.
set(examples ${CMAKE_CURRENT_BINARY_DIR}/examples)

add_test(NAME install COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DSOURCE=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}
  -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
  -DLAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER} -DWERROR=${REEL_WERROR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/install.cmake)
set_tests_properties(install PROPERTIES FIXTURES_SETUP examples)

set(custom_layer_says "1.sharpness .16.*\n5(0[5-9]|1[0-2]) of 512 right")
set(custom_activation_says
  "-0.2525, -0.3034,  0.0000,  0.8651,  1.9440.*-0.1084,  0.0592,  0.6000,  1.0490,  1.0693.*passed")
set(custom_op_says " 1,  3,  6, 10.* 5, 11, 18, 26.*passed")
set(custom_optimizer_says "error 0\\.00")
set(two_inputs_says "needs [0-9]+ bytes; took 900 steps; accuracy (0\\.9[7-9]|1)")
set(two_inputs_again_says "took 0 steps; accuracy (0\\.9[7-9]|1)")
set(data_parallel_says "accuracy (0\\.9[5-9]|1)")
set(descent_says "plain: 69 steps\nmomentum: 27 steps\nAdam: 351 steps")
set(fit_curve_says "error 0\\.000")
set(sweep_says "lr.*loss.* ok.* ok.* ok")

# Output alone would let a crash after the last line pass.
function(reel_example_test name example)
  add_test(NAME ${name} COMMAND sh -c "\"$@\" || echo FAILED" sh ${ARGN})
  set_tests_properties(${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${${example}_says}" FAIL_REGULAR_EXPRESSION FAILED)
endfunction()

foreach(example custom_layer custom_activation custom_op custom_optimizer data_parallel descent
    fit_curve)
  reel_example_test(example_${example} ${example} ${examples}/${example})
  set_tests_properties(example_${example} PROPERTIES FIXTURES_REQUIRED examples)
endforeach()

reel_example_test(example_sweep sweep ${examples}/sweep --dev)
set_tests_properties(example_sweep PROPERTIES FIXTURES_REQUIRED examples)

# On two ranks if there is MPI; one process then resumes from their checkpoint.
set(two_inputs ${examples}/two_inputs ${examples}/two_inputs.checkpoint)
if(REEL_MPIEXEC)
  set(two_ranks ${REEL_MPIEXEC} 2)
endif()
reel_example_test(example_two_inputs two_inputs ${two_ranks} ${two_inputs})
reel_example_test(example_two_inputs_again two_inputs_again ${two_inputs})
set_tests_properties(example_two_inputs PROPERTIES
  FIXTURES_REQUIRED examples FIXTURES_SETUP two_inputs)
set_tests_properties(example_two_inputs_again PROPERTIES FIXTURES_REQUIRED two_inputs)

if(REEL_MPIEXEC)
  reel_example_test(example_data_parallel_3 data_parallel ${REEL_MPIEXEC} 3 ${examples}/data_parallel)
  set_tests_properties(example_data_parallel_3 PROPERTIES FIXTURES_REQUIRED examples)
endif()

# The examples' own CUDA kernels, in the simulator.
if(REEL_HAS_CUDA)
  foreach(example custom_activation custom_op custom_optimizer)
    reel_simulated(${example} ${PROJECT_SOURCE_DIR}/examples/${example}.cpp AS_NVCC USES reel_static)
    add_executable(${example}_simulated $<TARGET_OBJECTS:${example}_plain_objects>)
    target_link_libraries(${example}_simulated PRIVATE cuda_kernels_plain reel_static)
    reel_example_test(example_${example}_simulated ${example}
      $<TARGET_FILE:${example}_simulated> cuda)
  endforeach()
endif()

# Not built: this only gives clang-tidy their commands.
add_subdirectory(${PROJECT_SOURCE_DIR}/examples lint EXCLUDE_FROM_ALL)
