test_sources += files('test_recipes.c')

mpfr_dep = dependency('mpfr', required: false)
if mpfr_dep.found()
  accuracy = executable('scanjit-accuracy', 'accuracy.c', dependencies: [internal_dep, mpfr_dep])
  if not is_sanitized
    test('accuracy', accuracy, env: test_env, timeout: 300)
  endif
else
  skipped += {'accuracy': 'there is no MPFR here'}
endif
