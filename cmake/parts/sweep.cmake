target_sources(reel_train PRIVATE
  train/src/sweep/settings.cpp)
