distributed_bench = executable(
  'scanjit-bench-ranks',
  'main.c',
  'fields.c',
  c_args: '-DBENCH_KERNELS="@0@"'.format(meson.project_source_root() / 'bench/kernels'),
  dependencies: scanjit_mpi_dep,
)
test('bench-ranks', mpirun, args: ['2', distributed_bench, '--quick'], suite: 'bench', timeout: 240)
