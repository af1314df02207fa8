mpi_sources = files('transport.c')
scanjit_mpi_library = shared_library(
  'scanjit-mpi',
  mpi_sources,
  link_args: export_args,
  dependencies: [scanjit_dep, mpi_dep],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)
scanjit_mpi_dep = declare_dependency(link_with: scanjit_mpi_library, dependencies: [scanjit_dep, mpi_dep])
meson.override_dependency('scanjit-mpi', scanjit_mpi_dep)
