add_library(reel_samples INTERFACE)
target_compile_definitions(reel_samples INTERFACE REEL_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_link_libraries(reel_samples INTERFACE reel_testing)

add_executable(make_samples make_samples.cpp)
target_link_libraries(make_samples PRIVATE reel_samples)

add_executable(formats_tests damage_test.cpp samples_test.cpp)
target_link_libraries(formats_tests PRIVATE reel_samples GTest::gmock_main)
add_test(NAME formats COMMAND formats_tests --gtest_brief=1)

# A program of its own, in which no other test has left threads that count against its cap.
add_executable(limits_tests limits_test.cpp)
target_link_libraries(limits_tests PRIVATE reel_samples Boost::iostreams GTest::gmock_main)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(limits_tests PRIVATE REEL_CAPS_MEMORY=0)
else()
  target_compile_definitions(limits_tests PRIVATE REEL_CAPS_MEMORY=1)
endif()
add_test(NAME limits COMMAND limits_tests --gtest_brief=1)
