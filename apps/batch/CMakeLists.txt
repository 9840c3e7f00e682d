reel_layer(batch USES train)
