reel_test(autograd op_errors_test.cpp tape_test.cpp)
