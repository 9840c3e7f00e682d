reel_layer(autograd USES kernels)
