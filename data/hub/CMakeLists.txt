# Only its header is needed: with all that it links, it would slow the start of every program.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)

reel_layer(hub USES io)
target_include_directories(reel_hub SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_link_libraries(reel_hub PRIVATE ${CMAKE_DL_LIBS})
