# Plain C gets the compiler's best, so that the comparison is fair.
tridiag_example = executable(
  'tridiag',
  'tridiag.c',
  c_args: cc.get_supported_arguments('-O3', '-march=native'),
  dependencies: [scanjit_dep, openmp_dep, math_dep],
)
plug_in_example = executable('plug_in', 'plug_in.c', dependencies: [scanjit_dep, math_dep])
retrieval = executable('retrieval', 'retrieval.c', dependencies: [scanjit_dep, math_dep])
test('example-retrieval', retrieval, args: files('retrieval.scan'), env: {'SCAN_CACHE_DIR': 'off'}, suite: 'project', timeout: 240)
if fortran_dep.found()
  blocks_example = executable(
    'blocks',
    'blocks.f90',
    dependencies: [fortran_dep, dependency('openmp', language: 'fortran')],
  )
endif
if fortran_dep.found() and json_dep.found()
  physics_modules = []
  foreach name, words : {'physics': [], 'physics_ad': ['--adjoint', 'state,exchange,vapour_absorption']}
    physics_modules += custom_target(
      input: 'column_model/physics.scan',
      output: name + '_scan.f90',
      depfile: name + '_scan.d',
      command: [scanjit_command, 'emit', '@INPUT@', words, '--lang', 'fortran', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'],
    )
  endforeach
  foreach name, sources : {
    'column-model': ['column_model/model.f90', physics_modules[0]],
    'calibrate': ['column_model/calibrate.f90', physics_modules],
  }
    driver = executable(
      name,
      'column_model/columns.f90',
      sources,
      dependencies: [scanjit_dep, dependency('openmp', language: 'fortran')],
    )
    test('example-' + name, driver, env: {'SCAN_CACHE_DIR': 'off'}, suite: 'project', timeout: 240)
  endforeach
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
