reel_test(autograd)
