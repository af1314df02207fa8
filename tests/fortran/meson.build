# Where a temporary lies, and when its memory is used again, depends on the optimiser.
expectations = static_library('expectations', 'expectations.f90')
foreach name, levels : {'module': ['2'], 'temporaries': ['0', '2']}
  foreach level : levels
    title = 'fortran-@0@-O@1@'.format(name, level)
    program = executable(
      title,
      'test_@0@.f90'.format(name),
      link_with: expectations,
      dependencies: fortran_dep,
      override_options: ['optimization=' + level],
    )
    test(title, program, env: test_env)
  endforeach
endforeach

if json_dep.found()
  modules = {}
  foreach name, words : {
    'column': [files('column.scan'), '-I', meson.current_source_dir() / 'lib', '-D', 'gain=3'],
    'tridiag': [files('../../examples/tridiag.scan'), '--add-axis', 'blocks', '--strategy', 'mapPar'],
    'twelve': [files('twelve.scan')],
  }
    modules += {
      name: custom_target(
        output: name + '_scan.f90',
        depfile: name + '_scan.d',
        command: [scanjit_command, 'emit', words, '--lang', 'fortran', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'],
      ),
    }
  endforeach
  generated = executable(
    'fortran-generated',
    'test_generated.f90',
    modules['column'],
    modules['tridiag'],
    link_with: expectations,
    dependencies: [scanjit_dep, dependency('openmp', language: 'fortran')],
    override_options: ['fortran_std=f2018'],
  )
  test('fortran-generated', generated, env: test_env)
  call_cost = executable('fortran-call-cost', 'call_cost.f90', modules['twelve'], dependencies: scanjit_dep)
  benchmark('fortran-call-cost', call_cost, args: files('twelve.scan'), env: test_env)
endif

fortran_mpi_dep = mpi_dep.found() ? dependency('mpi', language: 'fortran', method: 'config-tool', required: false) : mpi_dep
if fortran_mpi_dep.found()
  fortran_ranks = executable(
    'fortran-ranks',
    'test_ranks.f90',
    link_with: [expectations, scanjit_mpi_library],
    dependencies: [fortran_dep, fortran_mpi_dep],
  )
  test('fortran-ranks', mpirun, args: ['3', fortran_ranks], env: test_env, timeout: 240)
else
  skipped += {'fortran-ranks': 'there is no MPI for Fortran here'}
endif
