reel_test(train
  checkpoint_test.cpp
  chess_test.cpp
  fit_test.cpp
  model_file_test.cpp
  observing_test.cpp
  report_test.cpp
  supervised_test.cpp)
