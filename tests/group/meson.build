scenarios = files('collectives.c', 'scenario.c')
test_sources += [scenarios, files('test_threads.c')]

if mpi_dep.found()
  ranks = executable(
    'scanjit-ranks',
    'ranks.c',
    scenarios,
    split_scenarios,
    mpi_sources,
    dependencies: [split_trials, mpi_dep],
  )
  foreach count : is_sanitized ? ['3'] : ['1', '2', '3', '4']
    test('mpi-' + count, mpirun, args: [count, ranks], env: test_env, suite: 'groups', timeout: 240)
  endforeach

  relax_source = custom_target(
    input: ['../project/extract_c.py', '../../docs/distributed.md'],
    output: 'relax.c',
    command: [python, '@INPUT@', '@OUTPUT@'],
  )
  relax = executable('relax', relax_source, dependencies: scanjit_mpi_dep)
  foreach name : ['manual', 'libraries']
    test(
      'mpi-' + name,
      python,
      args: [python_suite, files('test_' + name + '.py')],
      env: {
        'SCAN_CACHE_DIR': 'off',
        'SCANJIT_EXAMPLE': relax.full_path(),
        'SCANJIT_LIBRARY': scanjit_library.full_path(),
        'SCANJIT_MPI_LIBRARY': scanjit_mpi_library.full_path(),
      },
      depends: relax,
      suite: 'groups',
      timeout: 240,
    )
  endforeach
endif

if has_examples
  foreach name, example : group_examples
    test(name, example, env: test_env, suite: 'groups')
  endforeach
  foreach name, example : mpi_examples
    test(name + '-mpi', mpirun, args: ['3', example], env: test_env, suite: 'groups', timeout: 240)
  endforeach
endif
