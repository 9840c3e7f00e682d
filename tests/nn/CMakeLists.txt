reel_test(nn)
# groups_test.cpp has an update rule, whose loop clang cannot vectorise at this optimisation.
target_compile_options(nn_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
