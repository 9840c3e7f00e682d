reel_test(batch)
target_link_libraries(batch_tests PRIVATE reel_testing)
