find_package(nlohmann_json 3.11 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

reel_layer(data USES kernels SOURCES
  src/atomic_file.cpp
  src/batches.cpp
  src/class_names.cpp
  src/dataset.cpp
  src/decompress.cpp
  src/digest.cpp
  src/excerpt.cpp
  src/fake.cpp
  src/file_lock.cpp
  src/input_file.cpp
  src/json.cpp
  src/line_reader.cpp
  src/memory_budget.cpp
  src/names.cpp
  src/open.cpp
  src/open_stored.cpp
  src/pack.cpp
  src/reshaped.cpp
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
  src/loader/expanding_feed.cpp
  src/loader/loader.cpp
  src/loader/prefetch_feed.cpp
  src/loader/resident_feed.cpp
  src/loader/shuffle.cpp
  src/loader/workers.cpp
  src/table/cell.cpp
  src/table/encoding.cpp
  src/table/encoding_json.cpp
  src/table/fit_encoding.cpp
  src/table/kinds.cpp
  src/table/layout.cpp
  src/table/open_table.cpp
  src/table/read_table.cpp
  src/table/records.cpp
  src/table/table.cpp
  src/table/values.cpp)
target_include_directories(reel_data SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(reel_data PRIVATE
  Boost::iostreams LibCSV::LibCSV $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_link_libraries(reel_data PRIVATE JPEG::JPEG PNG::PNG PkgConfig::REEL_LIBZIP)
