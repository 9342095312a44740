kernfit_sources(kernfit_cold UNIT reports launcher.cpp mpi.cpp peers.cpp)
