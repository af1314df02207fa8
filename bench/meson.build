# The peers are built for speed whatever the build type, and may contract, which scanjit by default may not.
fast_options = ['optimization=3', 'b_ndebug=true']
fast_flags = [
  '-march=native',
  '-mprefer-vector-width=512',
  '-ffp-contract=fast',
  '-fno-math-errno',
  '-fno-trapping-math',
]
if get_option('bench_target') == 'avx2'
  fast_flags += ['-mno-avx512f']
endif
fast_c_args = cc.get_supported_arguments(fast_flags)
if cc.get_id() == 'clang' and host_machine.cpu_family() == 'x86_64'
  fast_c_args += ['-fveclib=libmvec', '-Wno-pass-failed']
endif

typed_sources = files('plain/advection.c', 'plain/tridiag.c')
plain_f32 = static_library(
  'bench-plain-f32',
  typed_sources,
  c_args: [fast_c_args, '-DPLAIN_F32'],
  include_directories: public_include,
  dependencies: openmp_dep,
  override_options: fast_options,
)

# -Ofast is not among the link arguments, where it would set flush-to-zero for the whole process.
fortran_peers = []
fortran_path = ''
if get_option('b_sanitize') == 'none' and add_languages('fortran', required: false, native: false)
  fortran = meson.get_compiler('fortran')
  if fortran.get_id() == 'gcc'
    fortran_peers = shared_module(
      'fortran-peers',
      run_command('sh', '-c', 'ls physics/*.f90 aside/*.f90', check: true).stdout().split(),
      fortran_args: fortran.get_supported_arguments(
        fast_flags,
        '-Ofast',
        '-finline-limit=2000',
        '-fno-semantic-interposition',
        '-ffree-line-length-none',
        '--param=vect-max-version-for-alias-checks=100',
        '-Wno-unused-dummy-argument',
        '-Wno-compare-reals',
        '-Wno-maybe-uninitialized',
        '-Wno-c-binding-type',
      ),
      override_options: fast_options,
    )
    fortran_path = fortran_peers.full_path()
  endif
endif
summary('Benchmark\'s Fortran peers', fortran_path != '' ? 'yes' : 'skipped; they need gfortran and no sanitizer')

bench_args = [
  '-DBENCH_SOURCE_DIR="@0@"'.format(meson.current_source_dir()),
  '-DBENCH_BUILD_DIR="@0@"'.format(meson.current_build_dir()),
  '-DBENCH_COMPILER="@0@ @1@"'.format(cc.get_id(), cc.version()),
  '-DBENCH_TARGET="@0@"'.format(get_option('bench_target')),
  '-DBENCH_FORTRAN="@0@"'.format(fortran_path),
]
plain = static_library(
  'bench-plain',
  typed_sources,
  'harness/fortran.c',
  'harness/stream.c',
  'plain/diffusion.c',
  'plain/kessler.c',
  'plain/longwave.c',
  'plain/matmul.c',
  'plain/nabla.c',
  'plain/plain.c',
  'plain/remap.c',
  'plain/wide.c',
  c_args: [fast_c_args, bench_args],
  include_directories: private_include,
  dependencies: openmp_dep,
  override_options: fast_options,
)

bench_program = executable(
  'scanjit-bench',
  'harness/cases.c',
  'harness/chart.c',
  'harness/headline.c',
  'harness/host.c',
  'harness/inputs.c',
  'harness/jit.c',
  'harness/json.c',
  'harness/kernels.c',
  'harness/main.c',
  'harness/measure.c',
  'harness/netcdf.c',
  'harness/options.c',
  'harness/plain.c',
  'harness/problem.c',
  'harness/recipe.c',
  'harness/svg.c',
  'harness/table.c',
  'harness/worker.c',
  reader_sources,
  c_args: bench_args,
  link_with: [plain_f32, plain],
  link_depends: fortran_peers,
  dependencies: [internal_dep, netcdf_dep, dependency('dl')],
)

executable('scanjit-widths', 'widths.c', dependencies: scanjit_dep)
executable('scanjit-functions', 'functions.c', dependencies: scanjit_dep)
executable('scanjit-overhead', 'overhead.c', c_args: bench_args, dependencies: scanjit_dep)
long_column = executable('scanjit-long-column', 'long_column.c', dependencies: [scanjit_dep, openmp_dep, math_dep])
test('bench-long-column', long_column, args: '600000', suite: 'bench', timeout: 300)

# Threads that spin between the many short calls would starve the tests beside them.
quietly = {'suite': 'bench', 'timeout': 300, 'env': {'OMP_WAIT_POLICY': 'passive'}}
in_process = ['--quick', '--contender', 'scanjit,plain-c,tiled-c,fortran']
foreach suite : ['core', 'physics', 'aside']
  test('bench-' + suite, bench_program, args: [in_process, '--suite', suite, '--layout', 'column,level,block32'], kwargs: quietly)
endforeach
test('bench-adjoint', bench_program, args: ['--quick', '--derivative', 'adjoint', '--kernel', 'sedimentation', '--contender', 'scanjit,nonlinear', '--layout', 'column,block32'], kwargs: quietly)
test('bench-sweep', find_program('sweep.py'), args: [bench_program, '--quick', '--cases', '11'], kwargs: quietly)
test('bench-harness', find_program('python3'), args: [files('test_harness.py'), bench_program, fortran_path], kwargs: quietly)

if get_option('bench_peers').allowed() and add_languages('cpp', native: false, required: get_option('bench_peers'))
  subdir('peers')
endif
