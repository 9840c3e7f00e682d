target_sources(reel_train PRIVATE train/src/report/axis.cpp)
