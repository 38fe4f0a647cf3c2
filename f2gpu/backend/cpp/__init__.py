"""IR to C++: one printer for CUDA, HIP and the cpu."""
