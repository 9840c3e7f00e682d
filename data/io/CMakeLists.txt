find_package(nlohmann_json 3.11 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

reel_layer(io USES core)
target_include_directories(reel_io_internal SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(reel_io_internal INTERFACE nlohmann_json::nlohmann_json)
target_link_libraries(reel_io PRIVATE Boost::iostreams Iconv::Iconv PkgConfig::REEL_ZSTD)
