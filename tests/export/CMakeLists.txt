add_executable(export_tests export_test.cpp)
target_link_libraries(export_tests PRIVATE reel_testing GTest::gtest_main)
add_test(NAME export COMMAND export_tests --gtest_brief=1)

add_executable(export_cases cases.cpp)
target_link_libraries(export_cases PRIVATE reel_static)

# scripts/test puts ONNX Runtime there.
if(REEL_APPS AND EXISTS ${PROJECT_SOURCE_DIR}/.tools/bin/python)
  add_test(NAME export_runtime
    COMMAND ${PROJECT_SOURCE_DIR}/.tools/bin/python ${CMAKE_CURRENT_SOURCE_DIR}/runtime_test.py
            $<TARGET_FILE:export_cases> $<TARGET_FILE_DIR:reel-export>)
  set_tests_properties(export_runtime PROPERTIES SKIP_RETURN_CODE 77)
endif()
