# The wheel: the package, the library with LLVM inside it, and SLEEF. OpenMP's runtime stays the system's, because two
# copies in one process compete for the cores.
python = import('python').find_installation(pure: false)
package_dir = python.get_install_dir() / 'scanjit'
install_subdir('scanjit', install_dir: python.get_install_dir(), exclude_directories: '__pycache__')

shared_library(
  'scanjit',
  link_whole: library_objects,
  link_args: [library_link_args, '-Wl,--gc-sections', '-Wl,--strip-all'],
  dependencies: library_deps,
  install: true,
  install_dir: package_dir,
  install_rpath: '$ORIGIN',
)

sleef_name = 'libsleef.so.' + sleef_dep.version().split('.')[0]
configure_file(
  input: sleef_dep.get_variable(pkgconfig: 'libdir') / sleef_name,
  output: sleef_name,
  copy: true,
  install_dir: package_dir,
)
