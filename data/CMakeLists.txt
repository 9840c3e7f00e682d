foreach(folder io loader split arrays images tables text hub)
  add_subdirectory(${folder})
endforeach()
reel_layer(data USES arrays images tables text hub)
