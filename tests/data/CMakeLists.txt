find_package(Boost REQUIRED CONFIG COMPONENTS iostreams)

reel_test(data
  arrays_test.cpp
  changed_files_test.cpp
  encoding_test.cpp
  files_test.cpp
  games_test.cpp
  images_test.cpp
  loader_test.cpp
  pgn_test.cpp
  position_test.cpp
  preprocessing_test.cpp
  safetensors_test.cpp
  split_test.cpp
  table_test.cpp)
target_link_libraries(data_tests PRIVATE Boost::iostreams JPEG::JPEG PNG::PNG PkgConfig::REEL_LIBZIP)
