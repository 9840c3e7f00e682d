find_package(nlohmann_json 3.11 REQUIRED)

reel_layer(data USES kernels SOURCES
  src/atomic_file.cpp
  src/batches.cpp
  src/class_names.cpp
  src/dataset.cpp
  src/decompress.cpp
  src/excerpt.cpp
  src/fake.cpp
  src/file_lock.cpp
  src/input_file.cpp
  src/line_reader.cpp
  src/memory_budget.cpp
  src/names.cpp
  src/pack.cpp
  src/safetensors_header.cpp
  src/safetensors_load.cpp
  src/safetensors_save.cpp
  src/subset.cpp
  src/arrays/array_dataset.cpp
  src/arrays/element.cpp
  src/arrays/fortran_order.cpp
  src/arrays/idx.cpp
  src/arrays/labels.cpp
  src/arrays/mnist_mini.cpp
  src/arrays/named_arrays.cpp
  src/arrays/npy.cpp
  src/arrays/npy_header.cpp
  src/arrays/npz.cpp
  src/arrays/open_arrays.cpp
  src/arrays/rows.cpp
  src/arrays/stored_array.cpp
  src/chess/encoding.cpp
  src/chess/fen.cpp
  src/chess/game.cpp
  src/chess/games.cpp
  src/chess/games_file.cpp
  src/chess/legal_moves.cpp
  src/chess/move.cpp
  src/chess/perft.cpp
  src/chess/pgn_lexer.cpp
  src/chess/pgn_read.cpp
  src/chess/pgn_write.cpp
  src/chess/position.cpp
  src/chess/random_games.cpp
  src/chess/san.cpp
  src/images/augmented_images.cpp
  src/images/folder.cpp
  src/images/image_dataset.cpp
  src/images/jpeg.cpp
  src/images/open_images.cpp
  src/images/orientation.cpp
  src/images/picture.cpp
  src/images/png.cpp
  src/images/resize.cpp
  src/loader/direct_feed.cpp
  src/loader/epoch_plan.cpp
  src/loader/loader.cpp
  src/loader/prefetch_feed.cpp
  src/loader/resident_feed.cpp
  src/loader/shuffle.cpp
  src/loader/workers.cpp)
target_link_libraries(reel_data PRIVATE
  Boost::iostreams $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenMP::OpenMP_CXX)
target_link_libraries(reel_data PRIVATE JPEG::JPEG PNG::PNG PkgConfig::REEL_LIBZIP)
