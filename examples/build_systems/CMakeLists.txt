# cmake -B build -DCMAKE_Fortran_COMPILER=f2gpu-fc && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(springs Fortran)

add_library(physics src/potential.F90 src/particles.f90)
target_compile_definitions(physics PRIVATE USE_DOUBLE)

add_executable(springs app/main.f90)
target_link_libraries(springs physics)
