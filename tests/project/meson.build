# Checks of the project as a whole.
test_sources += files('test_abi.c')
test('layering', python, args: [python_suite, files('test_layering.py')], suite: 'project')
test(
  'exports',
  python,
  args: [python_suite, files('test_exports.py')],
  env: {'SCANJIT_LIBRARY': scanjit_library.full_path()},
  depends: scanjit_library,
  suite: 'project',
)

if get_option('b_sanitize') == 'none'
  test(
    'released-examples',
    find_program('check-release'),
    args: [scanjit_library] + (mpi_dep.found() ? [scanjit_mpi_library] : []),
    env: {
      'SCAN_CACHE_DIR': 'off',
      'CC': ' '.join(cc.cmd_array()),
      'FC': fortran_dep.found() ? ' '.join(meson.get_compiler('fortran').cmd_array()) : '',
    },
    suite: 'project',
    timeout: 300,
  )
else
  skipped += {'released-examples': 'they would not link the runtime of the sanitizers'}
endif

if has_examples
  test('example-c', tridiag_example, args: '1001', env: test_env, suite: 'project')
endif
if fortran_dep.found()
  test('example-fortran', blocks_example, args: files('../../examples/tridiag.scan'), env: test_env, suite: 'project')
endif

tutorial = custom_target(
  input: ['extract_c.py', '../../docs/builder.md'],
  output: 'tutorial.c',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
test('builder-tutorial', executable('tutorial', tutorial, dependencies: scanjit_dep), env: test_env, suite: 'project')
