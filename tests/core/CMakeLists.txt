reel_test(core)
