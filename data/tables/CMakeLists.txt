reel_layer(tables USES split)
target_link_libraries(reel_tables PRIVATE LibCSV::LibCSV)
