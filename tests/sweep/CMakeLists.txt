reel_test(sweep)
target_link_libraries(sweep_tests PRIVATE reel_testing reel_mpiexec)
