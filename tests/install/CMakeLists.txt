# An outside project. The check copies blocks.f90 here from the examples.
cmake_minimum_required(VERSION 3.16)
project(outside CXX Fortran)
find_package(scanjit 0.1 REQUIRED COMPONENTS mpi)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(cumulative cumulative.cpp)
target_link_libraries(cumulative PRIVATE scanjit::scanjit)

add_executable(blocks blocks.f90 ${scanjit_FORTRAN_SOURCE})
target_link_libraries(blocks PRIVATE scanjit::scanjit)

add_executable(generated generated.f90)
scanjit_add_fortran_module(generated scaled.scan DEFINES shift=1 IMPORT_PATH "a folder" AXES blocks STRATEGY "mapPar; id")

add_executable(derivatives derivatives.f90)
scanjit_add_fortran_module(derivatives growth.scan TANGENT a x SLEEF_MATH)
scanjit_add_fortran_module(derivatives growth.scan ADJOINT a x)

add_executable(ranks ranks.cpp)
target_link_libraries(ranks PRIVATE scanjit::mpi MPI::MPI_CXX)
