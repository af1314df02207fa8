# The peers are built for speed whatever the build type, and may contract, which scanjit by default may not.
fast_options = ['optimization=3', 'b_ndebug=true']
fast_flags = [
  '-march=native',
  '-mprefer-vector-width=512',
  '-ffp-contract=fast',
  '-fno-math-errno',
  '-fno-trapping-math',
]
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
plain = static_library(
  'bench-plain',
  typed_sources,
  'harness/stream.c',
  'plain/diffusion.c',
  'plain/kessler.c',
  'plain/longwave.c',
  'plain/matmul.c',
  'plain/nabla.c',
  'plain/plain.c',
  'plain/remap.c',
  'plain/wide.c',
  c_args: fast_c_args,
  include_directories: public_include,
  dependencies: openmp_dep,
  override_options: fast_options,
)

bench_args = [
  '-DBENCH_SOURCE_DIR="@0@"'.format(meson.current_source_dir()),
  '-DBENCH_BUILD_DIR="@0@"'.format(meson.current_build_dir()),
  '-DBENCH_COMPILER="@0@ @1@"'.format(cc.get_id(), cc.version()),
]
if netcdf_dep.found()
  bench_args += '-DBENCH_HAS_NETCDF'
endif
bench_program = executable(
  'scanjit-bench',
  'harness/cases.c',
  'harness/host.c',
  'harness/inputs.c',
  'harness/inputs_kessler.c',
  'harness/inputs_mesh.c',
  'harness/inputs_user.c',
  'harness/jit.c',
  'harness/json.c',
  'harness/main.c',
  'harness/measure.c',
  'harness/options.c',
  'harness/plain.c',
  'harness/problem.c',
  'harness/svg.c',
  'harness/table.c',
  'harness/worker.c',
  c_args: bench_args,
  link_with: [plain_f32, plain],
  dependencies: [scanjit_dep, openmp_dep, math_dep, netcdf_dep],
)

executable('scanjit-widths', 'widths.c', dependencies: scanjit_dep)
executable('scanjit-overhead', 'overhead.c', c_args: bench_args, dependencies: scanjit_dep)
long_column = executable('scanjit-long-column', 'long_column.c', dependencies: [scanjit_dep, openmp_dep, math_dep])
test('bench-long-column', long_column, args: '600000', suite: 'bench', timeout: 300)

test('bench-quick', bench_program, args: ['--quick', '--contender', 'scanjit,plain-c,tiled-c'], suite: 'bench', timeout: 300)
test(
  'bench-file',
  bench_program,
  args: ['--quick', '--file', files('kernels/longwave.scan'), '--set', 'ng=4', '--strategy', 'auto', '--strategy', 'id'],
  suite: 'bench',
  timeout: 300,
)

if get_option('bench_peers').allowed() and add_languages('cpp', native: false, required: get_option('bench_peers'))
  subdir('peers')
endif
