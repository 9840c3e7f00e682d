reel_layer(sweep USES train)
target_link_libraries(reel_sweep PRIVATE LibCSV::LibCSV)
