reel_layer(nn USES autograd io)
