reel_layer(sweep USES train)
