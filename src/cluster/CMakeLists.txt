target_sources(kernfit_library PRIVATE mpi.cpp peers.cpp)
