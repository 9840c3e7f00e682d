add_subdirectory(distributed)
add_subdirectory(report)
reel_layer(train USES data nn distributed report)
