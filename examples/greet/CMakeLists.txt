cmake_minimum_required(VERSION 3.20)
project(greeting C)

add_library(greeting SHARED greeting.c)
add_executable(greet main.c)
target_link_libraries(greet greeting)
