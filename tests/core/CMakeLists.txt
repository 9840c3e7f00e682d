reel_test(core context_test.cpp cores_test.cpp host_memory_test.cpp random_test.cpp tensor_test.cpp)
