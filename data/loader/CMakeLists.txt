reel_layer(loader USES io kernels)
