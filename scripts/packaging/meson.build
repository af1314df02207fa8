install_subdir(
  meson.project_source_root() / 'include/scanjit',
  install_dir: get_option('includedir'),
  exclude_files: mpi_dep.found() ? [] : ['mpi.h'],
)

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'scanjit',
  description: 'Column scans compiled to threaded vector code',
  libraries: ['-L${libdir}', '-lscanjit'],
)
# MPI's own flags come from mpicc, as they do for the rest of the application.
if mpi_dep.found()
  pkgconfig.generate(
    name: 'scanjit-mpi',
    description: 'Groups of MPI ranks for scanjit',
    libraries: ['-L${libdir}', '-lscanjit-mpi'],
    requires: 'scanjit',
  )
endif

# For CMake's find_package. Written out, since Meson's own module for this needs CMake on the building machine.
package = {
  'VERSION': meson.project_version(),
  'HAS_MPI': mpi_dep.found() ? 'TRUE' : 'FALSE',
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
}
foreach name : ['scanjit-config.cmake', 'scanjit-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: package,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/scanjit',
  )
endforeach
