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
