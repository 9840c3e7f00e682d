reel_layer(bag USES train)
target_link_libraries(reel_bag PRIVATE OpenMP::OpenMP_CXX)
