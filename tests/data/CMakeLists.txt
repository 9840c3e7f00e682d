reel_test(data)
target_link_libraries(data_tests PRIVATE reel_chess
  Boost::iostreams JPEG::JPEG PNG::PNG PkgConfig::REEL_LIBZIP)
