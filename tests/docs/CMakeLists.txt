# The C++ blocks of the README and the docs. The README's program is run; the rest only compile.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(PREPEND pages ${PROJECT_SOURCE_DIR}/README.md)
add_custom_command(OUTPUT extracted BYPRODUCTS program.cpp fragments.cpp
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
  COMMAND ${CMAKE_COMMAND} -E touch extracted
  DEPENDS extract.cmake ${pages}
  VERBATIM)
add_custom_target(docs_extracted DEPENDS extracted)

add_executable(readme_program program.cpp)
add_library(docs_fragments OBJECT fragments.cpp)
target_include_directories(docs_fragments PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(docs_fragments PRIVATE -O0 -Wno-unused)
foreach(target readme_program docs_fragments)
  add_dependencies(${target} docs_extracted)
  target_link_libraries(${target} PRIVATE reel::reel)
  # clang-tidy may run before any build has made these sources.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

add_test(NAME readme COMMAND readme_program)
set_tests_properties(readme PROPERTIES PASS_REGULAR_EXPRESSION "^0 1 1 0 ")

find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME links COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/links_test.py)
endif()
if(Python3_FOUND AND REEL_BENCH)
  add_test(NAME flags_page COMMAND Python3::Interpreter scripts/flags_page.py
    $<TARGET_FILE_DIR:reel-train> docs/reference/flags.md WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
