# Writes the C++ blocks of PAGES into two files, in which errors name the page and its line.
#
# program.cpp is the one block with a main(). In fragments.cpp each page has a namespace, where a
# block that starts with a type or a function stands as it is, and any other is a function's body.
cmake_minimum_required(VERSION 3.25)

set(fragments "#include \"given.h\"\n")
foreach(page IN LISTS PAGES)
  string(REGEX REPLACE ".*/([^/]+/[^/]+)[.]md" "\\1" name ${page})
  string(MAKE_C_IDENTIFIER ${name} name)
  string(APPEND fragments "namespace page_${name} {\n")
  file(READ ${page} rest)
  set(line 1)
  # Up to the end of an opening fence, and on to the closing one.
  string(FIND "${rest}" "```cpp\n" start)
  while(start GREATER -1)
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" 0 ${start} passed)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(REGEX REPLACE "[^\n]" "" breaks "${passed}")
    string(LENGTH "${breaks}" count)
    math(EXPR line "${line} + ${count}")
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} block)

    set(code "#line ${line} \"${page}\"\n${block}")
    if(block MATCHES "int main\\(")
      string(APPEND program "${code}")
    elseif(block MATCHES "REEL_PLUGIN")  # tests/plugins builds it
    elseif(block MATCHES "^(struct |class |(Var|nn::Layer) [a-z_]+\\(const )")
      string(APPEND fragments "${code}")
    else()
      string(APPEND fragments "void line_${line}() {\n${code}}\n")
    endif()
    string(FIND "${rest}" "```cpp\n" start)
  endwhile()
  string(APPEND fragments "}\n")
endforeach()

# An edit of the prose alone need not be compiled.
foreach(name program fragments)
  file(WRITE ${name}.new "${${name}}")
  file(COPY_FILE ${name}.new ${name}.cpp ONLY_IF_DIFFERENT)
endforeach()
