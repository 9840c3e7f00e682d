reel_layer(sweep USES train)
target_link_libraries(reel_sweep PRIVATE LibCSV::LibCSV)
reel_program(sweep cli reel_sweep)
