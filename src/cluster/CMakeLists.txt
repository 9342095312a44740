kernfit_sources(kernfit_cold UNIT reports mpi.cpp peers.cpp)
