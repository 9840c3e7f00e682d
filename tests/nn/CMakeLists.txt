reel_test(nn
  description_test.cpp
  layers_test.cpp
  model_test.cpp
  optimizer_test.cpp
  schedule_test.cpp
  training_test.cpp)
