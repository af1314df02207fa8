case_runner = files('run.py')
foreach way, flags : {'c-order': '--order c', 'fortran-order': '--order f', 'interpreter': '--backend interp'}
  test(
    'cases-' + way,
    python,
    args: [case_runner, scanjit_command, meson.current_source_dir(), '--flags=' + flags],
    env: test_env,
    timeout: 600,
    suite: 'cases',
  )
  if netcdf_dep.found()
    test(
      'file-cases-' + way,
      python,
      args: [case_runner, scanjit_command, meson.current_source_dir() / '../cli/files', '--flags=' + flags],
      env: test_env,
      timeout: 300,
      suite: 'cases',
    )
    test(
      'real-data-' + way,
      python,
      args: [case_runner, scanjit_command, '--flags=' + flags],
      env: test_env,
      timeout: 300,
      suite: 'cases',
    )
  endif
endforeach

# Building emitted source is slow, so each way takes a slice of the cases.
emitted_ways = {}
if builds_source
  emitted_ways += {
    'c-in-c-order': ['--slice=1/3', '--flags=--backend c --order c'],
    'c-in-fortran-order': ['--slice=2/3', '--flags=--backend c --order f'],
  }
endif
if builds_source and has_opencl
  emitted_ways += {
    'opencl-in-c-order': ['--slice=2/4', '--flags=--backend opencl --order c'],
    'opencl-in-fortran-order': ['--slice=1/4', '--flags=--backend opencl --order f'],
  }
endif
oclgrind = find_program('oclgrind', required: false)
if builds_source and has_opencl and oclgrind.found()
  emitted_ways += {
    'oclgrind-in-c-order': ['--oclgrind', oclgrind.full_path(), '--flags=--order c'],
    'oclgrind-in-fortran-order': ['--oclgrind', oclgrind.full_path(), '--slice=1/2', '--flags=--order f'],
  }
elif builds_source and has_opencl
  skipped += {'cases-oclgrind': 'there is no Oclgrind here'}
endif
if builds_source and has_nvcc
  emitted_ways += {'cuda-compiles': ['--slice=3/8', '--nvcc', nvcc.full_path()]}
elif builds_source
  skipped += {'cases-cuda-compiles': 'there is no working nvcc here'}
endif
foreach way, words : emitted_ways
  test(
    'cases-' + way,
    python,
    args: [case_runner, scanjit_command, meson.current_source_dir(), words],
    env: emit_env,
    timeout: 600,
    suite: 'emit',
  )
endforeach
