reel_layer(tables USES split)
