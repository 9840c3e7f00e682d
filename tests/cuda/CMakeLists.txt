# One set of tests, the table of ops among them, serves a real GPU and the simulator.
add_library(cuda_cases OBJECT
  backend_test.cpp batch_search_test.cpp kernel_test.cpp main.cpp product_test.cpp replay_test.cpp
  training_test.cpp)
target_link_libraries(cuda_cases PUBLIC reel_testing)

set(shared_tests reel_kernel_tests reel_op_tests reel_pytorch_tests)

add_executable(cuda_tests)
target_link_libraries(cuda_tests PRIVATE cuda_cases ${shared_tests})
add_test(NAME cuda COMMAND cuda_tests --gtest_brief=1)
set_tests_properties(cuda PROPERTIES SKIP_RETURN_CODE 77)

add_library(cuda_simulator_cases OBJECT simulator_test.cpp traffic_test.cpp)
target_link_libraries(cuda_simulator_cases PRIVATE cuda_cases reel_simulator)

# The table's other checks mostly repeat the launches of MatchesTheReference, so they run only once.
string(JOIN : in_every_mode *.MatchesTheReference *EdgeCase.* *Kernel.* Backend.* SmallGpu.*
  FlawedGpu.* OwnProduct.* Replayed.* Training.* WarmStep.*)

foreach(mode IN LISTS REEL_SIMULATOR_MODES)
  add_executable(cuda_${mode}_tests)
  target_link_libraries(cuda_${mode}_tests PRIVATE
    cuda_cases cuda_simulator_cases ${shared_tests} cuda_kernels_${mode})
  if(mode STREQUAL plain)
    reel_simulated_test(cuda_plain cuda_plain_tests --gtest_brief=1 --gtest_filter=${in_every_mode})
  else()
    # The checkers see an overrun only if each tensor has an allocation of its own.
    reel_simulated_test(cuda_${mode} cuda_${mode}_tests
      --gtest_brief=1 --gtest_filter=${in_every_mode}-LargeEdgeCase.*)
    set_property(TEST cuda_${mode}_forward cuda_${mode}_reversed
      APPEND PROPERTY ENVIRONMENT REEL_TEST_EXACT_MEMORY=1)
  endif()
endforeach()

add_test(NAME cuda_traffic COMMAND cuda_tsan_tests --gtest_filter=LargeTraffic.*)

add_test(NAME cuda_every_kernel COMMAND cuda_plain_tests --gtest_brief=1 --gtest_filter=-Large*)
set_tests_properties(cuda_every_kernel PROPERTIES ENVIRONMENT REEL_TEST_EVERY_KERNEL=1)

# Warnings are errors for ptxas too, so a kernel that spills registers fails this build.
if(REEL_WERROR AND CMAKE_CUDA_ARCHITECTURES MATCHES "90(-real|;|$)")
  add_library(planted_spill OBJECT EXCLUDE_FROM_ALL spill.cu)
  add_test(NAME cuda_spill
    COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target planted_spill)
  set_tests_properties(cuda_spill PROPERTIES
    PASS_REGULAR_EXPRESSION "ptxas error +: Registers are spilled")
endif()

find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME gpu_check COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/gpu_check_test.py)
endif()
