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

# Halide's wheel holds its C++ header and library.
venv_python = find_program('../.venv/bin/python', required: false)
halide_dir = ''
if venv_python.found()
  halide_dir = run_command(venv_python, '-c', 'import halide; print(halide.__path__[0])', check: false).stdout().strip()
endif
foreach folder : [halide_dir / 'lib64', halide_dir / 'lib']
  if halide_dir != '' and import('fs').exists(folder / 'libHalide.so')
    halide = declare_dependency(
      compile_args: ['-isystem', halide_dir / 'include'],
      link_args: [folder / 'libHalide.so', '-Wl,-rpath,' + folder],
    )
    peers += {'halide': halide}
  endif
endforeach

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
