reel_layer(chess PUBLIC_ONLY USES batch)
