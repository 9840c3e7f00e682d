reel_test(nn)
