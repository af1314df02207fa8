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
