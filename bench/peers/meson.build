# Each peer is a program of its own, which the harness looks for in this build folder. One that is not installed is
# left out, and the harness says so.
cxx = meson.get_compiler('cpp')
peer_args = cxx.get_supported_arguments(fast_flags)
if cxx.get_id() == 'gcc'
  # Without this, gcc gives up on vectorising GridTools' loops over many fields.
  peer_args += '--param=vect-max-version-for-alias-checks=100'
endif
peer_options = fast_options + ['cpp_std=gnu++17', 'debug=false', 'b_sanitize=none']
peer_openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
peers = {}

if cxx.has_header('gridtools/stencil/cpu_ifirst.hpp')
  # The headers do not give their version.
  dpkg = find_program('dpkg-query', required: false)
  version = ''
  if dpkg.found()
    version = run_command(dpkg, '-Wf', '${Version}', 'libgridtools-dev', check: false).stdout().split('-')[0]
  endif
  peers += {'gridtools': [peer_openmp, declare_dependency(compile_args: '-DGRIDTOOLS_VERSION="@0@"'.format(version))]}
endif

# Debian puts the version in the names of Halide's folder and library.
halide = cxx.find_library('Halide14', required: false)
if halide.found() and import('fs').is_dir('/usr/include/halide14')
  halide_flags = declare_dependency(compile_args: ['-isystem', '/usr/include/halide14', '-DHALIDE_VERSION="14"'])
  peers += {'halide': [halide, halide_flags]}
endif

openblas = dependency('openblas', required: false)
if openblas.found()
  peers += {'blas': [openblas.partial_dependency(compile_args: true), dependency('dl'), peer_openmp]}
endif

foreach name, dependencies : peers
  executable('peer-' + name, name + '.cpp', cpp_args: peer_args, dependencies: dependencies, override_options: peer_options)
endforeach
if peers.keys().length() == 0 and get_option('bench_peers').enabled()
  error('bench_peers is enabled, but no peer is installed; run bench/install-peers')
endif
summary('Benchmark peers', peers.keys(), list_sep: ', ')
