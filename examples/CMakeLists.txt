cmake_minimum_required(VERSION 3.22)
project(pair LANGUAGES C)

find_package(offcpu REQUIRED)
add_executable(pair pair.c)
target_link_libraries(pair PRIVATE offcpu::offcpu)
