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

# The notices of what the wheel bundles. Debian's for LLVM only refers to the Apache licence, so that goes in too.
llvm_major = run_command(llvm_config, '--version', check: true).stdout().split('.')[0]
notices = {
  'Apache-2.0.txt': '/usr/share/common-licenses/Apache-2.0',
  'LLVM.txt': '/usr/share/doc/llvm-@0@-dev/copyright'.format(llvm_major),
  'SLEEF.txt': '/usr/share/doc/libsleef-dev/copyright',
  'xxHash.txt': '/usr/share/doc/libxxhash-dev/copyright',
}
foreach name, path : notices
  if import('fs').is_file(path)
    configure_file(input: path, output: name, copy: true, install_dir: package_dir / 'licenses')
  else
    warning('there is no @0@, so add scanjit/licenses/@1@ before you redistribute the wheel'.format(path, name))
  endif
endforeach
