reel_layer(text USES split)
target_link_libraries(reel_text PRIVATE PkgConfig::REEL_PCRE2)
