reel_layer(images USES arrays)
target_link_libraries(reel_images PRIVATE JPEG::JPEG PNG::PNG)
