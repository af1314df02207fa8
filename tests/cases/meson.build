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
      'real-data-' + way,
      python,
      args: [case_runner, scanjit_command, outside / 'cases/real', '--data', outside / 'data', '--flags=' + flags],
      env: test_env,
      timeout: 300,
      suite: 'cases',
    )
  endif
endforeach
