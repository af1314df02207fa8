# For CMake's find_package. Written out, since Meson's own module for this needs CMake on the building machine.
package = {
  'VERSION': meson.project_version(),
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
