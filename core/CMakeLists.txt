reel_layer(core SOURCES src/random.cpp)
