cmake_minimum_required(VERSION 3.25)
project(planted LANGUAGES CXX)
find_package(reel REQUIRED)
reel_add_plugin(planted planted.cpp)
