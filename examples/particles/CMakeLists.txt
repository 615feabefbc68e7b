cmake_minimum_required(VERSION 3.20)
project(particles CXX)

add_executable(particles particles.cpp)
