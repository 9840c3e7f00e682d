# The samples are linked as reel is: nvcc's build and NVIDIA's runtime stand behind the simulated one.
add_library(simulator_samples_nvcc STATIC kernels.cu)
set_target_properties(simulator_samples_nvcc PROPERTIES CUDA_ARCHITECTURES 80-virtual CUDA_STANDARD 17)
target_compile_definitions(simulator_samples_nvcc PRIVATE REEL_CUBLAS_LIBRARY="libcublas.so.13")
target_link_libraries(simulator_samples_nvcc PUBLIC CUDA::cudart_static)
reel_simulated(simulator_samples kernels.cu)

add_library(simulator_cases OBJECT cublas_test.cpp kernel_test.cpp runtime_test.cpp
  tensor_core_test.cpp)
target_link_libraries(simulator_cases PUBLIC reel_simulator GTest::gmock GTest::gtest_main)

foreach(mode IN LISTS REEL_SIMULATOR_MODES)
  add_executable(simulator_${mode}_tests)
  target_link_libraries(simulator_${mode}_tests PRIVATE
    simulator_cases simulator_samples_${mode} simulator_samples_nvcc)
  reel_simulated_test(simulator_${mode} simulator_${mode}_tests --gtest_brief=1)
endforeach()

add_library(simulator_unmodelled_call OBJECT unmodelled_call.cpp)
target_link_libraries(simulator_unmodelled_call PRIVATE reel_simulator)
add_test(NAME simulator_refuses_unmodelled_calls COMMAND_EXPAND_LISTS COMMAND ${CMAKE_CXX_COMPILER}
  $<TARGET_OBJECTS:simulator_unmodelled_call> $<TARGET_OBJECTS:reel_simulator_runtime>
  $<TARGET_FILE:CUDA::cudart_static> -o unmodelled_call)
set_tests_properties(simulator_refuses_unmodelled_calls PROPERTIES
  PASS_REGULAR_EXPRESSION "(multiple definition of|duplicate symbol:) .?cudaMalloc")
