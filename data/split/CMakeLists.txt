reel_layer(split USES loader)
