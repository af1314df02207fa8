# Plain C gets the compiler's best, so that the comparison is fair.
tridiag_example = executable(
  'tridiag',
  'tridiag.c',
  c_args: cc.get_supported_arguments('-O3', '-march=native'),
  dependencies: [scanjit_dep, openmp_dep, math_dep],
)
plug_in_example = executable('plug_in', 'plug_in.c', dependencies: [scanjit_dep, math_dep])
if fortran_dep.found()
  blocks_example = executable(
    'blocks',
    'blocks.f90',
    dependencies: [fortran_dep, dependency('openmp', language: 'fortran')],
  )
endif
if fortran_dep.found() and json_dep.found()
  physics_module = custom_target(
    input: 'column_model/physics.scan',
    output: 'physics_scan.f90',
    depfile: 'physics_scan.d',
    command: [scanjit_command, 'emit', '@INPUT@', '--lang', 'fortran', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'],
  )
  column_model = executable(
    'column-model',
    'column_model/model.f90',
    physics_module,
    dependencies: [scanjit_dep, dependency('openmp', language: 'fortran')],
  )
  test('example-column-model', column_model, env: {'SCAN_CACHE_DIR': 'off'}, suite: 'project', timeout: 240)
endif
cblas_dep = dependency('openblas', 'cblas', 'blas', required: false)
if cblas_dep.found() and cc.has_function('cblas_dgemm', prefix: '#include <cblas.h>', dependencies: cblas_dep)
  blas_route_example = executable('blas_route', 'blas_route.c', dependencies: [scanjit_dep, cblas_dep, math_dep])
  test('example-blas', blas_route_example, env: {'SCAN_CACHE_DIR': 'off'}, suite: 'project')
endif

group_examples = {}
mpi_examples = {}
foreach name : ['group_prefix', 'group_all_to_all']
  group_examples += {name: executable(name, name + '.c', dependencies: scanjit_dep)}
  if mpi_dep.found()
    mpi_examples += {name: executable(name + '_mpi', name + '.c', c_args: '-DWITH_MPI', dependencies: scanjit_mpi_dep)}
  endif
endforeach
