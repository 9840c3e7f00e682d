reel_test(bag)
target_link_libraries(bag_tests PRIVATE reel_testing)
reel_mpi_test(bag RANKS 3 COMMAND bag_tests --gtest_brief=1 --gtest_filter=OnRanks.*)
