reel_layer(arrays USES split)
target_link_libraries(reel_arrays PRIVATE PkgConfig::REEL_LIBZIP)
