reel_test(chess)
target_link_libraries(chess_tests PRIVATE reel_testing)
