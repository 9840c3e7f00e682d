add_subdirectory(distributed)
add_subdirectory(report)
reel_layer(train USES data nn distributed report)
target_link_libraries(reel_train PRIVATE ${CMAKE_DL_LIBS})
