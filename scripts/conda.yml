# conda-forge's stack, for a build without root: see docs/install.md.
name: kernridge
channels: [conda-forge]
dependencies:
  - gcc >=16
  - gxx >=16
  - cmake >=4.4
  - make
  - pkg-config
  - python 3.13.*
  - pip
  - openmpi >=5
  - scalapack
  - hdf5 >=2 mpi_openmpi*
  - libopenblas <0.3.34 openmp* # 0.3.34 can crash on Zen 4 and 5
  - libblas * *openblas
  - liblapack
  - popt
  - jansson
  - libzip
  - zlib
  - sleef
  - nauty
  - nlopt
  - cmocka
